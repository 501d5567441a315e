"""What the platform's own threads mean: posts, rooms and roots, in every way of linking."""

from dataclasses import replace

import pytest
from chats import braided, links, save

import unbraid
from unbraid import Message
from unbraid.chat.identity import without_links
from unbraid.metrics import one_to_one
from unbraid.threader.given import CHATTER_SIZE, ROOM_SIZE


def as_post(messages):
    return [replace(m, thread="1234", meta={"topic": "Help"}) for m in messages]


def busy(length):
    return [without_links(message) for message in braided(length)]


def slack(*lines):
    """Each line is a speaker, a text and a thread. Ids count from 100."""
    return [
        Message(speaker, text, id=100 + n, time=1_773_133_200 + 20 * n, thread=thread)
        for n, (speaker, text, thread) in enumerate(lines)
    ]


QUESTION = "ana", "how do I rotate an API key?"
ANSWER = "bo", "ana: use the settings page to rotate the key"
THANKS = "ana", "thanks, that worked"


def pushed(threader, messages):
    return list(map(threader.live().push, messages))


@pytest.fixture(params=["batch", "live"])
def link(request, fast):
    return lambda chat: list(fast.link(chat)) if request.param == "batch" else pushed(fast, chat)


def test_a_question_and_its_80_answers_stay_one_thread(link):
    answers = [(f"user{n}", f"hi, has anyone tried {n} screws?", None) for n in range(80)]
    linked = link(as_post(slack((*QUESTION, None), *answers)))
    assert {(m.thread, m.thread_source, m.thread_confidence) for m in linked} == {
        ("100", "given", 1)
    }
    assert all(m.reply_to and m.confidence < 1 for m in linked[1:])


def test_a_room_is_untangled_as_a_channel_is(fast):
    chat = busy(500)
    chat[-1] = replace(chat[-1], reply_to="m3")
    room, channel = list(fast.link(as_post(chat))), list(fast.link(chat))
    assert {m.thread for m in room[:CHATTER_SIZE]} == {"m0"}
    later = slice(3 * CHATTER_SIZE, -1)
    assert len({m.thread for m in room[later]}) > 10
    assert one_to_one([m.thread for m in room[later]], [m.thread for m in channel[later]]) > 90
    assert {m.thread_source for m in room[later]} == {"inferred"}
    assert {m.meta["topic"] for m in room} == {"Help"}
    assert (room[-1].reply_to, room[-1].confidence, room[-1].thread) == ("m3", 1, "m0")


@pytest.mark.parametrize(
    ("n_people", "repeats", "whole"),
    [(8, 1, CHATTER_SIZE), (8, 9, ROOM_SIZE), (3, 1, ROOM_SIZE), (120, 1, ROOM_SIZE)],
    ids=["chatter", "long lines", "few people", "nobody comes back"],
)
def test_only_chatter_is_a_room_early(fast, n_people, repeats, whole):
    lines = [(f"user{n % n_people}", f"who has {n} screws? " * repeats, None) for n in range(120)]
    sources = [m.thread_source for m in fast.link(as_post(slack(*lines)))]
    assert sources == ["given"] * whole + ["inferred"] * (120 - whole)


@pytest.mark.parametrize("options", [{"infer": False}, {"single_thread": True}])
def test_a_room_can_be_kept_whole(fast, options):
    linked = fast.link(as_post(busy(200)), **options)
    assert {(m.thread, m.thread_source) for m in linked} == {("m0", "given")}


def test_a_long_thread_that_is_no_topic_stays_whole(fast):
    linked = fast.link(replace(m, thread="m0") for m in busy(200))
    assert {m.thread for m in linked} == {"m0"}


def test_a_post_that_grows_keeps_its_links(fast, tmp_path):
    post, notes = as_post(busy(320)), tmp_path / "notes"
    whole = links(fast.link(post))
    for size in (CHATTER_SIZE - 5, 250, 320):
        assert links(fast.link(post[:size], reuse=notes)) == whole[:size]


def test_a_room_is_the_same_live_and_after_a_restart(fast, tmp_path):
    post, live = as_post(busy(CHATTER_SIZE + 40)), fast.live()
    linked = list(map(live.push, post[:20]))
    live.save(tmp_path / "state")
    linked += map(fast.live(state=tmp_path / "state").push, post[20:])
    assert links(linked) == links(fast.link(post))


def test_rooms_and_roots_are_the_same_with_workers(fast, worker_steps):
    chat = as_post(busy(300)) + slack((*QUESTION, None), (*ANSWER, 101), (*THANKS, 101))
    assert list(fast.link(chat, jobs=2)) == list(fast.link(chat))
    assert "draft" in worker_steps


@pytest.mark.parametrize("on_the_root", [101, None])
def test_a_root_that_answers_takes_its_thread_into_its_parents(link, on_the_root):
    linked = link(slack((*QUESTION, None), (*ANSWER, on_the_root), (*THANKS, 101)))
    assert [m.reply_to for m in linked] == [None, "100", "101"]
    assert {(m.thread, m.reply_source, m.thread_source) for m in linked} == {
        ("100", "inferred", "inferred")
    }
    assert all(m.confidence < 1 and m.thread_confidence < 1 for m in linked)
    assert linked[2].meta == {"given_thread": "101"}


@pytest.mark.parametrize("on_the_root", [102, None])
def test_a_root_with_a_given_parent_makes_no_guessed_thread_certain(fast, link, on_the_root):
    chat = slack((*QUESTION, None), (*ANSWER, None), (*THANKS, on_the_root), ("cy", "same", 102))
    chat[2] = replace(chat[2], reply_to=101)
    linked = link(chat)
    assert {(m.thread, m.thread_source) for m in linked} == {("100", "inferred")}
    assert [m.thread for m in fast.link(linked, infer=False)] == ["100", "101", "101", "101"]


def test_a_root_that_answers_another_given_thread_keeps_its_own(link):
    linked = link(slack((*QUESTION, 100), (*ANSWER, 101), (*THANKS, 101), ("cy", "same", 100)))
    assert [m.reply_to for m in linked] == [None, "100", "101", "100"]
    assert [m.thread for m in linked] == ["100", "101", "101", "100"]
    assert {m.thread_source for m in linked} == {"given"}


@pytest.mark.parametrize("label", ["keys", "42"])
def test_a_thread_whose_first_message_is_not_its_root_joins_none(link, label):
    linked = link(slack((*QUESTION, None), (*ANSWER, label), (*THANKS, label)))
    assert [(m.reply_to, m.thread) for m in linked[1:]] == [(None, "101"), ("101", "101")]
    assert linked[1].meta == {"thread_label": label}


@pytest.mark.parametrize("options", [{"infer": False}, {"min_confidence": 1}])
def test_a_root_can_be_left_alone(fast, options):
    chat = slack((*QUESTION, None), (*ANSWER, 101), (*THANKS, 101))
    assert [m.thread for m in fast.link(chat, **options)] == ["100", "101", "101"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_joined_thread_reads_back_as_the_platform_gave_it(fast, tmp_path, name):
    linked = list(fast.link(slack((*QUESTION, None), (*ANSWER, 101), (*THANKS, 101))))
    unbraid.write(linked, tmp_path / name)
    again = list(unbraid.read(tmp_path / name))
    assert [(m.thread, m.meta) for m in again] == [(None, {}), ("101", {}), ("101", {})]
    assert list(fast.link(linked)) == linked


def test_a_thread_named_by_a_messages_id_holds_that_message(link):
    lunch = "cy", "anyone for lunch today?", None
    linked = link(slack((*QUESTION, None), lunch, (*ANSWER, 100), (*THANKS, 100)))
    assert [linked[n].thread for n in (0, 2, 3)] == ["100"] * 3
    assert linked[2].reply_to == "100"


def test_a_tables_root_is_in_its_thread_before_the_model_links_it(fast, tmp_path):
    chat = slack((*QUESTION, None), (*ANSWER, None), ("cy", "same", 100), (*THANKS, 101))
    linked = fast.link(unbraid.read(save(chat, tmp_path / "chat.jsonl")))
    assert [m.thread for m in linked] == ["100", "101", "100", "101"]


def test_a_root_that_arrives_after_its_replies_is_in_their_thread(fast):
    root, *replies = slack((*QUESTION, None), (*ANSWER, 100), (*THANKS, 100))
    assert len({m.thread for m in pushed(fast, [*replies, root])}) == 1
