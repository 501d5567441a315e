import shutil

import pytest

from unbraid import metrics
from unbraid.datasets import load


@pytest.mark.parametrize(
    ("answer", "accepted", "scores"),
    [
        ("The Kernel!", ["kernel"], (100, 100)),
        ("new kernel now", ["old kernel", "kernel"], (0, 50)),
        ("", [], (100, 100)),
        ("", ["kernel"], (0, 0)),
        ("kernel", [], (0, 0)),
    ],
)
def test_answers_are_scored_as_in_squad(answer, accepted, scores):
    assert metrics.answer_scores(answer, accepted) == scores


def test_a_tie_is_a_miss():
    rows = [[9, *range(9)], [1, 1, *[0] * 8], [1, 0, 2, 3, 4, *[0] * 5]]
    expected = {"r10_at_1": 100 / 3, "r2_at_1": 200 / 3, "mrr": 100 * (1 + 1 / 2 + 1 / 4) / 3}
    assert metrics.selection_scores(rows) == pytest.approx(expected)


def test_auc_and_f1():
    assert metrics.auc([0.9, 0.5, 0.5, 0.1], [1, 1, 0, 0]) == 87.5
    assert metrics.auc([0.9, 0.5], [1, 1]) is None
    assert metrics.positive_f1([1, 1, 1, 0], [1, 0, 0, 1]) == 40


def test_the_paired_test_is_exact_on_a_small_case():
    assert metrics.paired_p_value([1] * 5 + [0] * 9, [0] * 14) == pytest.approx(2 / 32)
    assert metrics.paired_p_value([1, 0], [1, 0]) == 1


def test_parsing_counts_irregular_links_in_both_ways():
    # Message 2 has two parents, 3 has only a link to itself, and 4 has none.
    gold = [(0, 1, "QAP"), (0, 2, "Comment"), (1, 2, "Result"), (3, 3, "Comment")]
    answers = {1: (0, "QAP"), 2: (1, "Comment"), 3: (2, "QAP"), 4: (3, "QAP")}
    assert metrics.parsing_scores([(5, answers, gold)]) == pytest.approx(
        {
            "link_f1": 200 * 2 / (4 + 4),
            "relation_f1": 200 * 1 / (4 + 4),
            "link_f1_official": 200 * 3 / (3 + 6),
            "relation_f1_official": 200 * 2 / (3 + 6),
        }
    )


@pytest.mark.parametrize("java", [True, False])
def test_generated_text_is_scored(monkeypatch, java):
    if not java:
        monkeypatch.setattr(shutil, "which", lambda _: None)
    elif not shutil.which("java"):
        pytest.skip("Java is not installed")
    scores = metrics.generation_scores(["Try a\nnew kernel.", ""], ["try a new printer", "?"])
    assert (scores["bleu_1"], scores["bleu_2"]) == pytest.approx((75, 100 * 0.5**0.5))
    assert (scores["meteor"] is not None) == java


def test_previous_utterance_parsing_has_its_known_scores(public_data):
    parses = [
        (len(c.messages), {n: (n - 1, "") for n in range(1, len(c.messages))}, c.relations)
        for c in load(f"molweni:{public_data / 'molweni'}", "test")
    ]
    scores = metrics.parsing_scores(parses)
    assert (round(scores["link_f1_official"], 2), round(scores["link_f1"], 2)) == (66.51, 62.01)


@pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")
def test_hetermpc_berts_published_scores(public_data):
    files = (public_data / "generation-scores" / f"{n}.txt" for n in ("HeterBERT", "Ground_Truth"))
    scores = metrics.generation_scores(*(file.read_text("utf-8").splitlines() for file in files))
    assert [round(score, 2) for score in scores.values()] == [12.61, 4.55, 2.25, 1.41, 11.2, 4.79]
