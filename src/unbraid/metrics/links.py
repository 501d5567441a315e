"""Scores for sets of reply links."""

from collections.abc import Hashable, Set


def f1(correct: int, predicted: int, gold: int) -> float:
    return 200 * correct / (predicted + gold) if correct else 0.0


def link_f1(predicted: Set[Hashable], gold: Set[Hashable]) -> float:
    """Micro F1 over (child, parent) pairs. A thread start is a link like any other."""
    return f1(len(predicted & gold), len(predicted), len(gold))
