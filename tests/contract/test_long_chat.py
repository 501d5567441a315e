"""What stored models made of a chat that is long enough to reach the pruning and the window."""

import json
import logging
import shutil
from pathlib import Path

import pytest

import unbraid
from unbraid import Threader

FIRST, SECOND = (Path(__file__).with_name(f"format-{version}") for version in (1, 2))
CHAT = list(unbraid.read(FIRST / "long/chat.jsonl"))
SAVED_AT = 400


def assert_as_stored(linked, stored, name):
    lines = (stored / f"long/{name}.jsonl").read_text().splitlines()
    expected = [json.loads(line) for line in lines]
    assert [[m.reply_to, m.thread, m.addressee_id] for m in linked] == [e[:3] for e in expected]
    assert [m.confidence for m in linked] == pytest.approx([e[3] for e in expected], abs=2e-3)


@pytest.mark.parametrize(
    ("stored", "name"), [(FIRST, "fast"), (FIRST, "linker"), (SECOND, "linker")]
)
def test_a_linker_gives_the_same_parents_threads_and_addressees(stored, name):
    assert_as_stored(list(Threader.from_pretrained(stored / name).link(CHAT)), stored, name)


def test_live_state_goes_on_with_the_same_parents():
    live = Threader.from_pretrained(FIRST / "linker").live(state=FIRST / "long/live.state")
    assert_as_stored([live.push(message) for message in CHAT[SAVED_AT:]], FIRST, "live")


@pytest.mark.parametrize("stored", [FIRST, SECOND])
def test_earlier_reuse_notes_are_worked_out_anew(stored, tmp_path, caplog):
    notes = shutil.copy(stored / "long/notes.reuse", tmp_path)
    threader = Threader.from_pretrained(stored / "linker")
    for told in ("threading everything", "reused the links of 520 of 520 messages"):
        with caplog.at_level(logging.INFO, "unbraid"):
            assert_as_stored(list(threader.link(CHAT, reuse=notes)), stored, "linker")
        assert told in caplog.text
