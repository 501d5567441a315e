"""Scores, as pure functions. All are in percent."""

from unbraid.metrics.answers import answer_scores
from unbraid.metrics.calibration import calibration_error
from unbraid.metrics.generation import generation_scores
from unbraid.metrics.links import f1, link_f1
from unbraid.metrics.parsing import parsing_scores
from unbraid.metrics.ranking import auc, paired_p_value, positive_f1, selection_scores
from unbraid.metrics.threads import exact_f1, one_to_one, scaled_vi

__all__ = [
    "answer_scores",
    "auc",
    "calibration_error",
    "exact_f1",
    "f1",
    "generation_scores",
    "link_f1",
    "one_to_one",
    "paired_p_value",
    "parsing_scores",
    "positive_f1",
    "scaled_vi",
    "selection_scores",
]
