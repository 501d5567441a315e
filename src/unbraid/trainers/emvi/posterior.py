"""The arithmetic of the E-step. Arrays are (turns, candidates), with −inf for what cannot be."""

import numpy as np
from scipy.special import logsumexp

from unbraid.features.draft import softmax
from unbraid.features.rows import MessageRows, candidate_rows
from unbraid.features.table import Array
from unbraid.trainers.emvi.recipe import EStepConfig, PriorWeights


def log_prior(
    rows: MessageRows,
    lags: Array,
    single: Array,
    settings: EStepConfig,
    learned: Array | None = None,
) -> Array:
    """Return each candidate's prior log-weight. A dialogue's first message always starts.

    Args:
        single: Whether each row's channel is taken to be one conversation.
        learned: Log-weights to use in the other channels, in place of `settings.braided`.
    """
    position = rows.position[:, None]
    priors = [settings.single, settings.braided] if settings.prior else [PriorWeights()] * 2
    braided = _weights(rows, lags, priors[1]) if learned is None else learned
    weights = np.where(single[:, None], _weights(rows, lags, priors[0]), braided)
    weights = np.where((lags >= 0) & (lags <= settings.window), weights, -np.inf)
    fixed = np.where(lags == np.minimum(position, 1), 0.0, -np.inf)
    return np.where(position < max(settings.first_turn - 1, 1), fixed, weights).astype(np.float32)


def previous_message(rows: MessageRows, lags: Array) -> Array:
    """Return the paper's first guess as a posterior: each message answers the one before it."""
    return (lags == np.minimum(rows.position, 1)[:, None]).astype(np.float32)


def posterior(scores: Array) -> Array:
    """Normalise prior log-weights plus matching logits. Sigmoids would saturate, so a softmax."""
    return softmax(scores).astype(np.float32)


def with_matching(prior: Array, logits: Array, rows: MessageRows, lags: Array) -> Array:
    """Add matching logits to a prior, which keeps its odds of a start and of an own message.

    A speaker's style makes their own messages match, whatever they answer.
    """
    own = rows.person[candidate_rows(lags)] == rows.person[:, None]
    return shared_within(prior, prior + logits, (lags > 0) & own, (lags > 0) & ~own)


def shared_within(totals: Array, scores: Array, *kinds: Array) -> Array:
    """Return `totals`, with each kind of candidate's whole weight shared out as `scores` say."""
    result = totals.copy()
    for kind in (some & np.isfinite(scores) for some in kinds):
        whole, parts = (logsumexp(np.where(kind, s, -np.inf), axis=1) for s in (totals, scores))
        rows = kind.nonzero()[0]
        result[kind] = scores[kind] + whole[rows] - parts[rows]
    return result


def confidence(scores: Array, measure: str) -> Array:
    """The margin of the best score over the next, relative to the spread. 0 if all tie.

    `min-max` divides by max − min, and `average` by the mean of score − min. With two candidates
    either would give a constant, so there it is the margin itself.
    """
    possible = np.isfinite(scores)
    lowest = np.where(possible, scores, np.inf).min(1, keepdims=True)
    above = np.sort(np.where(possible, scores - lowest, 0.0), axis=1)
    spread = above[:, -1] if measure == "min-max" else above.sum(1) / possible.sum(1)
    return (above[:, -1] - above[:, -2]) / np.where((spread > 0) & (possible.sum(1) > 2), spread, 1)


def most_confident(
    turns: Array, scores: Array, measure: str, share: float, rng: np.random.Generator
) -> Array:
    """Return that share of the turns, in order. Ties, as at the cold start, fall at random.

    A turn competes with those that have as many candidates. Both measures of confidence are higher
    where there are few, so one ranking of all turns would keep mostly short contexts.
    """
    shuffled = rng.permutation(turns)
    ranked = shuffled[np.argsort(-confidence(scores[shuffled], measure), kind="stable")]
    counts, places = np.isfinite(scores[ranked]).sum(1), np.empty(len(ranked))
    for count in np.unique(counts):
        size = (counts == count).sum()
        places[counts == count] = (np.arange(size) + 0.5) / size
    return np.sort(ranked[np.argsort(places, kind="stable")[: max(round(share * len(turns)), 1)]])


def temperature(stage_two_chunk: int) -> float:
    """The Gumbel-softmax temperature in the n-th chunk of stage 2: 10, 0.91, 0.48, ..., 0.1."""
    return max(0.1, 1 / (stage_two_chunk - 0.9))


def _weights(rows: MessageRows, lags: Array, prior: PriorWeights) -> Array:
    person, named = rows.person, rows.named
    earlier = lags > 0
    others = candidate_rows(lags)
    them, me = person[others], person[:, None]
    own = earlier & (them == me)
    stale = np.zeros_like(earlier)
    for column in range(1, lags.shape[1]):
        stale[:, column + 1 :] |= them[:, column + 1 :] == them[:, column, None]
    rank = np.maximum((earlier & ~stale & ~own).cumsum(1), 1)
    minutes = np.nan_to_num(rows.clock[:, None] - rows.clock[others]).clip(0) / 60
    weights = (
        prior.recency * np.log(rank)
        + prior.distance * np.log(np.maximum(lags, 1))
        + prior.age * np.log1p(minutes)
        + prior.stale * stale
        + prior.own * own
        + prior.named * (named.T[:, :, None] == them).any(0)
        + prior.names_back * (named.T[:, others] == me).any(0)
    )
    start = -np.inf if prior.start is None else prior.start
    weights[:, 0] = start + prior.newcomer_start * ~own.any(1)
    return weights
