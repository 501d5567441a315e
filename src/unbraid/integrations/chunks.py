"""Threads as the texts and metadata that the document loaders hand on."""

import inspect
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from unbraid.readers import read
from unbraid.threader import Threader
from unbraid.writers.passages import passages

#: A name or folder for `Threader.from_pretrained`, a loaded threader, or None for the default.
Model = str | os.PathLike[str] | Threader | None
#: Most embedding models read about this much.
MAX_CHARS = 2_000
_LINK_KEYWORDS = inspect.signature(Threader.link).parameters.keys()


@dataclass(frozen=True)
class Chunk:
    """A thread, or a part of a long one. `metadata` has only strings and numbers."""

    id: str
    text: str
    metadata: dict[str, str | int | float]


def threader_for(model: Model) -> Threader:
    return model if isinstance(model, Threader) else Threader.from_pretrained(model)


def chunks(
    inputs: Iterable[str | os.PathLike[str]], model: Model, max_chars: int | None, **options: Any
) -> Iterator[Chunk]:
    """Read and thread exports, and yield all but joins and notices.

    Args:
        options: Keywords of `read` and of `Threader.link`.
    """
    linking = {name: options.pop(name) for name in _LINK_KEYWORDS & options.keys()}
    linked = threader_for(model).link(read(*inputs, **options), **linking)
    for record in passages(linked, max_chars):
        if record.pop("kind") == "system":
            continue
        text, _ = record.pop("text"), record.pop("messages")
        # Several vector stores refuse nulls and lists.
        metadata = {
            name: ", ".join(value) if isinstance(value, list) else value
            for name, value in record.items()
            if value is not None
        }
        yield Chunk(record["chunk_id"], text, metadata)
