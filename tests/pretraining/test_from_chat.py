"""What a run with no flags learns or chooses from the chat, and what it says last."""

import datetime as dt
import logging
import random
from dataclasses import replace

import numpy as np
import pytest
from chats import braided

from unbraid import Message
from unbraid.features.config import FeatureConfig
from unbraid.models.embedders import MINILM, HashedWords
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.trainers.emvi import monitor
from unbraid.trainers.emvi.choosing import chosen_prior, chosen_recipe
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe

TEXT = TextEncoder(HashedWords())
QUICK = {"backbone": "hashed", "corpus.chunk_turns": 300, "m_step.steps": 2, "draft.steps": 2}


def quick(**changes):
    return read_recipe(PretrainRecipe, None, QUICK | changes)


def subjects(opening, other, length=1_500):
    """Return chat whose threads start with `opening`, and where those that follow no silence do.

    Half of the threads follow one. Some replies have `other`, which means nothing.
    """
    rng, chat, sudden, time = random.Random(0), [], [], dt.datetime(2026, 1, 1)
    for position in range(length):
        starts = not position or rng.random() < 0.2
        silent = starts and rng.random() < 0.5
        time += dt.timedelta(minutes=600 if silent else 1)
        if starts:
            subject = f"s{rng.randrange(10**5)}"
        mark = opening if starts else other if rng.random() < 0.25 else "so"
        chat.append(Message(f"p{rng.randrange(6)}", f"{subject} {mark}", time=time))
        sudden.append(starts and not silent)
    return chat, np.array(sudden)


def with_learned_prior(chat):
    parts, recipe = [(chat, len(chat))], PretrainRecipe()
    return make_chunk(parts, TEXT, recipe, chosen_prior(recipe, parts, TEXT))


@pytest.mark.parametrize(("opening", "other"), [("why?", "www.b"), ("www.b", "why?")])
def test_the_prior_learns_how_this_chat_starts_a_thread(opening, other):
    chat, sudden = subjects(opening, other)
    starts = with_learned_prior(chat).posterior[:, 0]
    lookalikes = [message.text.endswith(other) for message in chat]
    assert starts[sudden].mean() > 0.1 > 20 * starts[lookalikes].mean()


def test_chat_with_no_times_and_no_words_still_gets_a_prior():
    chunk = with_learned_prior([Message(f"p{n % 3}", "") for n in range(120)])
    np.testing.assert_allclose(chunk.posterior.sum(1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "size", "backbone", "passes"),
    [
        ("is that the one", 9, MINILM, 2),
        ("это тот самый", 9, "multilingual", 2),
        ("is that the one", 900, "multilingual", 1),
    ],
)
def test_the_chat_chooses_the_vectors(text, size, backbone, passes):
    recipe = chosen_recipe(PretrainRecipe(), [([Message("ana", text)] * size, size)])
    assert (recipe.backbone, recipe.fitted_passes) == (backbone, passes)
    if size == 9:
        assert recipe == PretrainRecipe(backbone=backbone)


def test_what_a_recipe_sets_is_kept():
    sample = [(braided(200), 200)]
    given = replace(quick(), passes=2, features=FeatureConfig(window=40))
    assert replace(chosen_recipe(given, sample), draft=given.draft) == given
    for settings in ({"from_chat": False}, {"e_step.braided.age": -1.0}, {"e_step.prior": False}):
        assert chosen_prior(quick(**settings), sample, TEXT) is None


def test_short_conversations_keep_their_fixed_prior(tmp_path, no_export):
    chat = [message for n in range(30) for message in braided(9, seed=n, channel=n)]
    for name, from_chat in {"chosen": True, "fixed": False}.items():
        pretrain(
            chat, tmp_path / name, quick(from_chat=from_chat, passes=1, **{"corpus.chunks": 2})
        )
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


@pytest.mark.parametrize("labelled", [False, True])
def test_a_run_that_learns_nothing_says_so_last(
    tmp_path, labelled_chat, caplog, no_export, labelled
):
    still = {"m_step.learning_rate": 1e-12, "draft.learning_rate": 1e-12, "corpus.chunks": 1}
    recipe = quick(validation=f"chat:{labelled_chat}" if labelled else None, **still)
    with caplog.at_level(logging.INFO, "unbraid"):
        pretrain([replace(m, text="hm") for m in braided(250)], tmp_path, recipe)
    assert "no better than its prior" in caplog.messages[-1]
    assert ("on validation" in caplog.messages[-1]) == labelled


def test_matching_must_beat_chance_by_more_than_noise():
    figures = {"stage": 1, "distances": (9, 60), "changed": 0, "mrr": 50, "recall": 40}
    last = monitor.Measures(nearest=90, nearest_by_chance=20, hard=60, **figures)
    assert monitor.shortfall(last, n_turns=1_000) is None
    assert "60%" in monitor.shortfall(last, n_turns=50)
