"""Molweni (Li et al., COLING 2020), in its question-answering layout or its parsing one."""

import json
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.datasets.files import MALFORMED, describe, split_files
from unbraid.datasets.labelled import LabelledChannel, Question, Relation
from unbraid.errors import InputError
from unbraid.settings import require


def load_molweni(path: Path, split: str) -> list[LabelledChannel]:
    """Load a dialogue to a channel. Only forward edges are links, so a root earns no credit."""
    return [channel for file in split_files(path, split) for channel in _dialogues(file)]


def _dialogues(file: Path) -> Iterator[LabelledChannel]:
    where = ""
    try:
        content = json.loads(file.read_bytes())
        entries = content if isinstance(content, list) else content["data"]["dialogues"]
        for number, entry in enumerate(entries):
            where = f", dialogue {number + 1}"
            yield _dialogue(entry, f"{file.stem}-{number}")
    except MALFORMED as error:
        where = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else where
        raise InputError(f"{file}{where}: not in Molweni's format: {describe(error)}") from error


def _dialogue(entry: Any, name: str) -> LabelledChannel:
    messages = [
        Message(unit["speaker"], unit["text"], channel=name, id=str(position))
        for position, unit in enumerate(entry["edus"])
    ]
    edges = (Relation(edge["x"], edge["y"], edge["type"]) for edge in entry["relations"])
    relations = [r for r in edges if 0 <= min(r[:2]) <= max(r[:2]) < len(messages)]
    parents: dict[int, list[int]] = {}
    for child, parent in sorted({(r.child, r.parent) for r in relations if r.parent < r.child}):
        parents.setdefault(child, []).append(parent)
    questions = [_question(asked, messages) for asked in entry.get("qas", ())]
    return LabelledChannel(
        messages, parents, asked=range(len(messages)), relations=relations, questions=questions
    )


def _question(asked: Any, messages: list[Message]) -> Question:
    """Offsets count characters in all the `speaker: text` lines, joined by spaces."""
    if asked.get("is_impossible") or not asked["answers"]:
        return Question(str(asked["id"]), asked["question"])
    lines = [0, *accumulate(len(m.speaker) + len(m.text) + 3 for m in messages)]
    start, size = asked["answers"][0]["answer_start"], len(asked["answers"][0]["text"])
    require(0 <= start < lines[-1], f"the answer to question {asked['id']} is out of range")
    position = sum(line <= start + 1 for line in lines[1:-1])
    start -= lines[position]
    answers = tuple(answer["text"] for answer in asked["answers"])
    return Question(str(asked["id"]), asked["question"], answers, (position, start, start + size))
