"""Measure a run after each chunk. Only a validation set, if there is one, brings in labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unbraid.features.table import Array
from unbraid.trainers.emvi import posterior
from unbraid.trainers.emvi.batches import true_responses, with_negatives
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.e_step import Scorer
from unbraid.trainers.examples import Examples

#: Parent distances are counted up to this; the last count holds all longer ones too.
FARTHEST = 9
_NEGATIVES = 9
_RANKED = 200


@dataclass(frozen=True, kw_only=True)
class Measures:
    """One chunk's figures, in percent.

    Attributes:
        distances: How often each distance is chosen on held-out chat, from 0, a thread start.
        changed: How many of those parents differ from the chunk before.
        nearest, nearest_by_chance: Of the turns with four candidates or more, how many choose one
            of the nearest two, and how many would at random.
        mrr, recall: Of the true response among ten.
        hard: How often the true response beats a later turn of its dialogue. Chance is 50.
        accuracy, confident_accuracy: Of the E-step's parents on the validation set, and of their
            more confident half under the measure `confidence`.
    """

    stage: int
    distances: tuple[float, ...]
    changed: float
    nearest: float
    nearest_by_chance: float
    mrr: float
    recall: float
    hard: float | None = None
    accuracy: float | None = None
    confident_accuracy: float | None = None
    confidence: str | None = None

    @property
    def merit(self) -> float:
        """The score by which the best of a chunk's rounds is chosen."""
        return (self.confident_accuracy or 0.0) + 0.5 * self.recall


def label(scorer: Scorer, chunk: Chunk, *, evidence_alone: bool = False) -> Array:
    """Run an E-step that starts from the prior, and return its scores, (rows, candidates)."""
    chunk.posterior = posterior.posterior(chunk.prior)
    if not scorer.recipe.e_step.enabled:
        return chunk.prior
    return scorer.e_step(chunk, evidence_alone=evidence_alone)


def best_lags(chunk: Chunk, scores: Array) -> Array:
    return chunk.pairs.lags[np.arange(len(scores)), scores.argmax(1)]


def accuracy(examples: Examples, scores: Array, rows: Array | None = None) -> float:
    """Return the percentage of rows, by default the labelled ones, whose best score is right."""
    rows = np.flatnonzero(examples.scored) if rows is None else rows
    return float(100 * examples.labels.gold[rows, scores[rows].argmax(1)].mean())


def distances(lags: Array) -> tuple[float, ...]:
    counts = np.bincount(np.minimum(lags, FARTHEST), minlength=FARTHEST + 1)
    return tuple((100 * counts / max(len(lags), 1)).round(2).tolist())


def measure(
    scorer: Scorer, held_out: Chunk, validation: Chunk | None, before: Array
) -> tuple[Measures, Array]:
    """Return the figures, and the held-out parents to compare the next ones with."""
    scores = label(scorer, held_out)
    rows, lags = held_out.turns, best_lags(held_out, scores)
    possible = np.isfinite(scores) & (held_out.pairs.lags > 0)
    open_rows = np.flatnonzero((possible.sum(1) >= 4) & (lags > 0))
    nearer = (possible & (held_out.pairs.lags < lags[:, None])).sum(1)
    ranks = _ranks(scorer, held_out, rows[:: -(-len(rows) // _RANKED)], lags)
    measures = Measures(
        stage=scorer.stage,
        distances=distances(lags[rows]),
        changed=_percent(lags[rows] != before[rows]),
        nearest=_percent(nearer[open_rows] < 2),
        nearest_by_chance=_percent(2 / possible[open_rows].sum(1)),
        mrr=_percent(1 / ranks),
        recall=_percent(ranks == 1),
        hard=_beats_hard_negatives(scorer, held_out),
    )
    return _validated(measures, scorer, validation) if validation else measures, lags


def collapse(measures: Measures) -> str | None:
    """Say how the run seems to be collapsing, if it does. This reads no label."""
    if measures.recall < 150 / (_NEGATIVES + 1):
        return "it tells true responses from random ones little better than chance"
    if measures.distances[1] > 98:
        return "nearly every parent is the previous message"
    chance = measures.nearest_by_chance
    if chance and measures.nearest < chance + 0.2 * (100 - chance):
        return (
            f"only {measures.nearest:.0f}% of parents are among the nearest two messages, where "
            f"chance gives {chance:.0f}%"
        )
    return None


def shortfall(last: Measures, n_turns: int) -> str | None:
    """Say why the run seems to have learned nothing beyond its prior, if it does.

    All that a run adds to its prior is matching, so this asks whether that works on held-out chat,
    which has so many turns.
    """
    two_errors = 100 / n_turns**0.5
    if last.hard is not None and last.hard < 50 + two_errors:
        return f"it prefers the true response to a later one {last.hard:.0f}% of the time"
    return collapse(last)


def has_stalled(history: Sequence[Measures], patience: int, *, by_accuracy: bool) -> bool:
    """Whether the last `patience` chunks brought no new best."""
    values = [(m.accuracy or 0.0) if by_accuracy else -m.changed for m in history]
    return len(values) > patience and max(values[-patience:]) <= max(values[:-patience])


def _validated(measures: Measures, scorer: Scorer, validation: Chunk) -> Measures:
    """Add the figures that need labels."""
    scores, name = label(scorer, validation), scorer.recipe.e_step.confidence
    halves = {way: _confident_accuracy(validation, scores, way) for way in ("average", "min-max")}
    if scorer.recipe.validation_chooses:
        name = max(halves, key=halves.__getitem__)
    whole = accuracy(validation, scores)
    return replace(measures, accuracy=whole, confident_accuracy=halves[name], confidence=name)


def _ranks(scorer: Scorer, chunk: Chunk, rows: Array, lags: Array) -> Array:
    """Rank each true response among random ones, under the parent that it chose. Ties lose."""
    rows = np.repeat(rows, _NEGATIVES + 1)
    true = true_responses(chunk, rows, lags[rows, None] * scorer.recipe.e_step.enabled)
    shift = np.random.default_rng(0).integers(1, len(chunk), len(rows))
    shift[:: _NEGATIVES + 1] = 0
    logits = scorer.match(chunk, replace(true, source=(rows + shift) % len(chunk)))[0]
    logits = logits.reshape(-1, _NEGATIVES + 1)
    return (logits >= logits[:, :1]).sum(1)


def _beats_hard_negatives(scorer: Scorer, chunk: Chunk) -> float:
    """Both get the prior's parent, since one that the true response chose would favour it.

    A long channel's prior reads the true response too, so there both get the previous message.
    """
    rows = chunk.turns[chunk.following[chunk.turns] > 0]
    if not len(rows):
        return 0.0
    lags = np.where(chunk.single, best_lags(chunk, chunk.prior), 1)
    lags = lags[rows, None] * scorer.recipe.e_step.enabled
    true, rng = true_responses(chunk, rows, lags), np.random.default_rng(0)
    pairs = with_negatives(chunk, true, rng, swap_speakers=False)[: 2 * len(rows)]
    logits = scorer.match(chunk, pairs)[0].reshape(2, -1)
    return _percent(logits[0] > logits[1])


def _confident_accuracy(chunk: Chunk, scores: Array, name: str) -> float:
    rng = np.random.default_rng(0)
    half = posterior.most_confident(np.flatnonzero(chunk.scored), scores, name, 0.5, rng)
    return accuracy(chunk, scores, half)


def _percent(values: Array) -> float:
    return float(100 * values.mean()) if len(values) else 0.0
