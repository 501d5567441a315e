import re
import runpy
import shutil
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


def test_gift_trains_on_an_export_and_its_weights_come_back(run, backbone, tmp_path):
    shown = run("gift_on_bert.py", EXAMPLES / "chat.log", tmp_path, "--backbone", backbone)
    values = [float(value) for value in re.findall(r"first layer, \w+: (.*)", shown)]
    assert len(values) == 4
    assert 0 < max(abs(value - 1) for value in values) < 0.2


@pytest.mark.parametrize("page", ["README.md", "docs/threading.md", "docs/live.md"])
def test_the_manuals_python_runs(page, tmp_path, monkeypatch, capsys):
    blocks = re.findall(
        r"```python\n(.*?)```", (EXAMPLES.parent / page).read_text("utf-8"), re.DOTALL
    )
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    assert blocks
    for block in blocks:
        exec(block, {})
        assert capsys.readouterr().out
