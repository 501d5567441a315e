"""Learn from biased labels, and from posteriors where there are none."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from unbraid.features.table import Array
from unbraid.nn.encoder import Batch
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.trainers.emvi.fitting import SoftLabels, soft_loss
from unbraid.trainers.examples import Examples
from unbraid.trainers.objective import LinkObjective, surprise

_LONGEST_EPOCH = 25_000


@dataclass(eq=False)
class AdaptLabels(SoftLabels):
    """Known labels in `gold`, and targets for every row in `posterior`.

    Attributes:
        offset: Added to the logits, so that they predict which parents get recorded: see `Bias`.
        weight: How much the row's label counts, repeated for each candidate.
    """

    offset: Array
    weight: Array


@dataclass(frozen=True)
class AdaptObjective(LinkObjective):
    """A loss on the `AdaptLabels` that are known, and one on the posteriors of all rows.

    Attributes:
        read: The rows that a language model labelled. They lie in a few stretches, which a window
            drawn from a long chat would seldom meet, so half of the windows are drawn from them.
    """

    rest_weight: float
    read: Array

    @property
    def steps_per_epoch(self) -> float:
        rows = min(sum(map(len, self.train)), _LONGEST_EPOCH)
        return rows / (self.windows * self.window_length)

    def centres(self, examples: Examples) -> Array:
        rows = np.flatnonzero(examples.rows.position > 0)
        return np.append(rows, np.resize(self.read, len(rows))) if len(self.read) else rows

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits = model(batch).float().masked_fill(~batch["allowed"], IMPOSSIBLE)
        gold = batch["gold"] & batch["allowed"]
        labelled = gold.any(-1)
        each = surprise(logits + batch["offset"], gold) * batch["weight"][..., 0]
        rest = soft_loss(logits, batch["posterior"] * batch["allowed"])
        return {
            "labels": each.sum() / labelled.sum().clamp(min=1),
            "rest": self.rest_weight * rest / batch["allowed"].any(-1).sum(),
        }
