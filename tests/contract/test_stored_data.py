"""Files from each format version must always open. Never remake one: add a folder for the next."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch

import unbraid
from unbraid import Message, Threader
from unbraid.models.config import FORMAT_VERSION
from unbraid.tasks import TaskModel
from unbraid.tasks.links import load_linker
from unbraid.threader.state import pack, unpack
from unbraid.training.checkpoint import reading_state

HERE = Path(__file__).parent


def each(*names):
    """Run the test on each version's copy. A later version holds only the kinds that changed."""
    found = [path for name in names for path in sorted(HERE.glob(f"format-*/{name}"))]
    cases = [pytest.param(p.parent, p.name, id=f"{p.parent.name}/{p.name}") for p in found]
    return pytest.mark.parametrize(("stored", "name"), cases)


def test_every_format_version_has_a_folder():
    assert all((HERE / f"format-{n}/linker").is_dir() for n in range(1, FORMAT_VERSION + 1))


def records(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def chat(stored):
    return [
        Message(r["speaker"], r["text"], time=r["time"]) for r in records(stored / "linker.jsonl")
    ]


@each("linker", "token-linker")
def test_a_linker_gives_the_links_that_it_gave(stored, name):
    linked, expected = (
        list(Threader.from_pretrained(stored / name).link(chat(stored))),
        records(stored / f"{name}.jsonl"),
    )
    assert [m.reply_to for m in linked] == [r["reply_to"] for r in expected]
    assert [m.confidence for m in linked] == pytest.approx(
        [r["confidence"] for r in expected], abs=2e-3
    )


@each("speaker", "token-speaker")
def test_a_task_model_gives_the_answers_that_it_gave(stored, name):
    found = TaskModel.from_pretrained(stored / name).predict(chat(stored))
    for record, expected in zip(found, records(stored / f"{name}.jsonl"), strict=True):
        assert record["probabilities"] == pytest.approx(expected["probabilities"], abs=2e-3)


@each("checkpoint.safetensors")
def test_a_checkpoint_holds_the_linkers_weights(stored, name):
    with reading_state(stored / name) as (groups, notes):
        torch.testing.assert_close(
            groups["model"], dict(load_linker(stored / "linker")[0].draft.state_dict())
        )
        assert notes["step"] == "40"


@each("linker.jsonl", "linker.csv", "linker.convokit")
def test_output_reads_back(stored, name):
    found = [(m.id, m.speaker, m.text, m.time.isoformat()) for m in unbraid.read(stored / name)]
    assert found == [
        (r["id"], r["speaker"], r["text"], r["time"]) for r in records(stored / "linker.jsonl")
    ]


@each("live.state")
def test_live_state_goes_on(stored, name):
    live = Threader.from_pretrained(stored / "linker").live(state=stored / name)
    last = chat(stored)[-1]
    linked = live.push(Message("zed", f"{last.speaker}: try again", time=last.time))
    assert (linked.id, linked.addressee) == (str(len(chat(stored))), last.speaker)


@each("bot.state")
def test_live_state_keeps_edits_deletes_late_messages_and_topics(stored, name):
    live = Threader.from_pretrained(HERE / "format-2/linker").live(state=stored / name)
    thread = live.context("q", channel="help")
    assert [(m.id, m.text) for m in thread] == [
        ("q", "<@U9> how do I rotate a key?"),
        ("a", "Open Settings and press Rotate."),
        ("late", "that worked for me"),
    ]
    assert (thread[0].is_for("U9"), thread[0].meta) == (1, {"edited": True})
    assert thread[0].asks > 0.5
    assert live.push(Message("ana", "my pin is 4711", id="gone", channel="help")).text == ""
    assert [m.text for m in live.context("t", channel="help")] == ["is the build red?"]
    reply = live.push(
        Message("cy", "ana: and then?", channel="help", reply_to="a", time=10**9 + 99)
    )
    assert (reply.id, reply.thread, reply.addressee) == ("5", "q", "ana")


@each("bot.state")
def test_no_field_of_a_saved_channel_is_lost(stored, name):
    """A dataclass's field that was renamed would otherwise get its default, in silence."""

    def within(old, new):
        is_table = isinstance(old, dict)
        return all(within(old[key], new[key]) for key in old) if is_table else old == new

    address = f"{(stored / name).as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as state:
        (snapshot,) = state.execute("SELECT snapshot FROM windows").fetchone()
    saved = json.loads(snapshot)["channel"]
    again = json.loads(json.dumps(pack(unpack(saved))))
    assert saved["history"]["speakers"] and within(saved["history"], again["history"])
