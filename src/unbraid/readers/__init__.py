"""Read chat exports as messages."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from unbraid.chat.identity import identify
from unbraid.chat.message import Message
from unbraid.readers import irc

__all__ = ["read"]


def read(*inputs: str | os.PathLike[str]) -> Iterator[Message]:
    """Yield the messages of IRC logs and JSON Lines files."""
    return identify(message for name in inputs for message in _read(Path(name)))


def _read(path: Path) -> Iterator[Message]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _read(child)
        return
    with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        if path.suffix == ".jsonl":
            yield from (Message(**json.loads(line)) for line in lines)
        else:
            yield from irc.parse(lines, path.stem)
