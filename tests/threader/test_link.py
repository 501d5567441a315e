import itertools
from dataclasses import replace

import pytest
from chats import braided, links
from hypothesis import given, settings
from hypothesis import strategies as st

from unbraid import Message
from unbraid.chat.identity import without_links
from unbraid.threader import batching


def plain(length, **options):
    return [without_links(message) for message in braided(length, **options)]


def confidences(messages):
    return pytest.approx([message.confidence for message in messages], abs=2e-4)


def test_results_do_not_depend_on_how_the_stream_is_cut(threader, monkeypatch):
    whole = list(threader.link(plain(400)))
    monkeypatch.setattr(batching, "BATCH", 23)
    pieces = list(threader.link(plain(400)))
    assert links(pieces) == links(whole)
    assert [message.confidence for message in pieces] == confidences(whole)


@pytest.mark.parametrize("lookahead", [0, 3, 16])
def test_a_longer_export_changes_nothing_before_the_look_ahead(threader, lookahead):
    chat = plain(330)
    chat[295] = replace(chat[295], kind="system")
    short, long = (list(threader.link(part, lookahead=lookahead)) for part in (chat[:300], chat))
    settled = 300 - lookahead
    assert links(short[:settled]) == links(long[:settled])
    assert [message.confidence for message in short[:settled]] == confidences(long[:settled])
    assert (short[settled:] != long[settled:300]) == (lookahead > 0)


def test_channels_are_independent_even_when_set_aside_on_disk(threader, monkeypatch):
    chats = [plain(60, seed=seed, channel=f"c{seed}") for seed in range(40)]
    alone = [list(threader.link(chat, lookahead=0)) for chat in chats]
    monkeypatch.setattr("unbraid.threader.channel._ROWS_IN_MEMORY", 50)
    mixed = threader.link(itertools.chain(*zip(*chats, strict=True)), lookahead=0)
    assert links(mixed) == links(itertools.chain(*zip(*alone, strict=True)))


def test_with_no_look_ahead_a_quiet_channel_does_not_hold_up_an_endless_stream(threader):
    pulled = itertools.count()
    endless = (Message("bo", f"line {next(pulled)}", channel="busy") for _ in itertools.count())
    chat = itertools.chain([Message("ana", "hi", channel="quiet")], endless)
    linked = threader.link(chat, lookahead=0)
    assert [message.channel for message in itertools.islice(linked, 2)] == ["quiet", "busy"]
    assert next(pulled) <= 3 * batching.BATCH


def test_a_given_reply_is_kept_however_far_back(threader):
    chat = plain(400)
    chat[-1] = replace(chat[-1], text="late answer", speaker_id="zed", reply_to="m3")
    linked = list(threader.link(chat))
    last = linked[-1]
    assert (last.reply_to, last.reply_source, last.confidence) == ("m3", "given", 1)
    assert (last.thread, last.addressee) == (linked[3].thread, linked[3].speaker)
    assert list(threader.link(chat, ignore_replies=True))[-1].reply_source == "inferred"


def test_a_given_thread_gets_its_parents_from_within(threader):
    chat = plain(400)
    for position in (5, 9, 12, 390):
        chat[position] = replace(chat[position], thread="t")
    linked = [m for m in threader.link(chat) if m.thread_source == "given"]
    assert [(m.thread, m.reply_source) for m in linked] == [("m5", "inferred")] * 4
    assert [linked[n].reply_to for n in (0, 1, 3)] == [None, "m5", "m12"]
    assert linked[2].reply_to in ("m5", "m9")


def test_system_lines_stand_alone(threader):
    chat = [replace(m, kind="system") if n % 3 else m for n, m in enumerate(plain(60))]
    linked = list(threader.link(chat, single_thread=True))
    system = {m.id for m in linked if m.kind == "system"}
    assert all((m.reply_to, m.thread) == (None, m.id) for m in linked if m.id in system)
    assert {m.thread for m in linked if m.id not in system} == {"m0"}


def test_the_addressee_is_the_one_named_or_else_the_one_answered(threader):
    chat = [
        Message("Ana", "anyone?", speaker_id="u1"),
        Message("Bo", "yes", speaker_id="u2", reply_to="0"),
        Message("Bo", "go on", speaker_id="u2", reply_to="1"),
        Message("Cy", "@Bo you again", speaker_id="u3", reply_to="0"),
    ]
    found = [(m.addressee, m.addressee_id) for m in threader.link(chat)]
    assert found == [(None, None), ("Ana", "u1"), ("Ana", "u1"), ("Bo", "u2")]


def test_the_input_is_left_alone(threader):
    chat = [Message("ana", "hi"), Message("bo", "ana: hello")]
    list(threader.link(chat))
    assert chat == [Message("ana", "hi"), Message("bo", "ana: hello")]
    assert list(threader.link([])) == []


any_message = st.builds(
    Message,
    st.sampled_from(["ana", "bo", "", "田 中", "@"]),
    st.text(st.characters(), max_size=20) | st.sampled_from(["ana: hi", "@田 中 hi", "\ud800"]),
    channel=st.sampled_from([None, "a"]),
    id=st.none() | st.sampled_from("0123"),
    time=st.none() | st.times() | st.datetimes(),
    kind=st.sampled_from(["message", "message", "system"]),
    reply_to=st.none() | st.sampled_from("0125"),
    reply_source=st.sampled_from([None, None, "given", "inferred"]),
    thread=st.none() | st.sampled_from("xy"),
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(any_message, max_size=14), st.booleans())
def test_any_chat_becomes_a_forest_that_keeps_what_is_given(threader, chat, single):
    linked = list(threader.link(chat, single_thread=single))
    assert [m.text for m in linked] == [m.text for m in chat]
    seen, threads = {}, {}
    for before, after in zip(chat, linked, strict=True):
        parent = seen[after.channel, after.reply_to] if after.reply_to else None
        assert seen.setdefault((after.channel, after.id), after) is after
        assert seen[after.channel, after.thread].thread == after.thread
        assert 0 < after.confidence <= 1
        assert sum(after.addressees.values()) <= 1 + 1e-6
        if before.reply_source == "given" and "unresolved_reply_to" not in after.meta:
            assert (after.reply_to, after.confidence) == (before.reply_to, 1)
        elif parent:
            assert parent.thread == after.thread
        if before.thread:
            assert threads.setdefault((after.channel, before.thread), after.thread) == after.thread
    assert len({(channel, thread) for (channel, _), thread in threads.items()}) == len(threads)
