"""Score a linker on labelled chat, beside simple rules. Needs no torch."""

from unbraid.evaluation.links import Evaluation, evaluate_links

__all__ = ["Evaluation", "evaluate_links"]
