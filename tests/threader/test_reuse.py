import datetime as dt
import itertools
import json
import random
import threading
from dataclasses import replace

import pytest
from chats import braided, save
from typer.testing import CliRunner

from unbraid import InputError, Message, Threader
from unbraid.cli import app
from unbraid.models.runner import OnnxModel


def chat(length, channel="room"):
    """A few given replies, some far back, a given thread, and system lines."""
    return [
        replace(
            message,
            reply_to="m4" if n % 50 == 49 else None,
            reply_source=None,
            thread="t" if n % 70 == 20 else None,
            kind="system" if n % 11 == 0 else "message",
        )
        for n, message in enumerate(braided(length, seed=len(channel), channel=channel))
    ]


@pytest.fixture(params=["one pass", "two passes"])
def model(request):
    return fast() if request.param == "one pass" else request.getfixturevalue("two_passes")


def fast():
    return Threader.from_pretrained("fast")


def assert_alike(reused, fresh):
    """A resumed channel is cut into other blocks, so attention may round a last digit otherwise."""
    for found, expected in zip(reused, fresh, strict=True):
        rounded = {
            name: pytest.approx(getattr(expected, name), abs=2e-4)
            for name in ("confidence", "thread_confidence", "addressees")
        }
        assert found == replace(expected, **rounded)


@pytest.fixture
def again(tmp_path, monkeypatch):
    """Link with reuse, compare with a fresh run, and return how many texts the model was given."""
    encode, embedded = OnnxModel.encode, []
    monkeypatch.setattr(OnnxModel, "encode", lambda *a: embedded.extend(a[1]) or encode(*a))

    def again(threader, messages, **options):
        fresh = list(threader.link(messages, **options))
        embedded.clear()
        reused = list(threader.link(messages, reuse=tmp_path / "notes", **options))
        assert_alike(reused, fresh)
        return len(embedded)

    return again


def spoken(messages):
    return sum(message.kind == "message" for message in messages)


def test_only_new_messages_reach_the_model(model, again):
    whole = chat(560)
    for before, now in itertools.pairwise([0, 300, 300, 302, 304, 560]):
        assert again(model, whole[:now]) == spoken(whole[before:now])


def test_each_channel_is_judged_alone(model, again):
    grows, stays, short, changes = (chat(260, name) for name in ("a", "bb", "ccc", "dddd"))
    again(model, grows[:220] + stays + short[:9] + changes)
    changes[5] = replace(changes[5], text="edited")
    new = grows[220:] + short[:12] + changes
    assert again(model, grows + stays + short[:12] + changes) == spoken(new)


def test_a_channel_that_had_gone_quiet_resumes(two_passes, again):
    room, other = chat(240), chat(300, "other")
    start = room[:210] + other[:30] + room[210:220] + other[30:]
    again(two_passes, start)
    assert again(two_passes, start + room[220:]) == spoken(room[220:])
    assert again(two_passes, room + other) == 0


def test_a_deletion_leaves_the_channel_beside_it_alone(model, again):
    left, right = chat(40, "left"), chat(39, "right")
    both = [m for pair in itertools.zip_longest(left, right) for m in pair if m]
    again(model, both)
    both.remove(left.pop(10))
    assert again(model, both) == spoken(left)


def test_a_reply_into_a_topic_that_changed_gets_its_new_thread(model, again):
    def said(id, topic, **given):
        return Message(f"speaker {id}", "hello", id=id, meta={"topic": topic}, **given)

    first, last = said("a1", "a"), said("b1", "b", reply_to="a2")
    again(model, [first, said("a2", "a", reply_to="a1"), last])
    edited = [first, said("a2", "a", reply_source="given"), last]
    assert again(model, edited) == 2
    assert [message.thread for message in model.link(edited)] == ["a1", "a2", "a2"]


def test_a_meta_that_cannot_be_pickled_is_kept(again):
    lock = threading.Lock()
    assert again(fast(), [replace(m, meta={"lock": lock}) for m in chat(600)]) == spoken(chat(600))


def test_a_first_whole_output_serves_the_daily_changes(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("unbraid.threader.parallel.tune_process", lambda: None)
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "unbraid")
    daily = ["changes.jsonl", "--changed-since", "threads.jsonl"]
    for messages, output in (chat(30), ["threads.jsonl"]), (chat(30) + chat(5, "new"), daily):
        source = save(messages, tmp_path / "chat.jsonl")
        arguments = ["threads", str(source), "--model", "fast", "--by-thread", "--reuse", "-o"]
        assert CliRunner().invoke(app, [*arguments, *output]).exit_code == 0
    assert "reused the links of 30 of 35 messages" in caplog.text
    changes = (tmp_path / "changes.jsonl").read_text().splitlines()
    assert {json.loads(line)["channel"] for line in changes} == {"new"}


def history(rng):
    """Yield an export four times, as it grows, changes and loses messages."""
    export, source = [], enumerate(braided(900, seed=rng.random()))
    for n_new in (650, 100, 3, 60):
        for number, message in itertools.islice(source, n_new):
            channel, topic = rng.choices([("a", None), ("b", "x"), ("b", "y")], [4, 4, 1])[0]
            earlier = [each.id for each in export if each.channel == channel]
            fields = {
                "channel": channel,
                "meta": {"topic": topic} if topic else {},
                "kind": "system" if number % 13 == 0 else "message",
                "reply_to": rng.choice(earlier) if earlier and rng.random() < 0.15 else None,
                "reply_source": None,
                "thread": rng.choice("tuv") if rng.random() < 0.05 else None,
            }
            export.append(replace(message, **fields))
        yield list(export)
        # Mostly in the small topic, so that the large ones resume, with links into what changed.
        small = [n for n, each in enumerate(export) if each.meta.get("topic") == "y"]
        edited = rng.choice(small)
        export[edited] = replace(export[edited], text="edited", reply_to=None, reply_source=None)
        del export[rng.choice(small if rng.random() < 0.7 else range(len(export)))]


@pytest.mark.parametrize("seed", range(3))
def test_reuse_jobs_and_a_fresh_run_agree(model, seed, tmp_path, worker_steps):
    options = [{}, {"lookahead": 3, "max_gap": 200}, {"min_confidence": 0.6}][seed]
    for day, export in enumerate(history(random.Random(seed))):
        fresh = list(model.link(export, vectors=True, **options))
        jobs = 2 if day == 1 + seed else 1
        reused = list(model.link(export, vectors=True, reuse=tmp_path / "n", jobs=jobs, **options))
        assert_alike(reused, fresh)
        for found, expected in zip(reused, fresh, strict=True):
            assert (found.embedding is None) == (found.kind == "system")
            assert not found.embedding or (found.embedding[1] == expected.embedding[1]).all()
    assert list(model.link(export, jobs=2, **options)) == fresh
    assert worker_steps


@pytest.mark.parametrize(
    "change",
    [
        {"speaker": "zed"},
        {"speaker_id": "zed"},
        {"id": "other"},
        {"time": dt.datetime(2026, 1, 2)},
        {"kind": "system"},
        {"reply_to": "m1"},
        {"reply_source": "given"},
        {"thread": "t"},
        {"meta": {"action": True}},
        {"meta": {"new_nick": "zed"}},
    ],
    ids=str,
)
def test_a_changed_message_is_noticed(again, change):
    messages = chat(12)
    again(fast(), messages)
    messages[5] = replace(messages[5], **change)
    assert again(fast(), messages) == spoken(messages)


def test_a_shorter_chat_and_new_metadata(again):
    messages = chat(220)
    again(fast(), messages)
    assert again(fast(), [replace(m, meta={"likes": 1}) for m in messages]) == 0
    assert again(fast(), messages[:210]) == spoken(messages[:210])
    assert again(fast(), []) == 0


@pytest.mark.parametrize("option", ["lookahead", "single_thread", "ignore_replies", "model"])
def test_other_settings_are_noticed(two_passes, again, option):
    messages = chat(60)
    again(two_passes, messages)
    other = (
        again(fast(), messages) if option == "model" else again(two_passes, messages, **{option: 1})
    )
    assert other == spoken(messages)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:99], lambda b: b"", lambda b: b.replace(b"m4", b"m5")]
)
def test_damaged_notes_are_not_believed(again, tmp_path, caplog, damage):
    again(fast(), chat(60))
    (notes := tmp_path / "notes").write_bytes(damage(notes.read_bytes()))
    assert again(fast(), chat(60)) == spoken(chat(60))
    assert "is damaged" in caplog.text


def test_notes_forget_a_channel_that_has_gone(again, tmp_path):
    again(fast(), [Message("ana", "hi"), *chat(220, "private")])
    assert b"private" in (tmp_path / "notes").read_bytes()
    again(fast(), [Message("ana", "hi")])
    assert b"private" not in (tmp_path / "notes").read_bytes()


def test_a_failed_run_leaves_the_notes(again, tmp_path):
    def broken():
        yield from chat(30)
        raise InputError("cut short")

    again(fast(), chat(20))
    with pytest.raises(InputError):
        list(fast().link(broken(), reuse=tmp_path / "notes"))
    assert again(fast(), chat(20)) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
