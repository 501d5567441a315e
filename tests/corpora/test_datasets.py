import random
from dataclasses import replace

import pytest
from chats import braided, save

from unbraid import InputError, Message
from unbraid.datasets import load_links
from unbraid.datasets.variations import Variation, vary
from unbraid.evaluation.links import score_parents
from unbraid.evaluation.rules import (
    latest_other_speaker,
    mention_or_own,
    previous_message,
    root_or_other,
)

LOG = """\
[10:00] <ana> anyone know grub?
[10:00] <bo> ana: what about it
=== cy [~cy@example.org]  has joined #room
[10:09] <bo> I use it daily
[10:09] <cy> ana: me too
"""


@pytest.fixture
def irc(tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/a.raw.txt").write_text(LOG)
    (tmp_path / "dev/a.annotation.txt").write_text("0 1 -\n2 2 -\n1 3 -\n0 3 -\n0 4 -\n")
    return tmp_path


def test_irc_threads_are_joined_through_context(irc):
    (channel,) = load_links(f"irc:{irc}", "dev")
    assert channel.parents == {1: [0], 2: [2], 3: [1, 0], 4: [0]}
    assert channel.threads == {1: 0, 2: 2, 3: 0, 4: 0}
    assert load_links(f"irc:{irc}", "test") == []
    scores = score_parents([channel], [[0, 0, 2, 1, 4]])
    assert scores["link_f1"] == pytest.approx(200 * 3 / 9)
    assert scores["link_accuracy"] == pytest.approx(200 / 3)
    assert scores["one_to_one"] == pytest.approx(75)


def test_the_rules(irc):
    messages = load_links(f"irc:{irc}", "dev")[0].messages
    assert previous_message(messages) == [0, 0, 2, 1, 3]
    assert previous_message(messages, quiet=300) == [0, 0, 2, 3, 3]
    assert latest_other_speaker(messages) == [0, 0, 2, 0, 3]
    assert mention_or_own(messages) == [0, 0, 2, 1, 0]
    talk = [Message(who, "hm", speaker_id=who) for who in ("ana", "bo", "cy", "bo", "bo", "dee")]
    assert root_or_other(talk) == [0, 0, 0, 2, 2, 0]


@pytest.mark.parametrize(("line", "cause"), [("1 x -", "two line numbers"), ("1 9 -", "no line 9")])
def test_broken_labels_are_reported_by_line(irc, line, cause):
    (irc / "dev/a.annotation.txt").write_text(f"0 1 -\n{line}\n")
    with pytest.raises(InputError, match=f"a.annotation.txt, line 2: .*{cause}"):
        load_links(f"irc:{irc}", "dev")


def test_few_channels_are_split_within(tmp_path):
    (channel,) = load_links(f"chat:{save(braided(100), tmp_path / 'c.jsonl')}", "dev")
    assert channel.labelled == list(range(60, 80))
    assert len(channel.messages) == 80
    assert not any(m.reply_to or m.thread or m.reply_source for m in channel.messages)


def test_many_channels_are_split_whole(tmp_path):
    chat = [m for number in range(20) for m in braided(5, channel=f"c{number}")]
    channels = load_links(f"chat:{save(chat, tmp_path / 'c.jsonl')}", "test")
    assert [c.messages[0].channel for c in channels] == ["c16", "c17", "c18", "c19"]


def test_only_what_is_known_is_scored(tmp_path):
    chat = [Message("a", "x"), Message("b", "y"), Message("a", "z", reply_to="0")]
    channels = load_links(f"chat:{save(chat, tmp_path / 'c.jsonl')}", "all")
    scores = score_parents(channels, [[0, 0, 0]])
    assert (scores["link_f1"], scores["one_to_one"]) == (100, None)


def test_chat_with_no_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="no known replies"):
        load_links(f"chat:{save([Message('a', 'x')], tmp_path / 'c.jsonl')}", "all")


def test_variations_keep_the_labels_true(tmp_path):
    chat = braided(200)
    channels = load_links(f"chat:{save(chat, tmp_path / 'c.jsonl')}", "all")
    variation = Variation(hide_mentions=1, stretch_time=50, most_threads=2)
    varied = list(vary(channels, variation, random.Random(0)))
    found = {
        c.messages[child].id: c.messages[parent].id
        for c in varied
        for child, (parent,) in c.parents.items()
    }
    assert len(varied) > 1
    assert found == {m.id: m.reply_to or m.id for m in chat}
    assert not any(":" in m.text for c in varied for m in c.messages if int(m.id[1:]) > 50)
    (timeless,) = vary(channels, Variation(hide_times=1), random.Random(0))
    assert timeless.messages == [replace(m, time=None) for m in channels[0].messages]
