"""The reply links of Molweni (Li et al., COLING 2020), in either of its layouts."""

import json
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.datasets.labelled import LabelledChannel
from unbraid.errors import InputError

_NAMES = {"train": ["train"], "dev": ["dev", "valid"], "test": ["test"]}


def load_molweni(folder: Path, split: str) -> list[LabelledChannel]:
    """Load a dialogue to a channel. Only forward edges are labels, so a root earns no credit."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    channels = []
    for part in _NAMES if split == "all" else [split]:
        paths = (folder / f"{name}.json" for name in _NAMES[part])
        if (path := next(filter(Path.exists, paths), None)) is None:
            continue
        try:
            content = json.loads(path.read_bytes())
            dialogues = content if isinstance(content, list) else content["data"]["dialogues"]
            channels += [_dialogue(entry, f"{part}-{n}") for n, entry in enumerate(dialogues)]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not in Molweni's format: {error!r}") from error
    return channels


def _dialogue(entry: Any, name: str) -> LabelledChannel:
    messages = [
        Message(unit["speaker"], unit["text"], channel=name, id=str(position))
        for position, unit in enumerate(entry["edus"])
    ]
    parents: dict[int, list[int]] = {}
    for child, parent in sorted({(edge["y"], edge["x"]) for edge in entry["relations"]}):
        if 0 <= parent < child < len(messages):
            parents.setdefault(child, []).append(parent)
    return LabelledChannel(messages, parents, {})
