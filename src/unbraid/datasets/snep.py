"""Successful new-entry prediction: conversations that end with a newcomer's first message."""

from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.datasets.files import load_lines
from unbraid.datasets.labelled import LabelledChannel
from unbraid.settings import require


def load_snep(path: Path, split: str) -> list[LabelledChannel]:
    """Each line is `[[turn, ...], label]`. A turn has its user at index 2 and its text at 3."""
    return load_lines(path, split, _conversation)


def _conversation(record: Any, name: str) -> LabelledChannel:
    require(isinstance(record, list) and len(record) == 2, "expected [[turn, ...], label]")
    turns, label = record
    require(label in (0, 1, "0", "1"), f"the label must be 0 or 1, not {label!r:.20}")
    require(
        bool(turns) and all(isinstance(turn, list) and len(turn) > 3 for turn in turns),
        "a conversation needs turns of four fields or more",
    )
    messages = [
        Message(str(turn[2]), turn[3], channel=name, id=str(position))
        for position, turn in enumerate(turns)
    ]
    last = len(messages) - 1
    return LabelledChannel(messages, asked=[last], answered={last: bool(int(label))})
