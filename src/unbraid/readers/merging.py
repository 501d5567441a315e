"""Join several exports of one chat: each message once, and the oldest first."""

import datetime as dt
import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from unbraid.chat.graph import components
from unbraid.chat.identity import key
from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.detection import FileBatch
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import sorting
from unbraid.readers.reading import Reading

# What a browser or a file manager adds to the name of a second copy.
_COPY = re.compile(r" ?\(\d+\)$| \d$| - Copy$")

logger = logging.getLogger("unbraid")


class Export(NamedTuple):
    """The messages of one batch of files."""

    batch: FileBatch
    messages: Iterable[Message]


def groups(batches: list[FileBatch], reading: Reading) -> list[list[FileBatch]]:
    """Gather the batches that may hold the same messages, in the order of their first."""
    logs = [index for index, batch in enumerate(batches) if batch.format.overlaps]
    first = components(_overlapping(batches, logs, reading)) if len(logs) > 1 else {}
    found: defaultdict[object, list[FileBatch]] = defaultdict(list)
    for index, batch in enumerate(batches):
        found[batch.format.platform or first.get(index, index)].append(batch)
    return list(found.values())


def _overlapping(
    batches: list[FileBatch], logs: list[int], reading: Reading
) -> Iterator[tuple[int, int]]:
    """Yield the pairs of logs that have one name, and of which one holds the other's opening."""

    def dated(index: int, most: int | None = None) -> Iterator[Message]:
        messages = islice(batches[index].format.read(batches[index].files, reading.ahead()), most)
        return (m for m in messages if m.kind == "message" and isinstance(m.time, dt.datetime))

    by_name: defaultdict[object, dict[int, Message]] = defaultdict(dict)
    for index in logs:
        for opening in islice(dated(index, 200), 1):
            name = _COPY.sub("", opening.channel or "")
            by_name[batches[index].format, name][index] = opening
    for namesakes in by_name.values():
        opened_by: defaultdict[str, dict[int, Message]] = defaultdict(dict)
        for index, opening in namesakes.items():
            opened_by[_slot(opening)][index] = opening
        for index in namesakes if len(namesakes) > 1 else ():
            yield from {
                (index, other)
                for message in dated(index)
                for other, opening in opened_by.get(_slot(message), {}).items()
                if message.text == opening.text or any(_changes(message) + _changes(opening))
            }


def _content(message: Message) -> int:
    return hash((message.time, message.speaker, message.text))


def _slot(message: Message) -> str:
    """What stays the same in a message with no id when it is edited or deleted."""
    return f"{message.time} {message.speaker}"


def _changes(message: Message) -> tuple[bool, bool]:
    """Return (deleted, edited), so that the later state of a message is the greater."""
    return bool(message.meta.get("deleted")), bool(message.meta.get("edited"))


def merged(exports: Iterable[Export], reading: Reading) -> Iterator[Message]:
    """Yield the messages by channel and time. Of several copies, the later export's stands."""
    copies = _Copies(reading)
    keyed = (pair for export in exports for pair in copies.keyed(export))
    for export, name, message in sorting.in_order(keyed):
        if copies.standing(name) == export and not copies.is_replaced(name, message):
            yield message
    if copies.repeats and not reading.quiet:
        logger.info("messages in more than one export, kept once: %s", f"{copies.repeats:,}")


class _Copies:
    """Remembers which exports hold each message, and how recent each export is."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._store = DiskCache()
        self._channels = DiskCache()
        # By channel and slot, the names of the changed messages that have no id.
        self._changed = DiskCache()
        self._n_channels = self.repeats = 0
        # For each export: when it was made, and its length, which decides between equals.
        self._made_at: list[tuple[float, int]] = []

    def keyed(self, export: Export) -> Iterator[tuple[sorting.Key, tuple[int, str, Message]]]:
        """Yield (sort key, (the export's number, the name that copies share, message))."""
        number, by_time = len(self._made_at), export.batch.format.order == "none"
        channel, rank, clock, newest = None, 0, -math.inf, -math.inf
        length = 0
        for message in export.messages:
            length += 1
            if message.channel != channel or not rank:
                channel, rank, clock = message.channel, self._rank(message.channel), -math.inf
            if isinstance(message.time, dt.datetime):
                # An export that has an order of its own keeps it, even where a clock was wrong.
                clock = (
                    sorting.seconds(message) if by_time else max(clock, sorting.seconds(message))
                )
                newest = max(newest, clock)
            if name := self._enter(number, message, export.batch.format):
                counter = message.id[:20] if by_time and message.id else ""
                tie = int(counter) if counter.isdecimal() else 0
                yield (rank, clock, tie), (number, name, message)
        stated = (self._reading.exported_at.get(file, newest) for file in export.batch.files)
        self._made_at.append((max(stated), length))

    def _rank(self, channel: str | None) -> int:
        if (rank := self._channels.get(channel or "")) is None:
            rank = self._channels[channel or ""] = self._n_channels = self._n_channels + 1
        return rank

    def _enter(self, export: int, message: Message, format: Format) -> str | None:
        """Return the name of this message in every export, or None if this export repeats it."""
        if message.id is not None and format.global_ids:
            identity = message.id
        elif message.id is not None:
            identity = f"{sorting.seconds(message):.0f} {message.id}"
        elif message.time and message.time.microsecond:
            identity = f"{sorting.seconds(message)} {message.speaker}"
        else:
            identity = str(_content(message))
        name, occurrence = key(message.channel, identity), 0
        held: dict[int, tuple[bool, bool, int, int]] = self._store.get(name) or {}
        changes = _changes(message)
        if export in held:
            *first_changes, content, count = held[export]
            if message.id is not None and content == _content(message):
                return None  # Pages overlap, and Slack lists a broadcast twice.
            # It is another message that only looks the same, such as a second "ok".
            held[export] = (first_changes[0], first_changes[1], content, occurrence := count + 1)
            self._store[name] = held
            name = f"{occurrence} {name}"
            held = self._store.get(name) or {}
        self.repeats += len(held) == 1
        self._store[name] = held | {export: (*changes, _content(message), 0)}
        if message.id is None and any(changes):
            slot = key(message.channel, _slot(message))
            self._changed[slot] = (self._changed.get(slot) or {}) | {name: None}
        return name

    def standing(self, name: str) -> int:
        """Return the export whose copy stands. A deleted or an edited copy must be the later."""
        return self._latest(name)[-1]

    def _latest(self, name: str) -> tuple[tuple[bool, bool], tuple[float, int], int]:
        held = self._store.get(name)
        return max((copy[:2], self._made_at[export], export) for export, copy in held.items())

    def is_replaced(self, name: str, message: Message) -> bool:
        """Tell whether another export has a deleted or edited message in this one's place.

        With no ids, that is one of the same time and speaker, where no export has both.
        """
        if message.id is not None:
            return False
        changed = self._changed.get(slot := key(message.channel, _slot(message))) or {}
        for other in changed:
            apart = self._store.get(other).keys().isdisjoint(self._store.get(name))
            if apart and self._latest(other) > self._latest(name):
                self._changed[slot] = {each: None for each in changed if each != other}
                self.repeats += 1
                return True
        return False


def without_repeated_rows(
    messages: Iterable[Message], table: int, seen: DiskCache
) -> Iterator[Message]:
    """Leave out each row that an earlier table has, with the same id, time, speaker and text."""
    for message in messages:
        if message.id is not None:
            name = key(message.channel, f"{message.id} {_content(message)}")
            if (holder := seen.get(name)) not in (None, table):
                continue
            seen[name] = table if holder is None else holder
        yield message
