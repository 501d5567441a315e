import csv
import json

import pytest
from typer.testing import CliRunner

from unbraid.cli import app

# Each is a day of March, a speaker, a text and the number of its parent.
CHAT = [
    (1, "ana", "How do I reset my password?", None),
    (3, "bob", "Open Settings, then <b>Security</b>, and choose [Reset](javascript:go)", 0),
    (3, "ana", "thanks, that worked", 1),
    (10, "cyd", "Does anyone know why the printer driver fails to install?", None),
    (20, "dov", "How can I reset my password?", None),
]


@pytest.fixture
def run(tmp_path):
    rows = (
        {"id": at, "time": f"2024-03-{day:02}T10:00", "speaker": who, "text": text}
        | {"reply_to": parent, "thread": at if parent is None else 0}
        | {"meta": {"permalink": f"https://chat.invalid/{at}"}}
        for at, (day, who, text, parent) in enumerate(CHAT)
    )
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    def run(*flags, name="out.jsonl"):
        output = tmp_path / name
        arguments = ["questions", str(path), "--model", "fast", "-o", str(output), *flags]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        return output.read_text("utf-8")

    return run


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {"0": "answered", "3": "unanswered", "4": "unanswered"}),
        (["--status", "answered"], {"0": "answered"}),
        (["--status", "unanswered", "--latest", "1"], {"4": "unanswered"}),
        (["--since", "2024-03-15"], {"4": "unanswered"}),
        # Its answer comes two days later.
        (["--until", "2024-03-01"], {"0": "answered"}),
        (["--repeated"], {"0": "answered", "4": "unanswered"}),
    ],
)
def test_filters(run, flags, expected):
    records = map(json.loads, run(*flags).splitlines())
    assert {record["id"]: record["status"] for record in records} == expected


def test_a_table_has_a_row_for_each_question(run):
    rows = list(csv.DictReader(run(name="out.csv").splitlines()))
    assert [row["answer_speaker"] for row in rows] == ["bob", "", ""]


def test_the_faq_links_to_the_answer_and_keeps_its_text_as_text(run):
    faq = run("--repeated", name="faq.md")
    assert faq.startswith("## 1. How do I reset my password?\n")
    assert "[Answered](<https://chat.invalid/1>) by bob" in faq
    assert "Asked 2 times, with 1 left unanswered" in faq
    assert "<b>" not in faq
    assert "[Reset](" not in faq
