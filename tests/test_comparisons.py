"""The commands behind the tables of the two methods, at a tiny size."""

import runpy
import sys
from pathlib import Path

import pytest
from tasks_data import write_molweni

from unbraid.models.runner import OnnxModel

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def rows(monkeypatch, capsys):
    def rows(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(BENCHMARKS / name), run_name="__main__")
        lines = capsys.readouterr().out.splitlines()
        return [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]

    return rows


def test_the_gpu_comparisons_run_and_resume(rows, backbone, labelled_chat, tmp_path, capsys):
    (tmp_path / "molweni").mkdir()
    write_molweni(tmp_path / "molweni", train=70)
    command = ["gpu_comparisons.py", tmp_path, tmp_path, "--size", "tiny", "--backbone", backbone]
    command += ["--gift-data", f"chat:{labelled_chat}"]
    table = rows(*command)
    scored = [row for row in table if row[0] != "Task"]
    tasks = ["parsing", "parsing", "qa", "qa", "addressee", "speaker", "selection"]
    assert [row[0] for row in scored] == tasks
    assert all(0 <= float(cell) <= 100 for row in scored for cell in row[3:])
    runs = tmp_path / "tiny"
    for task in ("parsing", "speaker"):
        ways = ("with", "without")
        assert len({(runs / f"{task}-{w}/model.safetensors").read_bytes() for w in ways}) == 2
    assert [path.parent.name for path in runs.glob("speaker*/gift.png")] == ["speaker-with"]

    (runs / "speaker-with.json").unlink()
    finished = (runs / "qa-with/config.json").stat().st_mtime_ns
    assert rows(*command) == table
    assert (runs / "qa-with/config.json").stat().st_mtime_ns == finished
    with pytest.raises(SystemExit):
        rows(*command, "--seed", 1)
    assert "holds runs with" in capsys.readouterr().err


def test_the_first_pass_is_scored_without_the_second(rows, labelled_chat, monkeypatch):
    run, passes = OnnxModel.run, set()
    monkeypatch.setattr(
        OnnxModel, "run", lambda *a: passes.add((a[0].config.lookahead, a[1])) or run(*a)
    )
    linker = Path(__file__).parent / "contract/format-2/linker"
    table = rows("first_pass.py", linker, f"chat:{labelled_chat}", "--limit", 20)
    assert [row[0] for row in table[1:3]] == ["The model", "Its first pass alone"]
    assert passes == {(16, "draft"), (16, "refine"), (0, "draft")}
