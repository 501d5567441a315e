"""Train a `token` encoder by EM to read a message alone, so that a reply lies near its parent.

Given a parent, a reply has to be picked from among the batch's messages by its cosine. The parent
is hidden, so the loss sums over the candidates, weighted by the chunk's posteriors. Its gradient
is that of an M-step after a fresh E-step.

Matching trains the same backbone on whole dialogues, and leaves these vectors worse than it found
them.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.nn.encoder import Batch
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.nn.linker import LinkPass
from unbraid.nn.token_encoder import TokenEncoder
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.encoder.tuning import Tuning
from unbraid.training.loop import fit

#: The logit of a cosine of 1.
_SCALE = 10.0


def tune_token_vectors(draft: LinkPass, chunk: Chunk, recipe: PretrainRecipe, folder: Path) -> None:
    """Train the pass's backbone in place, with checkpoints in `folder`."""
    assert isinstance(draft.encoder, TokenEncoder)
    objective = _Replies(chunk, recipe.vectors)
    fit(_Cosines(draft.encoder), objective, recipe.vectors, folder, seed=recipe.seed)


class _Cosines(nn.Module):
    """Gives the cosine between every two messages."""

    def __init__(self, encoder: TokenEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Tensor) -> Tensor:
        vectors = self.encoder.read_alone(tokens)
        return vectors @ vectors.T


@dataclass(frozen=True)
class _Replies:
    """An `Objective` whose batch is the messages of a few windows, each from one dialogue.

    A batch has their `tokens`, and two tables shaped (replies, parents): `weights`, from the
    posteriors, and `rivals`, whether that message competes to be that parent's reply.
    """

    chunk: Chunk
    tuning: Tuning

    @property
    def steps_per_epoch(self) -> float:
        windows = (self.chunk.rows.position % self.tuning.window_length == 0).sum()
        return float(windows / self.tuning.windows)

    def batch(self, rng: np.random.Generator, number: int) -> Batch:
        chunk, length = self.chunk, self.tuning.window_length
        turns = rng.choice(chunk.turns, self.tuning.windows)
        starts = np.unique(turns - chunk.rows.position[turns] % length)
        stops = starts + np.minimum(chunk.following[starts] + 1, length)
        rows = np.concatenate(list(map(np.arange, starts, stops)))

        lags, ago = chunk.pairs.lags[rows], rows[:, None] - rows
        is_parent = (lags[:, None] == ago[..., None]) & (ago > 0)[..., None]
        weights = (is_parent * chunk.posterior[rows, None]).sum(2)
        dialogue = rows - chunk.rows.position[rows]
        # A message's own parents resemble it as its replies do, so what came before it stays out.
        rivals = (dialogue[:, None] != dialogue) | (ago > 0)
        fields = {"tokens": chunk.rows.tokens[rows], "weights": weights, "rivals": rivals}
        return {name: torch.from_numpy(values) for name, values in fields.items()}

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits = (_SCALE * model(batch["tokens"])).masked_fill(~batch["rivals"], IMPOSSIBLE)
        joint = logits.log_softmax(0) + batch["weights"].log().clamp(min=IMPOSSIBLE)
        # The others probably start a thread, or answer something before their window.
        replies = batch["weights"].sum(1) > 0.5
        return {"reply": -joint[replies].logsumexp(1).sum() / replies.sum().clamp(min=1)}

    def validate(self, model: nn.Module) -> dict[str, float]:
        return {}
