"""The E-step: score each turn's true response under every candidate parent.

Early marking changes the encoder's input, so it needs a pass for each candidate. Late marking
needs one for each turn, and with the `message` encoder one for a whole run of turns. Each process
takes a share of the batches.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from accelerate import Accelerator

from unbraid.features.rows import NO_CANDIDATE
from unbraid.features.table import Array
from unbraid.nn.encoder import moved
from unbraid.progress import tracked
from unbraid.trainers.emvi.batches import Responses, make_batch, true_responses
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.m_step import RUN
from unbraid.trainers.emvi.model import Pretrainer
from unbraid.trainers.emvi.posterior import posterior, with_matching
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.training.loop import precision

#: How much matching counts beside a learned prior, which has read the text too.
_MATCHING_SHARE = 0.5


@dataclass(frozen=True)
class Scorer:
    """Runs the E-step with the matching head of `stage`, and with no dropout or Gumbel noise.

    Attributes:
        plain: Run one encoder pass for each candidate, even where fewer would do.
    """

    model: Pretrainer
    recipe: PretrainRecipe
    stage: int
    plain: bool = False

    def e_step(self, chunk: Chunk, *, evidence_alone: bool = False) -> Array:
        """Return prior log-weight + matching logit + reply evidence, (rows, candidates).

        Args:
            evidence_alone: Leave the matching logit out of the rows that have reply evidence.
        """
        rows, prior = chunk.turns, chunk.prior
        rows = rows[np.isfinite(prior[rows]).sum(1) > 1]
        if self.recipe.learns_prior and self.recipe.reads_fit:
            # Tuned vectors have put their own matching in the prior, so it would count twice.
            rows = rows[chunk.single[rows]]
        lags = np.where(np.isfinite(prior[rows]), chunk.pairs.lags[rows], NO_CANDIDATE)
        weight = self.recipe.e_step.reply_evidence * chunk.single[:, None].astype(np.float32)
        responses = true_responses(chunk, rows, lags)
        logits, evidence = self.match(chunk, responses, evidence=bool(weight.any()))
        scores = prior + weight * evidence
        matching = np.zeros_like(prior)
        matching[rows] = np.where(weight[rows] * evidence_alone, 0, logits)
        scores += matching
        if not self.recipe.learns_prior or chunk.single.all():
            return scores
        in_long = with_matching(prior, _MATCHING_SHARE * matching, chunk.rows, chunk.pairs.lags)
        return np.where(chunk.single[:, None], scores, in_long)

    def match(
        self, chunk: Chunk, responses: Responses, *, evidence: bool = False
    ) -> tuple[Array, Array]:
        """Return matching logits, (responses, choices), and reply evidence, (rows, candidates).

        The evidence, if asked for, says how much better the later speakers fit when a message has
        a given parent: whoever is answered tends to answer back. It is the gradient of all the
        responses' log-likelihood with respect to the reply graph Z.
        """
        accelerator = Accelerator()
        device = accelerator.device
        autocast = precision(self.recipe.m_step.mixed_precision, device)
        logits = np.zeros(responses.lags.shape, np.float32)
        support = np.zeros(chunk.pairs.lags.shape, np.float32)
        batches = list(self._batches(responses))
        share = batches[accelerator.process_index :: accelerator.num_processes]
        self.model.to(device).eval()
        for cells in tracked(share, "E-step", len(share), unit="batches"):
            groups = [
                replace(responses[rows], lags=responses.lags[rows][:, columns])
                for rows, columns in cells
            ]
            batch = moved(make_batch(chunk, groups, self.recipe), device)
            batch["graph"].requires_grad_(evidence)
            with torch.set_grad_enabled(evidence), autocast, _frozen(self.model):
                matching = self.model(batch, stage=self.stage, evidence=evidence).matching
            # The gradient of log Σ prior · exp(logit) for each logit is that parent's posterior.
            weights = np.zeros(matching.shape, np.float32)
            padded = matching.detach().cpu().numpy()
            for n, (rows, columns) in enumerate(cells):
                found = logits[rows[:, None], columns] = padded[n, : len(rows), : len(columns)]
                if evidence:
                    prior = chunk.prior[responses.turn[rows]][:, columns]
                    weights[n, : len(rows), : len(columns)] = posterior(found + prior)
            if evidence:
                upstream = torch.from_numpy(weights).to(device)
                gradient = torch.autograd.grad(matching, batch["graph"], upstream)[0].cpu().numpy()
                _add_by_candidate(support, chunk, batch["rows"].cpu().numpy(), gradient)
        return _summed(logits, accelerator), _summed(support, accelerator)

    def _batches(self, responses: Responses) -> Iterator[list[tuple[Array, Array]]]:
        """Yield batches of sequences, each as the responses and the columns that it scores."""
        wanted, recipe = responses.lags != NO_CANDIDATE, self.recipe
        # As many responses as a training batch has with its negatives.
        size = 3 * recipe.batch_turns
        n_sequences = max(size // RUN, 1) if recipe.shares_dialogues else size
        if self.plain or recipe.m_step.marking == "early":
            cells = ((cell[:1], cell[1:]) for cell in np.argwhere(wanted))
        else:
            key = responses.turn // RUN if recipe.shares_dialogues else np.arange(len(wanted))
            order = np.argsort(key, kind="stable")
            groups = np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []
            cells = ((rows, np.flatnonzero(wanted[rows].any(0))) for rows in groups)
        while batch := list(islice(cells, n_sequences)):
            yield batch


def _summed(share: Array, accelerator: Accelerator) -> Array:
    """Add up what each process found."""
    return accelerator.reduce(torch.from_numpy(share).to(accelerator.device)).cpu().numpy()


@contextmanager
def _frozen(model: torch.nn.Module) -> Iterator[None]:
    """Keep autograd from recording the encoder, when only the gradient for Z is wanted."""
    model.requires_grad_(False)
    try:
        yield
    finally:
        model.requires_grad_(True)


def _add_by_candidate(support: Array, chunk: Chunk, rows: Array, gradient: Array) -> None:
    """Add gradients, (batch, slots, slots), to `support`, (rows, candidates)."""
    sequence, slot = np.nonzero(rows >= 0)
    lags = chunk.pairs.lags[rows[sequence, slot]]
    inside = (lags > 0) & (lags <= slot[:, None])
    parents = np.where(inside, slot[:, None] - lags, 0)
    by_candidate = gradient[sequence[:, None], slot[:, None], parents] * inside
    np.add.at(support, rows[sequence, slot], by_candidate)
