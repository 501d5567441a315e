"""A channel's result is the same to the last digit, whatever channels are beside it."""

import gc
import itertools
import random
import threading
from dataclasses import replace

import pytest
from chats import braided
from hypothesis import given, settings
from hypothesis import strategies as st

from unbraid import Message, Threader
from unbraid.chat.identity import without_links
from unbraid.threader import batching


@pytest.fixture(scope="module", params=["fast", "accurate"])
def shipped(request):
    return Threader.from_pretrained(request.param)


def channel(length, number):
    chat = [without_links(m) for m in braided(length, seed=number, channel=f"c{number}")]
    chat[5::13] = [replace(message, kind="system") for message in chat[5::13]]
    return chat


def mixed(chats, rng):
    """Interleave the channels in bursts of any length."""
    left, result = [list(chat) for chat in chats], []
    while left := [chat for chat in left if chat]:
        chat, burst = rng.choice(left), rng.choice([1, 1, 3, 20, 300])
        result += chat[:burst]
        del chat[:burst]
    return result


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 20) | st.integers(1, 330), min_size=2, max_size=6), st.integers())
def test_other_channels_change_nothing(shipped, lengths, seed):
    chats = [channel(length, number) for number, length in enumerate(lengths)]
    together = mixed(chats, random.Random(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batching, "BATCH", 64)
        alone = {(m.channel, m.id): m for chat in chats for m in shipped.link(chat)}
        patch.setattr(batching, "_SLOTS_IN_MEMORY", 40)
        patch.setattr("unbraid.threader.channel._ROWS_IN_MEMORY", 100)
        assert list(shipped.link(together)) == [alone[m.channel, m.id] for m in together]


def test_look_ahead_reaches_across_any_amount_of_other_chat(threader):
    quiet, busy = channel(40, 0), channel(2_600, 1)
    linked = list(threader.link(quiet[:20] + busy + quiet[20:]))
    assert linked[:20] + linked[-20:] == list(threader.link(quiet))


def test_what_waits_for_a_quiet_channel_is_not_held_in_memory(threader, monkeypatch):
    monkeypatch.setattr(batching, "_SLOTS_IN_MEMORY", 100)
    held = []

    def chat():
        yield Message("ana", "hi", channel="quiet")
        yield from (Message("bo", f"line {n}", channel="busy") for n in range(3_000))
        gc.collect()
        held.append(sum(type(each) is batching.Slot for each in gc.get_objects()))

    assert [m.text for m in threader.link(chat())][1:] == [f"line {n}" for n in range(3_000)]
    assert held[0] < 1_800


def test_meta_that_cannot_go_to_disk_is_kept(threader, monkeypatch):
    monkeypatch.setattr(batching, "_SLOTS_IN_MEMORY", 5)
    lock = threading.Lock()
    chat = [replace(message, meta={"lock": lock}) for message in channel(30, 0)]
    assert [message.meta["lock"] for message in threader.link(chat)] == [lock] * 30


def test_a_given_reply_into_another_topic_joins_its_thread(shipped):
    topics = itertools.cycle([{"topic": "a"}, {"topic": "b"}, {"topic": "b"}])
    chat = [Message("ana", "hi", id=n, meta=next(topics)) for n in range(4)]
    chat[2:] = [replace(chat[2], reply_to="1"), replace(chat[3], reply_to="2")]
    assert [message.thread for message in shipped.link(chat)] == ["0", "1", "1", "1"]
