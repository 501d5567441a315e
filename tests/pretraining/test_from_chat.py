"""What a run with no flags learns or chooses from the chat, and what it says last."""

import datetime as dt
import logging
import random
from dataclasses import replace

import numpy as np
import pytest
from chats import braided

from unbraid import Message, Threader
from unbraid.errors import TrainingError
from unbraid.features.config import FeatureConfig
from unbraid.models.embedders import MINILM, HashedWords, load_embedder
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.trainers.emvi import monitor
from unbraid.trainers.emvi.choosing import chosen_prior, chosen_recipe
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.e_step import Scorer
from unbraid.trainers.emvi.posterior import posterior
from unbraid.trainers.emvi.run import new_pretrainer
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


def test_thanks_are_for_someone_else_and_an_addition_for_ones_own_message():
    chat = subjects("why?", "hm", length=120)[0]
    recipe = chosen_recipe(PretrainRecipe(), [(chat, len(chat))])
    learned = chosen_prior(recipe, [(chat, len(chat))], TEXT)

    def odds_of_own(text):
        ending = [Message("p1", "the kiln"), Message("p2", "the clay"), Message("p2", text)]
        prior = make_chunk([(ending, len(chat))], TEXT, recipe, learned).prior[-1]
        return prior[1] - prior[2]

    assert odds_of_own("and") > odds_of_own("thanks") + 1


def test_matching_chooses_among_parents_and_leaves_starts_and_own_messages_their_odds():
    chunk, recipe = with_learned_prior(subjects("why?", "hm", length=120)[0]), quick()
    before = chunk.posterior
    after = posterior(Scorer(new_pretrainer(recipe)[2], recipe, stage=1).e_step(chunk))
    person = chunk.rows.person
    own = person[np.arange(len(chunk))[:, None] - chunk.pairs.lags.clip(0)] == person[:, None]
    np.testing.assert_allclose(after[:, 0], before[:, 0], atol=1e-5)
    np.testing.assert_allclose((after * own).sum(1), (before * own).sum(1), atol=1e-5)
    assert abs(after - before).max() > 1e-3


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


@pytest.mark.parametrize(("size", "fewest"), [(9, 1), (900, 400)])
def test_relearning_is_lengthened_only_in_long_channels(size, fewest):
    recipe = read_recipe(PretrainRecipe, None, {"encoder": "token"})
    assert chosen_recipe(recipe, [(braided(size), size)]).relearning.fewest_steps == fewest


def test_what_a_recipe_sets_is_kept():
    sample = [(braided(200), 200)]
    given = replace(quick(), passes=2, features=FeatureConfig(window=40))
    assert replace(chosen_recipe(given, sample), draft=given.draft) == given
    for settings in ({"from_chat": False}, {"e_step.braided.age": -1.0}, {"e_step.prior": False}):
        assert chosen_prior(quick(**settings), sample, TEXT) is None


def test_vectors_learn_which_text_answers_which_with_no_labels(tmp_path):
    """The prior cannot tell an answer's question from the other one that was just asked."""
    exchanges = {"when?": "at nine", "who?": "my sister", "where?": "upstairs", "why?": "for fun"}
    rng, chat = random.Random(0), []
    for channel in range(100):
        asked = rng.sample([*exchanges], 2)
        texts = *asked, exchanges[rng.choice(asked)]
        chat += [Message(f"p{n}", text, channel=channel) for n, text in enumerate(texts)]
    settings = {
        "backbone": None,
        "tune_vectors": True,
        "vectors": {"steps": 40, "windows": 2, "window_length": 24},
        "e_step.single.recency": 0.0,
        "corpus.chunks": 1,
        "draft.steps": 40,
        "passes": 1,
    }
    pretrain(chat, tmp_path / "model", quick(**settings))
    assert not list(tmp_path.rglob("readings.db*"))

    moved = (tmp_path / "model").rename(tmp_path / "moved")
    embed = load_embedder(str(moved / "encoder")).embed
    fits = embed([*exchanges.values()])[:, -128:-64] @ embed([*exchanges])[:, -64:].T
    assert fits.argmax(1).tolist() == [0, 1, 2, 3]
    threader = Threader.from_pretrained(moved)
    for answer, parent in {"at nine": "0", "my sister": "1"}.items():
        texts = enumerate(["when?", "who?", answer])
        linked = threader.link(Message(f"p{n}", text, id=n) for n, text in texts)
        assert list(linked)[-1].reply_to == parent


@pytest.mark.parametrize("other", [{"backbone": "hashed"}, {"encoder": "token"}])
def test_only_the_shipped_transformers_vectors_are_tuned(other):
    with pytest.raises(TrainingError, match="tune_vectors"):
        read_recipe(PretrainRecipe, None, {"tune_vectors": True} | other)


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
