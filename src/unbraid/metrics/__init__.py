"""Scores, as pure functions. All are in percent."""

from unbraid.metrics.calibration import calibration_error
from unbraid.metrics.links import f1, link_f1
from unbraid.metrics.threads import exact_f1, one_to_one, scaled_vi

__all__ = ["calibration_error", "exact_f1", "f1", "link_f1", "one_to_one", "scaled_vi"]
