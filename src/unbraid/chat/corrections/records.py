"""The file that the page saves: one line of JSON for each thing that a reader did."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from unbraid.errors import InputError


class Reference(Struct, kw_only=True, eq=False):
    """A message, as the page showed it.

    Attributes:
        after: The text before it. Only a message with no date, or with a twin, has this.
        repeat: How many earlier messages of its channel have the same time and text.
    """

    id: str | int | None = None
    time: str | None = None
    speaker: str | None = None
    text: str | None = None
    after: str | None = None
    repeat: int = 0


class Correction(Reference, kw_only=True, eq=False):
    """One statement about a message: its parent, or a mark on its question.

    Attributes:
        reply_to: The parent's id in the page, or None where the message starts a thread.
        undone: Whether it only takes back earlier statements of its kind.
        made: When, in UTC. Of two statements of one kind about a message, the later stands.
        followers: The messages that the reader saw go with it. They are not corrections.
        joins: The messages that the reader saw in the thread that it was moved to.
        until: The last message of the channel that the page had. Later ones may join the thread.
        reply_source: Only in files of an earlier form, which have a record for some followers too,
            and name a parent by its id alone.
    """

    channel: str | int
    reply_to: str | int | UnsetType | None = UNSET
    mark: Literal["resolved", "no question"] | UnsetType | None = UNSET
    undone: bool = False
    made: str = ""
    parent: Reference | None = None
    followers: list[Reference] = []
    joins: list[Reference] = []
    until: Reference | None = None
    reply_source: str | None = None

    @property
    def is_mark(self) -> bool:
        return self.reply_to is UNSET

    def references(self) -> list[Reference]:
        """Return every message that it names, its own first."""
        return list(filter(None, [self, self.parent, *self.followers, *self.joins, self.until]))

    def describe(self) -> str:
        """Name its message for a person."""
        words = repr(self.text[:60]) if self.text is not None else f"message {self.id!r}"
        by = f" by {self.speaker!r}" if self.speaker else ""
        at = f" at {self.time!r}" if self.time else ""
        return f"{words}{by}{at} in {self.channel!r}"


def is_earlier_form(reference: Reference) -> bool:
    return isinstance(reference, Correction) and reference.reply_source is not None


def load(path: str | os.PathLike[str]) -> Iterator[Correction]:
    """Yield the corrections in a file, or raise `InputError`."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    text = content.decode(json.detect_encoding(content), "replace")
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            correction = msgspec.convert(json.loads(line), Correction)
            if (correction.reply_to is UNSET) == (correction.mark is UNSET):
                raise ValueError("it needs either reply_to or mark")
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"{path}, line {number}, is not a correction: {error}") from None
        yield correction
