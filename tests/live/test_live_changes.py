"""Context, retries, edits, deletes, failures and durable state."""

import asyncio
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from chats import braided, links

from unbraid import InputError, Message, OutputError, Threader
from unbraid.chat.identity import without_links
from unbraid.live import is_for
from unbraid.live import store as live_store
from unbraid.live import window as live_window

STORED = Path(__file__).parents[1] / "contract" / "format-1"
CHAT = [without_links(message) for message in braided(60)]


@pytest.fixture(autouse=True)
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(live_window, "_SNAPSHOT_EVERY", 16)


@pytest.fixture
def live(fast):
    """One thread, 0 to 3, and a message beside it."""
    live = fast.live(speakers={"U9": "helper"})
    live.push(Message("ana", "opening", id=0))
    live.push(Message("zed", "elsewhere", id="x", reply_source="given"))
    for number, text in enumerate(["first", "second", "third"], 1):
        live.push(Message("bo", text, id=number, reply_to=number - 1))
    return live


def texts(messages):
    return " ".join(message.text for message in messages)


def test_context_keeps_the_opening_and_the_message_and_then_the_latest(live):
    assert texts(live.context(3)) == "opening first second third"
    assert texts(live.context(3, max_chars=20)) == "opening second third"
    assert texts(live.context(1, max_chars=20)) == "opening first third"
    assert texts(live.context(3, max_chars=8)) == "open thir"
    assert live.context("nope") == live.context(3, channel="other") == []


def test_a_retry_gets_the_first_answer_and_another_text_a_new_id(live):
    first, other = (live.push(Message("cy", text, id=4)) for text in ("hello", "goodbye"))
    assert [live.push(Message("cy", text, id=4)) for text in ("hello", "goodbye")] == [first, other]
    assert (other.id, live.context("4~2")[-1], live.push(Message("cy", "")).id) == (
        "4~2",
        other,
        "7",
    )


def test_an_edit_keeps_the_links_and_is_judged_again(live):
    edited = live.edit(Message("bo", "@helper second?", id=2))
    assert (edited.reply_to, edited.is_for("U9"), edited.meta) == ("1", 1, {"edited": True})
    assert live.push(Message("bo", "second", id=2)).id == "2"
    assert texts(live.context(3)) == "opening first @helper second? third"
    assert live.edit(Message("bo", "what", id="nope")) is None


def test_a_deleted_message_stays_deleted_and_its_replies_keep_their_thread(live):
    assert [live.delete(1), live.delete(1), live.edit(Message("bo", "back", id=1))] == [1, 0, None]
    live.push(Message("bo", "first", id=1))
    live.push(Message("cy", "late", reply_to=1))
    assert texts(live.context(3)) == "opening second third late"


def test_an_edit_gives_the_model_the_new_text(fast):
    # The two are equally long, since an edit leaves the channel's habits, such as usual length.
    old, new = "who is coming out to lunch.", "why is the printer offline?"

    def confidence(text, edit=None):
        live = fast.live()
        live.push(Message("ana", text, id=0))
        if edit:
            live.edit(Message("ana", edit, id=0))
        return live.push(Message("bo", "the printer has no paper")).confidence

    assert confidence(old, edit=new) == pytest.approx(confidence(new), abs=0.01)
    assert confidence(old) != pytest.approx(confidence(new), abs=0.05)


def test_deleted_and_replaced_text_leaves_the_files(fast, tmp_path, monkeypatch):
    monkeypatch.setattr(live_store, "KEPT_IN_ALL", 50)
    rng, live = random.Random(0), fast.live(state=tmp_path / "state", durable=True)
    standing = []
    for number in range(150):
        text = f"<@U{number % 3}> secret{number}x {'padding ' * rng.choice([0, 9, 90, 900])}"
        meta = {"file": f"secret{number}x"} if number % 2 else {}
        live.push(Message(f"U{number % 4}", text, id=number, channel=number % 3, meta=meta))
        standing.append(number)
        if number > 20 and rng.random() < 0.3:
            gone = standing.pop(rng.randrange(len(standing)))
            if gone % 2:
                assert live.delete(gone, channel=gone % 3)
            else:
                assert live.edit(Message("", "oops", id=gone, channel=gone % 3))
            stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
            assert [f"secret{n}x".encode() in stored for n in (gone, standing[-1])] == [False, True]


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_failed_push_changes_nothing(fast, monkeypatch, error):
    def fail(*_):
        raise error

    live = fast.live(max_channels=1)
    linked = [live.push(message) for message in CHAT[:40]]
    with monkeypatch.context() as patch:
        patch.setattr(is_for, "judge", fail)
        for channel in ("room", "other"):
            with pytest.raises(error):
                live.push(replace(CHAT[40], channel=channel))
    with pytest.raises(InputError, match="meta"):
        live.push(replace(CHAT[40], meta=[1]))
    linked += [live.push(replace(message, meta=None)) for message in CHAT[40:]]
    assert links(linked) == links(map(fast.live().push, CHAT))


def test_tasks_and_threads_may_call_at_once(fast):
    live = fast.live()

    async def talk(channel):
        return [await asyncio.to_thread(live.push, replace(m, channel=channel)) for m in CHAT[:20]]

    async def together():
        return await asyncio.gather(*map(talk, "aabc"))

    alone = [message.reply_to for message in map(fast.live().push, CHAT[:20])]
    assert [[m.reply_to for m in linked] for linked in asyncio.run(together())] == [alone] * 4


def test_durable_state_goes_on_from_any_moment(tmp_path):
    threader, linked = Threader.from_pretrained(STORED / "linker"), []
    chat = [replace(m, thread="t") if n % 7 == 0 else m for n, m in enumerate(CHAT)]
    chat[21] = replace(chat[21], kind="system")
    for start in range(0, 60, 12):
        with threader.live(state=tmp_path / "state", durable=True, speakers=["audio"]) as live:
            linked += map(live.push, chat[start : start + 12])
    unbroken = list(map(threader.live(speakers=["audio"]).push, chat))
    assert links(linked) == links(unbroken)
    assert [m.is_for("bo") for m in linked] == pytest.approx(
        [m.is_for("bo") for m in unbroken], abs=1e-3
    )


def test_format_1_state_becomes_durable(tmp_path):
    threader = Threader.from_pretrained(STORED / "linker")
    state, message = shutil.copy(STORED / "live.state", tmp_path), Message("zed", "hello")
    expected = threader.live(state=state).push(message)
    with threader.live(state=state, durable=True) as live:
        assert live.push(message) == expected
    assert threader.live(state=state).context(expected.id)[-1] == expected


def test_state_that_cannot_be_written_or_is_in_use_is_refused_at_the_start(fast, tmp_path):
    with fast.live(state=tmp_path / "state", durable=True):
        with pytest.raises(InputError, match="in use"):
            fast.live(state=tmp_path / "state", durable=True)
        for path in (tmp_path, tmp_path / "state" / "below"):
            with pytest.raises(OutputError, match="cannot write"):
                fast.live(state=path, durable=True)
