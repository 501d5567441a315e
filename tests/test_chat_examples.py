import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "--model", "fast"])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_a_search_finds_words_from_different_messages_of_one_thread(run):
    found = run("search_index.py", EXAMPLES / "chat.log", "backups pg_dump")
    assert "nightly postgres backup" in found
    assert "does pg_dump work" in found
    assert "jellyfin" not in found


def test_the_bot_answers_a_follow_up_and_leaves_other_talk_alone(run):
    speakers = [line[6:].partition(">")[0] for line in run("bot.py").splitlines()]
    assert speakers == ["ana", "fixit", "bo", "ana", "fixit", "cy", "bo"]
