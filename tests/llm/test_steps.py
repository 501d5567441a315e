"""What becomes of the answers."""

from dataclasses import replace

import pytest
from chats import braided
from llm_server import answering

from unbraid import Message, Threader
from unbraid.llm import label, reread


@pytest.fixture(scope="module")
def fast():
    return Threader.from_pretrained("fast")


def chain(speakers, confidence=0.3, **changes):
    """What a local model might yield: one thread, in which each message answers the one before."""
    messages = []
    for n, speaker in enumerate(speakers):
        message = Message(speaker, f"line {n}", channel="room", id=n, time=1e9 + 60 * n)
        message.reply_to, message.reply_source = str(n - 1) if n else None, "inferred"
        message.thread, message.thread_source = "0", "inferred"
        message.confidence = message.thread_confidence = confidence
        messages.append(replace(message, **changes))
    return messages


def mixed():
    """Two interleaved channels, with topics, system lines, and some given replies and threads."""
    chats = [braided(130, seed=n, channel=name) for n, name in enumerate("ab")]
    for n, message in enumerate(m for pair in zip(*chats, strict=True) for m in pair):
        if n % 7 or message.reply_to is None:
            message = replace(message, reply_to=None, reply_source=None)
        if n % 22 == 0:
            message = replace(message, thread=f"t{n // 60}", thread_source="given")
        if n % 31 == 5:
            message = replace(message, kind="system")
        if message.channel == "b" and not message.reply_to:
            message = replace(message, meta={"topic": f"topic {n % 3}"})
        yield message


def test_linking_again_forgets_who_chose_the_old_links(fast):
    again = fast.link(chain("ab", meta={"linked_by": "llm", "kept": 1}))
    assert [message.meta for message in again] == [{"kept": 1}] * 2


def test_with_nothing_read_nothing_changes(server, model, fast):
    local = list(fast.link(mixed()))
    assert list(reread(local, model, share=0)) == local
    assert not server.chats


def test_meta_that_cannot_be_pickled_is_passed_through(server, model):
    server.reply, client = answering(lambda n: n - 2), (each for each in ())
    linked = list(reread(chain("abcd", meta={"client": client}), model, share=1))
    assert len(server.chats) == 1
    assert [message.meta["client"] for message in linked] == [client] * 4


def room(length):
    """A busy channel that the platform gives as one forum post."""
    post = {"reply_to": None, "reply_source": None, "thread": "post", "meta": {"topic": "Help"}}
    return [replace(message, **post) for message in braided(length)]


@pytest.mark.parametrize("single_thread", [False, True])
def test_a_room_keeps_its_threads_and_its_vectors(model, fast, single_thread):
    local = list(fast.link(room(120), single_thread=single_thread, vectors=True))
    again = list(reread(local, model, share=0, single_thread=single_thread))
    assert again == local
    assert all(message.embedding for message in again)


@pytest.mark.parametrize("single_thread", [False, True])
def test_a_room_is_labelled_as_a_channel_is(server, model, single_thread):
    server.reply = answering(lambda n: None)
    labelled = list(label(room(120), model, single_thread=single_thread))
    sources = {message.reply_source for message in labelled[100:]}
    assert sources == {None if single_thread else "given"}


@pytest.mark.parametrize("lag", [1, 2, 999])
def test_what_is_given_stays_and_threads_follow_the_parents(server, model, fast, lag):
    server.reply = answering(lambda n: n - lag)
    local = [
        m if m.reply_source == "given" else replace(m, confidence=0.01, thread_confidence=0.01)
        for m in fast.link(mixed())
    ]
    linked, seen, given = list(reread(local, model, share=1)), {}, {}
    assert [m.reply_to for m in linked] != [m.reply_to for m in local]
    for before, after, original in zip(local, linked, mixed(), strict=True):
        assert (after.channel, after.id, after.text) == (before.channel, before.id, before.text)
        parent = seen.get((after.channel, after.reply_to))
        if original.reply_to or original.kind == "system":
            assert (after.reply_to, after.meta) == (before.reply_to, before.meta)
        if original.thread:
            assert given.setdefault((after.channel, original.thread), after.thread) == after.thread
        else:
            assert after.thread == (parent.thread if parent else after.id)
        if parent and "linked_by" in after.meta:
            assert parent.meta.get("topic") == after.meta.get("topic") and parent.kind != "system"
            assert not original.thread or parent.thread == after.thread
        seen[after.channel, after.id] = after
    assert len({(channel, thread) for (channel, _), thread in given.items()}) == len(given)


def test_the_most_doubtful_stretch_is_read_and_later_threads_follow(server, model):
    local = chain("ab" * 25, 0.7) + chain("ab" * 50)[50:] + chain("ab" * 75, 0.6)[100:]
    server.reply = answering(lambda n: None if n == 40 else n - 1)
    linked = list(reread(local, model, share=0.3))
    assert [m.id for m in linked if m.meta.get("linked_by") == "llm"] == [
        m.id for m in local[50:100]
    ]
    assert [m.thread for m in linked] == ["0"] * 60 + ["60"] * 90
    assert {m.reply_source for m in linked} == {"inferred"}
    assert all(0.3 < m.confidence <= m.thread_confidence < 1 for m in linked[50:100])


def test_addressees_follow_a_changed_parent_into_what_was_not_read(server, model):
    to_b = {"addressee": "b", "addressee_id": "b", "addressees": {"b": 0.9}}
    local = chain("ab" * 23 + "cb" + "aa", 0.5, **to_b)
    local += chain("a" * 52, 0.99, **to_b)[50:]
    local[20].text = "b: as I said"
    server.reply = answering(lambda n: {48: 46, 20: 10}.get(n, n - 1))
    linked = list(reread(local, model, share=0.5))
    assert linked[48].addressee == "c"
    assert [list(m.addressees) for m in linked[48:]] == [["c"]] * 4
    assert linked[20].addressees == {"b": 1.0}


def test_a_model_that_misses_sure_links_is_not_believed(server, model):
    local = chain("ab" * 20, 0.98) + chain("ab" * 25)[40:]
    server.reply = answering(lambda n: n - 3)
    linked = list(reread(local, model, share=1))
    assert [m.reply_to for m in linked] == [m.reply_to for m in local]

    server.reply = answering(lambda n: n - 1 if n < 40 else n - 3)
    model.name = "better"
    assert list(reread(local, model, share=1))[45].reply_to == "42"


def test_a_link_to_a_message_that_was_not_shown_is_not_taken_for_a_start(server, model):
    local = chain("ab" * 50)
    local[90].reply_to = "3"
    server.reply = answering(lambda _: None)
    assert [m.reply_to for m in reread(local, model, share=1)][89:92] == [None, "3", None]


@pytest.mark.parametrize(
    ("limit", "parent"),
    [({"single_thread": True}, None), ({"max_gap": "1h"}, 1), ({"min_confidence": 0.999}, 1)],
)
def test_an_answer_beyond_a_limit_is_not_taken(server, model, limit, parent):
    local = chain("abcdef")
    local[3:] = [replace(m, time=2e9) for m in local[3:]]
    server.reply = answering(lambda n: parent if n == 5 else n - 1)
    assert list(reread(local, model, share=1))[5].reply_to == (parent and str(parent))
    assert list(reread(local, model, share=1, **limit))[5].reply_to == "4"


def test_labels_fill_whole_stretches_and_leave_given_replies(server, model):
    chat = [
        m if n % 10 == 9 else replace(m, reply_to=None, reply_source=None)
        for n, m in enumerate(braided(500))
    ]
    server.reply = answering(lambda n: n - 1 if n % 5 else None)
    labelled = list(label(chat, model, count=130))
    new = [m for m in labelled if m.meta.get("linked_by") == "llm"]
    assert (len(server.chats), len(new)) == (3, 135)
    assert {m.reply_source for m in new} == {"given"}
    assert {m.reply_to is None for m in new} == {True, False}
    assert [m.reply_to for m in labelled[9::10]] == [m.reply_to for m in chat[9::10]]
    assert sum(m.reply_source is None for m in labelled) == 450 - 135
