"""Compare a model before and after, on the evidence that was kept aside."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from unbraid.threader.table import Array

FEWEST_TO_MEASURE = 30


@dataclass(frozen=True)
class Comparison:
    """Accuracy in percent on `count` labels.

    Attributes:
        strength: How many standard errors better the labels' likelihood got. Each model has its
            own best temperature in that, so mere calibration is no gain.
        temperature: The adapted model's.
    """

    count: int
    before: float
    after: float
    strength: float
    temperature: float


def compare(before: Array, after: Array, offset: Array, gold: Array) -> Comparison:
    """The first two are log-probabilities, shaped (labels, candidates) as the others are."""

    def losses(scores: Array, temperature: float) -> Array:
        logits = scores / temperature + offset
        return logsumexp(logits, axis=1) - logsumexp(np.where(gold, logits, -np.inf), axis=1)

    def fitted(scores: Array) -> tuple[float, Array, float]:
        best = minimize_scalar(lambda t: losses(scores, t).sum(), bounds=(0.5, 4.0)).x
        right = gold[np.arange(len(gold)), (scores + offset).argmax(1)]
        return float(100 * right.mean()), losses(scores, best), float(best)

    (first, old, _), (second, new, temperature) = fitted(before), fitted(after)
    strength = (old - new).mean() / ((old - new).std() + 1e-9) * len(gold) ** 0.5
    return Comparison(len(gold), first, second, float(strength), temperature)
