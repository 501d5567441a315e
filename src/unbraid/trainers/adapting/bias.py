"""Estimate which replies get recorded.

People press "reply", or type a name, mostly when the parent is not obvious. A model that took such
labels at face value would learn that the previous message is seldom the parent. So each kind of
parent gets its own rate of being recorded, fitted to both which messages have a label and what the
labels say. Messages with no label carry the information: if obvious parents go unrecorded, labels
are rare just where the model expects an obvious one.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp

from unbraid.features.table import Array
from unbraid.nn.graph_predictor import IMPOSSIBLE

_FEWEST = 30
_MOST_ROWS = 20_000
# Half of chi-squared with one degree of freedom, at p = 0.01.
_SIGNIFICANT = 3.32


class Bias(NamedTuple):
    """The log of how often a parent is recorded, relative to one further back.

    Attributes:
        previous: For the previous message. 0 unless the data shows otherwise.
        start: For a thread start; IMPOSSIBLE if none is ever recorded.
    """

    previous: float
    start: float

    def offsets(self, lags: Array) -> Array:
        """Return what to add to a model's logits, so that they predict the recorded parents."""
        return np.select([lags == 0, lags == 1], [self.start, self.previous]).astype(np.float32)


def estimate_bias(log_chances: Array, lags: Array, gold: Array) -> Bias:
    """Fit the rates. Arrays are (messages, candidates); a message with no label has no `gold`.

    The model's own taste for starts and previous messages is refitted too: otherwise a community
    that merely differs from the model's would look biased.
    """
    step = max(len(lags) // _MOST_ROWS, 1)
    log_chances, lags, gold = log_chances[::step], lags[::step], gold[::step]
    labelled, has_starts = gold.sum(1) > 0, bool(gold[:, 0].any())
    if min(labelled.sum(), (~labelled).sum()) < _FEWEST:
        return Bias(0.0, 0.0 if has_starts else IMPOSSIBLE)
    # From here on there are three candidates: the start, the previous message, and all others.
    kinds = np.minimum(lags, 2)[..., None] == np.arange(3)
    every, right = (
        logsumexp(np.where(kinds & mask[..., None], log_chances[..., None], IMPOSSIBLE), axis=1)
        for mask in (lags >= 0, gold)
    )

    def odds(values: Array, biased: bool) -> Array:
        start = values[3] if has_starts else -30.0
        return np.array([start, values[2] + values[4] * biased, values[2]])

    def cost(values: Array, biased: bool) -> float:
        taste, recorded = np.array([*values[:2], 0.0]), odds(values, biased)
        seen = np.where(
            labelled[:, None], right + log_expit(recorded), every + log_expit(-recorded)
        )
        fit = logsumexp(seen + taste, axis=1) - logsumexp(every + taste, axis=1)
        return float(-fit.sum() + 0.02 * values @ values)

    plain, free = (minimize(cost, np.zeros(5), (biased,), "L-BFGS-B") for biased in (False, True))
    biased = plain.fun - free.fun > _SIGNIFICANT
    start, previous, other = log_expit(odds((free if biased else plain).x, biased))
    return Bias(float(previous - other), float(start - other) if has_starts else IMPOSSIBLE)
