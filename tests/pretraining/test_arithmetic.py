from dataclasses import replace
from math import log

import numpy as np
import pytest
import torch
from backbones import tiny_backbone

from unbraid.features.rows import MessageRows
from unbraid.models.config import TokenConfig
from unbraid.nn.backbones import load_token_encoder
from unbraid.trainers.emvi import masking, monitor, posterior
from unbraid.trainers.emvi.m_step import graph_loss
from unbraid.trainers.emvi.model import ancestors
from unbraid.trainers.emvi.recipe import EStepConfig, PriorWeights

NEVER = -np.inf


def test_the_posterior_is_the_prior_times_the_likelihood_ratio():
    scores = np.log([[0.5, 0.25, 0.25]]) + np.array([[0, log(6), NEVER]])
    assert posterior.posterior(scores)[0] == pytest.approx([0.25, 0.75, 0])


@pytest.mark.parametrize(("measure", "expected"), [("min-max", 1 / 4), ("average", 1 / 2)])
def test_confidence(measure, expected):
    scores = np.array([[-1, 3, NEVER, 2, 0], [2, 2, 2, NEVER, NEVER]], float)
    assert posterior.confidence(scores, measure) == pytest.approx([expected, 0])


def test_the_confident_half():
    rng, turns = np.random.default_rng(0), np.arange(1, 41)
    margins = np.c_[[9, 1, 4, 2, 3], np.zeros(5)]
    assert posterior.most_confident(turns[:4], margins, "average", 0.5, rng).tolist() == [2, 4]
    tied = posterior.most_confident(turns, np.zeros((41, 3)), "average", 0.5, rng)
    assert len(tied) == 20
    assert tied.tolist() != turns[:20].tolist()


@pytest.mark.parametrize("measure", ["average", "min-max"])
def test_the_confident_half_has_as_many_long_contexts_as_short(measure):
    rng, counts = np.random.default_rng(0), np.repeat(np.arange(2, 9), 100)
    scores = np.where(np.arange(8) < counts[:, None], rng.normal(size=(700, 8)), NEVER)
    kept = posterior.most_confident(np.arange(700), scores, measure, 0.5, rng)
    assert np.bincount(counts[kept])[2:].tolist() == [50] * 7


def test_the_prior():
    lags = np.array([[0, *(lag if lag <= row else -1 for lag in range(1, 5))] for row in range(5)])
    people, named = np.array([1, 2, 3, 2, 3]), np.array([[0], [0], [0], [0], [1]])
    rows = replace(MessageRows.empty(), position=np.arange(5), person=people, named=named)
    rows.clock = np.array([0, 0, np.nan, 60, 180])
    given = rows, lags, np.ones(5, bool)
    settings = EStepConfig(single=PriorWeights(recency=-1, stale=-3, own=-5, named=4))
    expected = [NEVER, 0, -5, -3, 4 - log(2)]
    assert posterior.log_prior(*given, settings)[4] == pytest.approx(expected)
    timed = EStepConfig(single=PriorWeights(distance=-1, age=-1, start=-2))
    expected = [-2, -log(3), -log(2), -log(3 * 4), -log(4 * 4)]
    assert posterior.log_prior(*given, timed)[4] == pytest.approx(expected)
    uniform = posterior.log_prior(*given, replace(settings, prior=False, window=3, first_turn=4))
    assert (uniform == 0).astype(int).tolist() == [
        [1, 0, 0, 0, 0],
        [0, 1, 0, 0, 0],
        [0, 1, 0, 0, 0],
        [0, 1, 1, 1, 0],
        [0, 1, 1, 1, 0],
    ]


def test_the_temperature_falls_to_its_floor():
    found = [posterior.temperature(n) for n in (1, 2, 3, 10, 11, 50)]
    assert found == pytest.approx([10, 0.909, 0.476, 0.110, 0.1, 0.1], abs=1e-3)


def test_kl_and_cross_entropy_pass_over_the_root():
    logits = torch.tensor([[[0.0, -1e4, -1e4], [-1e4, log(3), 0.0]]])
    prior = torch.tensor([[[1.0, 0, 0], [0, 0.4, 0.6]]])
    kl = 0.75 * log(0.75 / 0.4) + 0.25 * log(0.25 / 0.6)
    assert graph_loss(logits, prior).item() == pytest.approx(kl)
    assert graph_loss(logits, prior, hard=True).item() == pytest.approx(log(4))


def test_ancestors_end_in_a_zero_sink():
    graph = torch.tensor([[0, 0, 0], [1, 0, 0], [0.25, 0.75, 0]])
    chain = torch.cat(ancestors(graph, torch.tensor([[4.0], [8.0], [9.0]])), dim=1)
    assert chain.tolist() == [[4, 0, 0], [8, 4, 0], [9, 7, 3]]


def test_masking_rates():
    rng, special = np.random.default_rng(0), np.arange(2_000) < 300
    chosen = np.array([masking.mask_words(special, rng) for _ in range(30)])
    assert chosen[:, special].mean() == pytest.approx(0.6, abs=0.02)
    assert chosen[:, ~special].mean() == pytest.approx(0.15, abs=0.01)
    for all_special, counts in ((True, {3, 4, 5, 6}), (False, {3, 4, 5, 6})):
        found = {masking.mask_words(np.full(20, all_special), rng).sum() for _ in range(100)}
        assert found <= counts
        assert (6 if all_special else 3) in found


def test_the_three_kinds_of_word_are_masked_whole(tmp_path, monkeypatch):
    encoder = load_token_encoder(tiny_backbone(tmp_path), TokenConfig())
    texts = ["the kernels ?", "ana try the kernels ?"]
    table = masking.token_words(encoder.tokenise(texts), texts, [texts[0], "try the kernels ?"])
    monkeypatch.setattr(masking, "mask_words", lambda special, rng: special)
    # The tag's number, then: ana, try, the, kernel, ##s, ?
    assert masking.choose_masks(table, 1, 0, None)[:8].tolist() == [1, 1, 0, 0, 1, 1, 0, 0]


HEALTHY = monitor.Measures(
    stage=1, distances=(0, 60, 40), changed=5, nearest=80, nearest_by_chance=30, mrr=50, recall=35
)


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        ({"recall": 11}, "chance"),
        ({"distances": (0, 100)}, "previous"),
        ({"nearest": 35}, "nearest"),
    ],
)
def test_collapse_is_noticed_without_labels(change, sign):
    assert monitor.collapse(HEALTHY) is None
    assert sign in monitor.collapse(replace(HEALTHY, **change))


def test_a_plateau_is_three_chunks_with_no_new_best():
    history = [replace(HEALTHY, changed=c, accuracy=a) for c, a in enumerate([5, 7, 6, 7, 6])]
    assert [monitor.has_stalled(history[:n], 3, by_accuracy=True) for n in (4, 5)] == [False, True]
    assert [monitor.has_stalled(history[:n], 3, by_accuracy=False) for n in (3, 4)] == [False, True]
