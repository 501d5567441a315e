"""Context, retries, edits, deletes, failures and durable state."""

import asyncio
import os
import random
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from chats import braided, links

from unbraid import InputError, Message, OutputError, Threader
from unbraid.chat.identity import without_links
from unbraid.live import files, is_for, session
from unbraid.live.entries import Entry

STORED = Path(__file__).parents[1] / "contract" / "format-1"
CHAT = [without_links(message) for message in braided(60)]


@pytest.fixture(autouse=True)
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(session, "SNAPSHOT_EVERY", 16)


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
    old, new = "thanks all, good night now.", "why is the printer offline?"

    def confidence(text, edit=None):
        live = fast.live()
        live.push(Message("ana", text, id=0))
        if edit:
            live.edit(Message("ana", edit, id=0))
        return live.push(Message("bo", "the printer has no paper")).confidence

    assert confidence(old, edit=new) == pytest.approx(confidence(new), abs=0.01)
    assert confidence(old) != pytest.approx(confidence(new), abs=0.05)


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


@pytest.mark.parametrize("model", ["fast", "accurate", None])
def test_state_of_an_earlier_default_model_opens_whole(tmp_path, model):
    state = shutil.copy(STORED.with_name("format-2") / "accurate.state", tmp_path)
    with Threader.from_pretrained(model).live(state=state, durable=True) as live:
        assert (
            texts(live.context(0))
            == "why is my printer offline? ana: is the cable in? bo: yes, it is"
        )
        assert texts(live.context("z", channel="idle")) == "is anyone in here?"
        assert live.push(Message("cy", "dee: it needs memory", id=5)).reply_to == "4"
        reply = live.push(Message("dee", "cy: how much memory does zfs need?", time=190))
        assert (reply.id, reply.thread, reply.addressee) == ("6", "4", "cy")
        assert b"hushed" not in on_disk(tmp_path)


def test_format_1_state_becomes_durable(tmp_path):
    threader = Threader.from_pretrained(STORED / "linker")
    state, message = shutil.copy(STORED / "live.state", tmp_path), Message("zed", "hello")
    expected = threader.live(state=state).push(message)
    with threader.live(state=state, durable=True) as live:
        assert live.push(message) == expected
    assert threader.live(state=state).context(expected.id)[-1] == expected


def test_an_id_means_the_messages_that_were_pushed_with_it(fast):
    live = fast.live(infer=False)
    live.push(Message("ana", "first"))
    live.push(Message("bo", "second"))
    assert live.push(Message("cy", "third", id=1)).id == "1~2"
    assert live.push(Message("ana", "reply", reply_to=1)).reply_to == "1~2"
    assert [live.delete(1), live.delete(1)] == [True, False]
    assert [texts(live.context(id)) for id in ("1~1", "1~2")] == ["second", ""]
    for text in ("older", "newer"):
        live.push(Message("bo", text, id=7))
    assert live.delete(7)
    assert live.context(7) == live.context("7~2") == []


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_no_copy_of_a_moved_row_outlives_its_delete(tmp_path):
    """Rows that grow and shrink make SQLite move their neighbours."""
    rng, store, versions = random.Random(0), files.open_in_place(tmp_path / "state"), {}
    with store.transaction(erasing=True):
        for version in range(6_000):
            serial = max(version // 2 - version % 2 * rng.randrange(100), 0)
            versions[serial] = version
            text = f"secret{version}x" + "p" * rng.choice([0, 20, 50, 100, 300, 900])
            store.put(Entry(serial, "room", None, Message("ana", text)))
    found = set(map(int, re.findall(rb"secret(\d+)x", on_disk(tmp_path))))
    assert len(versions) / 2 < len(found)
    assert found <= set(versions.values())


@pytest.mark.parametrize("room", [0, 3_000, 400_000])
def test_on_a_full_disk_a_delete_is_done_or_can_be_tried_again(fast, tmp_path, room):
    resource = pytest.importorskip("resource")
    live = fast.live(state=tmp_path / "state", durable=True)
    for number in range(12):
        live.push(Message("ana", f"secret{number}x", id=number))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    size = (tmp_path / "state").stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + room, limits[1]))
    try:
        done = live.delete(3)
    except OutputError:
        done = False
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert done == (room > 3_000)
    assert done or live.delete(3)
    assert [b"secret%dx" % n in on_disk(tmp_path) for n in (3, 4)] == [False, True]
    assert live.push(Message("bo", "ana: hello")).addressee == "ana"


@pytest.mark.parametrize("name", ["format-1/live.state", "format-2/accurate.state"])
def test_deleting_what_an_earlier_format_did_not_keep_erases_its_words(fast, tmp_path, name):
    state = Path(shutil.copy(STORED.parent / name, tmp_path))
    if name.startswith("format-2"):
        with closing(sqlite3.connect(state)) as old, old:
            old.execute("DELETE FROM messages")
    with fast.live(state=state, durable=True) as live:
        assert re.search(rb'"word_counts": \{"', on_disk(tmp_path))
        assert not live.delete(0)
        assert not re.search(rb'"word_counts": \{"', on_disk(tmp_path))


@pytest.mark.skipif(os.name != "posix", reason="permissions are those of POSIX")
@pytest.mark.parametrize("earlier", ["empty", "format-1", "format-2", "today"])
def test_state_is_for_its_owner_alone(fast, tmp_path, earlier):
    state, copy = tmp_path / "state", tmp_path / "copy"
    if earlier == "today":
        fast.live().save(state)
    elif earlier != "empty":
        shutil.copy(STORED.with_name(earlier) / "live.state", state)
    for path in (state, copy):
        path.touch()
        path.chmod(0o644)
    with fast.live(state=state, durable=True) as live:
        live.push(Message("ana", "hello"))
        live.save(copy)
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_state_that_cannot_be_written_or_is_in_use_is_refused_at_the_start(fast, tmp_path):
    with fast.live(state=tmp_path / "state", durable=True):
        with pytest.raises(InputError, match="in use"):
            fast.live(state=tmp_path / "state", durable=True)
        for path in (tmp_path, tmp_path / "state" / "below"):
            with pytest.raises(OutputError, match="cannot write"):
                fast.live(state=path, durable=True)
