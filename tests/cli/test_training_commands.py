"""The commands that need torch. All but the one that is killed run in this process, for speed."""

import json
import subprocess
import sys
import time

import pytest
from chats import braided, save
from tasks_data import rooms
from typer.testing import CliRunner

from unbraid import Threader
from unbraid.cli import app


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return save(rooms(55), tmp_path_factory.mktemp("export") / "rooms.jsonl")


def test_pretrain_makes_a_model_that_threads_and_that_a_task_starts_from(export, tmp_path):
    (tmp_path / "recipe.toml").write_text("passes = 1")
    flags = ["--backbone", "hashed", "--max-steps", 2, "--config", tmp_path / "recipe.toml"]
    run("pretrain", export, "-o", tmp_path / "emvi", *flags)
    assert len(list(Threader.from_pretrained(tmp_path / "emvi").link(braided(30)))) == 30

    data, model = f"chat:{export}", tmp_path / "addressee"
    flags = ["--from", tmp_path / "emvi", "--graph", "gold", "--last-edge", "gold", "--length", 5]
    run("finetune", "addressee", "--data", data, "-o", model, "--max-steps", 2, *flags)
    scoring = ["evaluate", "addressee", "--data", data, "--model", model, "--limit", 20]
    scores = json.loads(run(*scoring, "--json", "--predictions", tmp_path / "answers"))
    answers = list(map(json.loads, (tmp_path / "answers").read_text().splitlines()))
    assert scores["p_at_1"] == 5 * sum(record["answer"] in record["gold"] for record in answers)
    assert scores["oracle"]
    assert "oracle" in run(*scoring)

    lines = run("predict", "addressee", export, "--model", model, "--channel", "room0").splitlines()
    assert [json.loads(line)["id"] for line in lines] == [f"m{n}" for n in range(1, 20)]


def test_a_token_run_of_the_first_release_keeps_its_defaults(export, tmp_path, monkeypatch):
    recipes = []
    monkeypatch.setattr(
        "unbraid.pretraining.pretrain", lambda *given, **_: recipes.append(given[2])
    )
    (tmp_path / "old/training").mkdir(parents=True)
    (tmp_path / "old/training/run.json").write_text('{"encoder": "token"}')
    for folder in ("old", "new"):
        run("pretrain", export, "-o", tmp_path / folder, "--encoder", "token")
    assert [recipe.tokens.layout for recipe in recipes] == ["tags", "plain"]


def test_pretrain_takes_another_objective(export, backbone, tmp_path):
    run(
        "pretrain",
        export,
        "-o",
        tmp_path,
        "--objective",
        "sa-bert",
        "--backbone",
        backbone,
        "--max-steps",
        1,
    )
    assert json.loads((tmp_path / "config.json").read_text())["unbraid"]["task"] == "sa-bert"


def test_adapt_prints_before_and_after(export, tmp_path, no_export):
    printed = run("adapt", export, "-o", tmp_path, "--from", "fast", "--max-steps", 1)
    assert "% right before" in printed
    assert "weights are kept" in printed


def test_datasets_are_listed():
    assert "unbraid datasets fetch molweni" in run("datasets", "list")


@pytest.mark.parametrize(
    "arguments",
    [
        "finetune links --data chat:x -o out --graph gold",
        "finetune qa -o out",
        "evaluate qa --data molweni:x --model m --single-thread",
        "pretrain x -o out --objective sa-bert --chunks 2",
        "pretrain x -o out --objective sa-bert --tune-vectors",
    ],
)
def test_wrong_usage_is_status_2(arguments):
    run(*arguments.split(), status=2)


def test_a_killed_run_leaves_a_checkpoint_and_no_lock(labelled_chat, tmp_path, no_export):
    (tmp_path / "recipe.toml").write_text("draft = { checkpoint_every = 1, windows = 1 }")
    arguments = ["finetune", "links", "--data", f"chat:{labelled_chat}", "--from", "fast"]
    arguments += ["--config", tmp_path / "recipe.toml", "--max-steps", "30", "-o", tmp_path / "run"]
    with subprocess.Popen([sys.executable, "-m", "unbraid", *arguments]) as process:
        while not (tmp_path / "run/training/draft/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "run/config.json").exists()
    run(*arguments)
    run(*arguments[:-1], tmp_path / "unbroken")
    resumed, unbroken = (tmp_path / name / "model.safetensors" for name in ("run", "unbroken"))
    assert resumed.read_bytes() == unbroken.read_bytes()
