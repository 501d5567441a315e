"""The last EM of a `token` run: the first pass's predictor takes over from the fixed prior.

A posterior is the prior, times how well the two texts fit, times the evidence of who speaks next.
A pass that is fitted to it once stays close to the first two. Here it stands in for most of them
in the next posterior, so what the evidence shows adds up. The encoder reads each turn once, and
only the predictor learns.

It learns from the cues, which have the encoder's cosines, and not from the states. Those tell each
turn from all others, so it would learn its own posteriors by heart.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.features.table import Array
from unbraid.nn.encoder import Batch, moved, rows_of
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.nn.linker import LinkPass
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.objective import by_block
from unbraid.training.loop import fit

_BATCH = 256
#: The log-weight that a cosine of 1 adds to the prior. Without it, a run whose reply evidence came
#: out weak stays near the prior. More would trust the vectors on the very chat that they learned.
_COSINE_WEIGHT = 2.0


def relearn(
    draft: LinkPass, chunk: Chunk, recipe: PretrainRecipe, folder: Path
) -> tuple[Array, Array]:
    """Train the predictor. Return its probabilities and the new posteriors, (rows, candidates)."""
    device = next(draft.parameters()).device

    def read(batch: Batch) -> tuple[Tensor, Tensor]:
        found = draft.read(batch)
        return found.candidates.cpu(), found.pair_cues.cpu()

    draft.predictor.forget_states()
    readings = by_block(read, draft.eval(), chunk, shared=True)
    candidates, pair_cues = map(torch.cat, zip(*readings, strict=True))
    table = {"candidates": candidates, "pair_cues": pair_cues}
    # With no evidence, the predictor would have only itself to go by.
    has_evidence = chunk.single[:, None] & (recipe.e_step.reply_evidence > 0)
    share = table["share"] = torch.from_numpy(has_evidence) * recipe.relearning.share
    # The other rows' posteriors have matching in them already. The cue is twice the cosine.
    cosine = pair_cues[:, 0, :, draft.features.draft_cues.index("cosine")] / 2
    texts = _COSINE_WEIGHT * cosine * torch.from_numpy(has_evidence)
    prior, posterior = torch.from_numpy(chunk.prior), torch.from_numpy(chunk.posterior)
    table["rest"] = posterior.log() + texts - share * (prior.clamp(min=IMPOSSIBLE) + texts)

    model = _Predictor(draft)
    fit(model, _Relearning(table, chunk.turns), recipe.relearning, folder, seed=recipe.seed)
    with torch.no_grad():
        blocks = torch.arange(len(chunk)).split(_BATCH)
        results = [model(moved(rows_of(table, rows), device)) for rows in blocks]
    logits, posterior = (torch.cat(parts).cpu() for parts in zip(*results, strict=True))
    return logits.softmax(-1).numpy(), posterior.numpy()


class _Predictor(nn.Module):
    """Gives the logits of some turns that have been read, and the posteriors that follow."""

    def __init__(self, draft: LinkPass) -> None:
        super().__init__()
        self.predictor, self._predict = draft.predictor, draft.predict
        self._width = draft.encoder.width

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        candidates, cues = batch["candidates"], batch["pair_cues"]
        # States of zero give their weights no gradient, so those stay forgotten.
        states = cues.new_zeros(len(cues), int(candidates.max()) + 1, self._width)
        logits = self._predict(states, candidates, cues)[:, 0]
        scores = batch["rest"] + batch["share"] * logits.detach()
        return logits, scores.softmax(-1) * (logits > IMPOSSIBLE / 2)


@dataclass(frozen=True)
class _Relearning:
    """An `Objective` whose every step is an E-step and an M-step.

    Attributes:
        table: For each row its `candidates` and `pair_cues`, the predictor's `share` of the prior,
            and the `rest` of the log-posterior.
    """

    table: Batch
    turns: Array

    @property
    def steps_per_epoch(self) -> float:
        return len(self.turns) / _BATCH

    def batch(self, rng: np.random.Generator, number: int) -> Batch:
        return rows_of(self.table, torch.from_numpy(rng.choice(self.turns, _BATCH)))

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits, posterior = model(batch)
        return {"link": nn.functional.cross_entropy(logits, posterior)}

    def validate(self, model: nn.Module) -> dict[str, float]:
        return {}
