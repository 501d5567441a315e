"""Fit a linker's passes to EM's posteriors, as if those were soft labels."""

from dataclasses import dataclass

from torch import Tensor, nn

from unbraid.features.table import Array
from unbraid.nn.encoder import Batch
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.examples import Examples, Labels
from unbraid.trainers.objective import LinkObjective


@dataclass(eq=False)
class SoftLabels(Labels):
    """Labels with the probability, `posterior`, that each candidate is the parent."""

    posterior: Array


class SoftObjective(LinkObjective):
    """Cross-entropy to the posteriors of `SoftLabels`."""

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits = model(batch).float().masked_fill(~batch["allowed"], IMPOSSIBLE)
        gold = batch["gold"] & (logits > IMPOSSIBLE / 2)
        count = gold.any(-1).sum().clamp(min=1)
        return {"link": soft_loss(logits, batch["posterior"] * gold) / count}


def soft_loss(logits: Tensor, weights: Tensor) -> Tensor:
    """Return the summed cross-entropy to each row's weights, which need not add up to 1."""
    return -(nn.functional.normalize(weights, p=1, dim=-1) * logits.log_softmax(-1)).sum()


def soft_examples(chunk: Chunk) -> Examples:
    """Make the chunk's posteriors its labels."""
    gold = (chunk.posterior > 0) & (chunk.rows.position > 0)[:, None]
    labels = SoftLabels(chunk.labels.allowed, gold, gold, chunk.posterior)
    return Examples(chunk.rows, chunk.pairs, labels, chunk.scored, chunk.following)
