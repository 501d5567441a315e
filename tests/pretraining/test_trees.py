import random
from collections import Counter

import pytest

from unbraid import Message
from unbraid.errors import TrainingError
from unbraid.models.embedders import HashedWords
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.source import spooled
from unbraid.trainers.emvi.trees import tree_dialogues
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe


def recipe(**changes):
    published = {"corpus.trees": True, "corpus.dialogue_length": 20, "e_step.window": 8}
    return read_recipe(PretrainRecipe, None, published | changes)


def posts():
    """Three posts whose comments arrive mixed. A text is its own id and then its parent's."""
    rng = random.Random(0)
    for n in range(120):
        for post in "abc":
            parent = f"{post}{rng.choice([0, n - 1, rng.randrange(n)])}" if n else None
            name = f"{post}{n}"
            yield Message(f"s{n % 7}", f"{name} {parent}", channel=post, id=name, reply_to=parent)


def parent_lags(settings):
    """Return how far back each turn's parent is, or None if the E-step cannot choose it."""
    spool = spooled(posts(), settings)
    parts = list(spool.read(range(spool.size)))
    chunk = make_chunk(parts, TextEncoder(HashedWords()), settings)
    names, parents = zip(*(m.text.split() for part, _ in parts for m in part), strict=True)
    assert not chunk.labels.gold.any()
    assert all(m.reply_to is m.thread is m.id is None for part, _ in parts for m in part)
    found = []
    for row in chunk.turns:
        lags = chunk.pairs.lags[row][chunk.prior[row] > -float("inf")]
        right = [lag for lag in lags if names[row - lag] == parents[row]]
        found.append((names[row], right[0] if right else None))
    return found


def test_every_reply_is_a_turn_once_with_its_parent_among_the_candidates():
    names, lags = zip(*parent_lags(recipe()), strict=True)
    assert Counter(names) == Counter(m.id for m in posts() if m.reply_to)
    assert set(lags) == set(range(1, 9))
    in_time_order = [lag for _, lag in parent_lags(recipe(**{"corpus.trees": False}))]
    assert in_time_order.count(None) > len(in_time_order) / 3


def test_chat_with_no_known_replies_is_left_as_it_is():
    chat = [Message(f"s{n % 5}", str(n), channel=n % 2) for n in range(300)]
    plain = spooled(chat, recipe(**{"corpus.trees": False}))
    assert spooled(chat, recipe()).fingerprint == plain.fingerprint


def test_comments_on_a_missing_post_are_not_one_dialogue():
    chat = [
        Message("ana", "first", id="1", meta={"unresolved_reply_to": "post"}),
        Message("bo", "second", id="2", reply_to="post"),
        Message("cy", "on the first", id="3", reply_to="1"),
    ]
    first, second, third = (m.channel for m in tree_dialogues(chat, recipe()))
    assert first == third != second


def test_dialogues_with_more_messages_than_candidates_are_refused():
    with pytest.raises(TrainingError, match="dialogue_length of at most 32"):
        spooled(posts(), recipe(**{"corpus.dialogue_length": 33}))
