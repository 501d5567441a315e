"""The M-step: learn matching from guessed parents, and in stage 2 the graph predictor too."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.features.table import Array
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.trainers.emvi.batches import (
    MatchingBatch,
    Responses,
    make_batch,
    true_responses,
    with_negatives,
)
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.masking import choose_masks
from unbraid.trainers.emvi.recipe import PretrainRecipe

#: How many consecutive turns share one sequence, if `PretrainRecipe.shares_dialogues`.
RUN = 32
# Without a floor, the KL to a posterior that rules a candidate out would be infinite.
_FLOOR = 1e-4


@dataclass(frozen=True)
class MatchingObjective:
    """An `Objective` for L = L_CRM + alpha · L_KL + beta · L_MLM. CRM is context-response matching.

    Attributes:
        turns: The rows to train on, in order.
        tau: The Gumbel-softmax temperature, in stage 2.
        on_checkpoint: Scores the model for the logs.
    """

    chunk: Chunk
    turns: Array
    recipe: PretrainRecipe
    stage: int
    tau: float | None = None
    on_checkpoint: Callable[[], dict[str, float]] = dict

    @property
    def steps_per_epoch(self) -> float:
        return len(self.turns) / self.recipe.batch_turns

    @property
    def beta(self) -> float:
        weights = self.recipe.stage_two
        has_tokens = self.chunk.rows.tokens.size > 0
        return (weights.stage_one_beta, weights.beta)[self.stage - 1] * has_tokens

    def batch(self, rng: np.random.Generator, number: int) -> MatchingBatch:
        recipe = self.recipe
        if recipe.shares_dialogues:
            starts = rng.choice(self.turns, max(recipe.batch_turns // RUN, 1)) // RUN * RUN
            runs = [self.turns[slice(*self.turns.searchsorted([s, s + RUN]))] for s in starts]
            return make_batch(self.chunk, [self._responses(run, rng) for run in runs], recipe)

        responses = self._responses(rng.choice(self._group(rng), recipe.batch_turns), rng)
        groups = [responses[n : n + 1] for n in range(len(responses.turn))]
        batch = make_batch(self.chunk, groups, recipe)
        if self.beta:
            for n in np.flatnonzero(responses.label):
                turn, lag = responses.turn[n], responses.lags[n, 0]
                masks = choose_masks(self.chunk.words, turn, turn - lag if lag else None, rng)
                batch["masks"][n, int(batch["responses"][n, 0])] = torch.from_numpy(masks)
        return batch

    def losses(self, model: nn.Module, batch: MatchingBatch) -> dict[str, Tensor]:
        output = model(batch, stage=self.stage, tau=self.tau, mlm=self.beta > 0)
        real, settings = batch["label"] >= 0, self.recipe.stage_two
        logits, labels = output.matching[..., 0][real], batch["label"][real]
        losses = {"matching": nn.functional.binary_cross_entropy_with_logits(logits, labels)}
        if output.graph_logits is not None:
            hard = settings.graph_loss == "cross-entropy"
            loss = graph_loss(output.graph_logits, batch["posterior"], hard=hard)
            losses["graph"] = settings.alpha * loss
        if output.mlm_loss is not None:
            losses["mlm"] = self.beta * output.mlm_loss
        return losses

    def validate(self, model: nn.Module) -> dict[str, float]:
        return self.on_checkpoint()

    @cached_property
    def _by_length(self) -> Array:
        """The turns, from the one with the fewest tokens in its context."""
        rows, turns = self.chunk.rows, self.turns
        ends = np.r_[0, (rows.tokens >= 0).sum(1).cumsum()]
        behind = np.minimum(rows.position[turns], self.recipe.tokens.max_messages - 1)
        return turns[np.argsort(ends[turns] - ends[turns - behind], kind="stable")]

    def _group(self, rng: np.random.Generator) -> Array:
        """Return the turns that a batch is drawn from."""
        count = min(self.recipe.m_step.length_groups, len(self.turns))
        if count == 1:
            return self.turns
        return np.array_split(self._by_length, count)[rng.integers(count)]

    def _responses(self, turns: Array, rng: np.random.Generator) -> Responses:
        """Give each turn one parent from its posterior, and two negatives."""
        weights, settings = self.chunk.posterior[turns], self.recipe.m_step
        if settings.parents == "sampled":
            weights = weights / rng.exponential(size=weights.shape)
        lags = self.chunk.pairs.lags[turns, weights.argmax(1)] * self.recipe.e_step.enabled
        true = true_responses(self.chunk, turns, lags[:, None])
        return with_negatives(self.chunk, true, rng, swap_speakers=settings.negative_speakers)


def graph_loss(logits: Tensor, posterior: Tensor, *, hard: bool = False) -> Tensor:
    """The mean over rows of KL(q ‖ posterior), or of cross-entropy to the best parent.

    Rows with no choice, such as roots and padding, and those whose likely parents were truncated
    away, do not count.
    """
    possible = logits > IMPOSSIBLE / 2
    prior = posterior * possible
    rows = (possible.sum(-1) > 1) & (prior.sum(-1) > 0.5)
    log_q, prior = logits[rows].log_softmax(-1), prior[rows]
    if hard:
        each = -log_q.gather(1, prior.argmax(1, keepdim=True))
    else:
        log_prior = (prior / prior.sum(1, keepdim=True)).clamp(min=_FLOOR).log()
        each = log_q.exp() * (log_q - log_prior)
    return each.sum() / rows.sum().clamp(min=1)
