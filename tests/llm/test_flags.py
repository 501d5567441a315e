import json
import subprocess
import sys

import pytest
from chats import braided, save
from typer.testing import CliRunner

from unbraid import ModelError, UnbraidError
from unbraid.cli import app


@pytest.fixture
def chat(tmp_path):
    return str(save(braided(120), tmp_path / "chat.jsonl"))


def flags(server):
    return ["--llm", server.url, "--llm-model", "mock", "--ignore-replies"]


def test_threads_sends_only_pseudonyms_and_says_where(server, chat):
    arguments = ["threads", chat, "--model", "fast", "--pseudonymise", *flags(server)]
    result = subprocess.run(
        [sys.executable, "-m", "unbraid", *arguments], capture_output=True, text=True
    )
    assert f"to 127.0.0.1:{server.server_port} in {len(server.chats)} requests" in result.stderr
    assert {json.loads(line)["meta"].get("linked_by") for line in result.stdout.splitlines()} == {
        "llm",
        None,
    }
    assert "anon1" in "".join(server.chats)
    assert not any(name in "".join(server.chats) for name in ("cyrus", "hana", "fay", "gus"))


def test_adapt_gets_the_labels(server, chat, tmp_path, monkeypatch):
    from unbraid.adapting import Adaptation

    got = []
    monkeypatch.setattr(
        "unbraid.adapting.adapt",
        lambda messages, *_: got.extend(messages) or Adaptation(0, {"known": 0, "hidden": 0}),
    )
    arguments = ["adapt", chat, "-o", str(tmp_path / "out"), "--pseudonymise", *flags(server)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert {(m.reply_source, m.meta["linked_by"]) for m in got} == {("given", "llm")}
    assert "cyrus" not in "".join(server.chats)


@pytest.mark.parametrize("command", ["threads", "adapt"])
def test_a_wrong_key_stops_a_command_before_it_reads(server, tmp_path, command):
    server.greet = lambda _: (401, {}, {})
    arguments = [command, "missing.jsonl", "-o", str(tmp_path / "out"), *flags(server)]
    assert isinstance(CliRunner().invoke(app, arguments).exception, ModelError)
    assert not (tmp_path / "out").exists()


def test_flags_that_do_not_go_together(server, chat):
    for extra, problem in (
        (["--llm-share", "1"], "--llm-share needs --llm"),
        (["--llm", server.url], "needs --llm-model"),
        ([*flags(server), "--follow"], "cannot go with"),
        ([*flags(server), "--no-infer"], "cannot go with"),
    ):
        result = CliRunner().invoke(app, ["threads", chat, *extra])
        assert result.exit_code == 2 and problem in result.output
    assert not server.requests


def test_the_missing_extra_is_named(server, chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "tenacity", None)
    error = CliRunner().invoke(app, ["threads", chat, *flags(server)]).exception
    assert isinstance(error, UnbraidError) and "llm extra" in str(error)
