"""What a format provides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from unbraid.chat.message import Message
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File


@dataclass(frozen=True, kw_only=True)
class Format:
    """One kind of chat file.

    Attributes:
        recognises: Tells from the start of a file whether it is in this format.
        opens: Tells whether a file's very first line is in this format. Chat may have another
            format pasted into it, so of two that recognise a file, one that opens it is chosen.
        read: Yields the messages of files that belong together.
        part_of: Returns (whole, order) for a file that is part of something, such as one day of
            a channel. The parts of a whole are read together; any other file is read alone.
        companions: Patterns for the names of files in such an export that hold no messages.
        follow: Yields a message as soon as its line arrives, if the format allows that.
        binary: Whether its files are not text.
        is_table: Whether it belongs to no platform, and a row is a message.
        order: How `read` orders a channel. One that is `reversible` is turned round if the
            newest message is first, one that is `kept` only if that is beyond doubt and with a
            warning, and one with `none` is sorted by time.
        platform: Exports of one platform are merged by their channels' ids.
        global_ids: Whether an id names the same message in every export, whatever its time. On
            Telegram, for one, each member's export of a small group has ids of its own.
        overlaps: For a format with no channel ids: files that have the same name and a message
            in common are merged.
        finish: Works out what depends on earlier messages, once they are merged and in order.
    """

    recognises: Callable[[Sample], bool]
    opens: Callable[[Sample], bool] = lambda sample: True
    read: Callable[[Sequence[File], Reading], Iterator[Message]]
    part_of: Callable[[File], tuple[str, str] | None] = lambda file: None
    companions: frozenset[str] = frozenset()
    follow: Callable[[Iterable[str], File, Reading], Iterator[Message]] | None = None
    binary: bool = False
    is_table: bool = False
    order: Literal["kept", "reversible", "none"] = "kept"
    platform: str | None = None
    global_ids: bool = False
    overlaps: bool = False
    finish: Callable[[Iterator[Message], File, Reading], Iterator[Message]] | None = None
