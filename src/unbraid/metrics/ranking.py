"""Scores for rankings and yes-or-no predictions, and a test of whether two systems differ."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from unbraid.metrics.links import f1


def selection_scores(scores: ArrayLike) -> dict[str, float]:
    """Score rows of ten candidates, the true one first. A tie counts as a miss."""
    table = np.asarray(scores, float)
    ranks = (table >= table[:, :1]).sum(1)
    return {
        "r10_at_1": float(100 * (ranks == 1).mean()),
        "r2_at_1": float(100 * (table[:, 0] > table[:, 1]).mean()),
        "mrr": float(100 * (1 / ranks).mean()),
    }


def auc(scores: ArrayLike, truth: ArrayLike) -> float | None:
    """The area under the ROC curve, or None if only one class occurs."""
    values, positive = np.asarray(scores, float), np.asarray(truth, bool)
    if not (pairs := positive.sum() * (~positive).sum()):
        return None
    return float(100 * stats.mannwhitneyu(values[positive], values[~positive]).statistic / pairs)


def positive_f1(answers: ArrayLike, truth: ArrayLike) -> float:
    said, positive = np.asarray(answers, bool), np.asarray(truth, bool)
    return f1(int((said & positive).sum()), int(said.sum()), int(positive.sum()))


def paired_p_value(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided, by swapping each example's two scores at random 9,999 times."""
    differences = np.asarray(first, float) - np.asarray(second, float)
    if len(differences := differences[differences != 0]) < 2:
        return 1.0
    test = stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", batch=500, random_state=0
    )
    return float(test.pvalue)
