"""Compare a model before and after, on the evidence that was kept aside."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from unbraid.features.table import Array

FEWEST_TO_MEASURE = 30


@dataclass(frozen=True)
class Comparison:
    """How both models do on `count` labels. Each has its own best temperature here.

    Attributes:
        before, after: Accuracy, in percent.
        chance_before, chance_after: The geometric mean of the probability that the right answer
            gets, in percent. On a few hundred labels this is much steadier than accuracy.
        strength: How many standard errors better that got.
        temperature: The adapted model's.
    """

    count: int
    before: float
    after: float
    chance_before: float
    chance_after: float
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
    chances = [float(100 * np.exp(-each.mean())) for each in (old, new)]
    return Comparison(
        len(gold), first, second, chances[0], chances[1], float(strength), temperature
    )
