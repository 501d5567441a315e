"""How far stated probabilities are from the truth."""

from collections.abc import Sequence

import numpy as np


def calibration_error(
    confidences: Sequence[float], correct: Sequence[bool], *, n_bins: int = 10
) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in equal bins."""
    stated = np.asarray(confidences, float)
    bins = np.minimum((stated * n_bins).astype(int), n_bins - 1)
    gaps = np.bincount(bins, stated - np.asarray(correct, float))
    return float(100 * np.abs(gaps).sum() / len(stated))
