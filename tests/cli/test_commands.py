import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import unbraid

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat.log"
# The base install: importing any training library fails.
WITHOUT_TORCH = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "accelerate", "safetensors", "onnx"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
from unbraid.cli import main
main()
"""


def command(*arguments, torch=False):
    start = ["-m", "unbraid"] if torch else ["-c", WITHOUT_TORCH]
    return [sys.executable, *start, *map(str, arguments)]


def run(*arguments, torch=False, **options):
    return subprocess.run(
        command(*arguments, torch=torch), capture_output=True, encoding="utf-8", **options
    )


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_threads_works_with_no_torch_and_no_network(tmp_path):
    result = run(
        "threads", EXAMPLE, env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    )
    linked = records(result.stdout)
    assert len(linked) == len(EXAMPLE.read_text("utf-8").splitlines())
    assert 4 < len({record["thread"] for record in linked}) < 25
    assert result.stderr == ""


def test_convert_infers_nothing(tmp_path):
    assert run("convert", EXAMPLE, "-o", tmp_path / "out.jsonl").returncode == 0
    converted = records((tmp_path / "out.jsonl").read_text("utf-8"))
    assert {(r["reply_to"], r["thread"], r["confidence"]) for r in converted} == {(None,) * 3}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (bytes(range(256)) * 9, "binary"),
        (b"Dear diary\nnothing happened\n", "recognise"),
        (b'{"speaker": "a", "text": "b"}\n' * 400 + b"{oops\n", "line 401"),
    ],
    ids=["missing", "empty", "binary", "unrecognised", "broken"],
)
def test_bad_input_gets_one_line_and_leaves_the_output_alone(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "in").write_bytes(content)
    (tmp_path / "out.jsonl").write_text("old")
    result = run("threads", "in", "--model", "fast", "--strict", "-o", "out.jsonl", cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr.lower()
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--lookahead", "-1"],
        ["--format", "pdf"],
        ["--max-chars", "9"],
        ["--follow", "--lookahead", "2"],
        ["--follow", "--jobs", "2"],
        ["--reuse"],
    ],
)
def test_wrong_usage_is_status_2(arguments):
    assert run("threads", EXAMPLE, *arguments).returncode == 2


def test_the_input_is_never_the_output(labelled_chat):
    before = labelled_chat.read_bytes()
    assert run("convert", labelled_chat, "-o", labelled_chat).returncode == 1
    assert labelled_chat.read_bytes() == before


def test_a_closed_pipe_is_quiet(labelled_chat):
    arguments = command("threads", labelled_chat, "--model", "fast")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_follow_answers_each_line_at_once_and_keeps_its_state(tmp_path):
    arguments = ["threads", "-", "--follow", "--model", "fast", "--state", tmp_path / "state"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command(*arguments), **pipes) as process:
        print("[10:00] <ana> why is my printer offline?", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == "0"
        process.send_signal(signal.SIGTERM)
        process.wait()
    (reply,) = records(run(*arguments, input="[10:01] <bo> ana: restart it\n").stdout)
    assert (reply["id"], reply["reply_to"], reply["addressees"]) == ("1", "0", {"ana": 1})


def test_follow_answers_a_broken_line_and_keeps_pseudonyms_through_kill_9(tmp_path):
    arguments = ["threads", "-", "--follow", "--model", "fast", "--state", tmp_path / "state"]
    arguments += ["--pseudonymise", "--speaker", "U9=helper"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command(*arguments), **pipes) as process:
        for line in ('{"speaker": ', '{"speaker": "Marisol", "text": "@helper hello"}'):
            print(line, file=process.stdin, flush=True)
        broken, first = (json.loads(process.stdout.readline()) for _ in range(2))
        process.kill()
    assert broken["error"].startswith("line 1: not valid JSON")
    assert (first["text"], first["is_for"]) == ("@helper hello", {"U9": 1})
    (later,) = records(run(*arguments, input='{"speaker": "Bo", "text": "hi Marisol"}').stdout)
    assert (later["id"], later["text"]) == ("1", f"hi {first['speaker']}")
    assert later["speaker"] != first["speaker"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_follow_with_state_goes_on_after_what_the_output_holds(tmp_path, name):
    arguments = ["threads", "-", "--follow", "--model", "fast", "--state", tmp_path / "state"]
    output = tmp_path / name
    run(*arguments, "-o", output, input="<ana> why is it offline?")
    output.write_bytes(output.read_bytes().rstrip())
    assert run(*arguments, "-o", output, input="[03/04/2025 09:15] <cy> hi").returncode == 1
    run(*arguments, "-o", output, input="<bo> ana: restart it")
    assert [(m.id, m.speaker) for m in unbraid.read(output)] == [("0", "ana"), ("1", "bo")]


def test_the_state_is_never_the_output(tmp_path):
    both = tmp_path / "both.jsonl"
    result = run("threads", "-", "--follow", "--state", both, "-o", both, input="<ana> hi")
    assert "both the state and the output" in result.stderr
    assert (result.returncode, both.exists()) == (1, False)


def test_evaluate_scores_the_model_beside_the_rules(labelled_chat, tiny_model, tmp_path):
    arguments = ["evaluate", "links", "--data", f"chat:{labelled_chat}", "--model", tiny_model]
    result = run(*arguments, "--json", "--limit", 50, "--predictions", tmp_path / "answers")
    scores, answers = json.loads(result.stdout), records((tmp_path / "answers").read_text())
    assert (len(answers), answers[0]["id"]) == (50, "m560")
    assert scores["link_f1"] == pytest.approx(2 * sum(a["answer"] in a["gold"] for a in answers))
    assert scores.keys() >= {"vi", "one_to_one", "exact_f1", "calibration_error"}
    assert "previous message" in run(*arguments).stdout


def test_finetune_names_the_missing_extra(labelled_chat, tmp_path):
    result = run("finetune", "links", "--data", f"chat:{labelled_chat}", "-o", tmp_path)
    assert (result.returncode, "[train]" in result.stderr) == (1, True)
