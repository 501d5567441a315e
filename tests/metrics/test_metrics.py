from math import log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from unbraid import metrics
from unbraid.datasets import load_links
from unbraid.evaluation.links import score_rules


def test_link_f1_counts_every_gold_link():
    assert metrics.link_f1({(1, 0), (2, 2)}, {(1, 0), (2, 0), (2, 1)}) == pytest.approx(40)


def test_thread_scores_on_a_worked_example():
    predicted, gold = "aabbbbcd", "xxyyzzvw"
    assert metrics.scaled_vi(predicted, gold) == pytest.approx(100 * (1 - 0.5 / log2(8)))
    assert metrics.one_to_one(predicted, gold) == pytest.approx(75)
    assert metrics.exact_f1(predicted, gold) == pytest.approx(40)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40))
def test_one_to_one_equals_the_dense_assignment(pairs):
    table = np.zeros((6, 6))
    np.add.at(table, tuple(zip(*pairs, strict=True)), 1)
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert metrics.one_to_one(*zip(*pairs, strict=True)) == pytest.approx(100 * best / len(pairs))


def test_calibration_error_weighs_bins_by_size():
    error = metrics.calibration_error([1.0, 0.9, 0.95, 0.2], [True, True, False, True])
    assert error == pytest.approx(100 * (0.85 + 0.8) / 4)


def test_the_published_baseline_is_reproduced(public_data):
    scores = score_rules(load_links(f"irc:{public_data / 'irc'}", "test"))["previous message"]
    names = ("link_f1", "vi", "one_to_one", "exact_f1")
    assert [round(scores[name], 1) for name in names] == [35.0, 66.1, 27.6, 0.0]
