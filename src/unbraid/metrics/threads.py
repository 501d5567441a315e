"""Scores for a division into threads, as in Kummerfeld et al. (ACL 2019).

A score takes two equally long sequences, with a thread label for each message.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import log2

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from unbraid.metrics.links import f1

Labels = Sequence[Hashable]


def scaled_vi(predicted: Labels, gold: Labels) -> float:
    """1 − VI / log2(n), where VI is the variation of information. Higher is better."""
    joint = _entropy(zip(predicted, gold, strict=True))
    distance = 2 * joint - _entropy(predicted) - _entropy(gold)
    return 100 * (1 - distance / log2(len(gold))) if len(gold) > 1 else 100.0


def one_to_one(predicted: Labels, gold: Labels) -> float:
    """The share of messages that agree under the best one-to-one pairing of threads."""
    rows, columns = _numbered(predicted), _numbered(gold)
    shared = sparse.csr_array((np.ones(len(gold)), (rows, columns)))
    # Each thread gets a spare partner worth nothing, so that a full matching always exists.
    costs = sparse.hstack([shared, sparse.eye_array(shared.shape[0])], format="csr")
    costs.data = len(gold) + 1 - costs.data * (costs.indices < shared.shape[1])
    matched = costs[min_weight_full_bipartite_matching(costs)]
    return float(100 * (len(gold) + 1 - matched).sum() / len(gold))


def exact_f1(predicted: Labels, gold: Labels) -> float:
    """F1 over threads that are exactly right. Threads of one message are left out."""
    ours, theirs = Counter(predicted), Counter(gold)
    shared = Counter(zip(predicted, gold, strict=True))
    correct = sum(1 < size == ours[a] == theirs[b] for (a, b), size in shared.items())
    return f1(correct, *(sum(size > 1 for size in sizes.values()) for sizes in (ours, theirs)))


def share_in_long_threads(labels: Labels, longer_than: int = 50) -> float:
    """The share of messages in long threads. Beside the labels' own, it shows over-joining."""
    return 100 * sum(size for size in Counter(labels).values() if size > longer_than) / len(labels)


def _entropy(labels: Iterable[Hashable]) -> float:
    counts = Counter(labels)
    total = counts.total()
    return -sum(count / total * log2(count / total) for count in counts.values())


def _numbered(labels: Labels) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]
