"""A message as its export gave it, in a form that does not depend on where the export begins."""

import datetime as dt
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from unbraid.chat import Message
from unbraid.chat.identity import only_given
from unbraid.writers.escapes import encodable, to_json

# Opens the key of a message that has no id of its own. No platform's id begins so.
_NO_ID = "\x1f"
_UNRESOLVED = "unresolved_reply_to"
_EPOCH = dt.datetime(1970, 1, 1)


class Entry(NamedTuple):
    """The columns of a stored message that the export decides.

    Attributes:
        key: The platform's id, or else a digest of the time, the speaker and the text.
        reply_to: The key of its given parent; empty if it is given that it has none.
        thread_label: The platform's name for its thread.
        meta: In JSON.
        clock: Epoch seconds, as if a time with no zone were in UTC. A message with no date has
            those of the one before it, or None.
        offset: The seconds by which its time is ahead of UTC, or None with no zone.
    """

    key: str
    speaker: str
    speaker_id: str
    time: str | None
    text: str
    kind: Literal["message", "system"]
    reply_to: str | None
    thread_label: str | None
    meta: str
    clock: float | None
    offset: float | None

    @property
    def has_id(self) -> bool:
        return not self.key.startswith(_NO_ID)

    @property
    def content(self) -> tuple[str | None, str, str]:
        return self.time, self.speaker, self.text


def to_entry(original: Message) -> Entry:
    """Keep what is given. With no id the key is empty, until `keyed` has seen the channel."""
    message = only_given(original)
    meta, time = dict(message.meta), message.time
    # Which message of a thread is given this depends on where the export begins.
    meta.pop("thread_label", None)
    # The parent that a day's export lacks may be in the index.
    unresolved = meta.pop(_UNRESOLVED, None)
    parent = (message.reply_to or "") if message.reply_source else unresolved
    clock, offset = seconds(time) if isinstance(time, dt.datetime) else (None, None)
    return Entry(
        encodable(message.id or ""),
        encodable(message.speaker),
        encodable(message.speaker_id or ""),
        time.isoformat() if time else None,
        encodable(message.text),
        message.kind,
        parent and encodable(str(parent)),
        message.thread_label and encodable(message.thread_label),
        to_json(meta),
        clock,
        offset,
    )


def seconds(time: dt.datetime) -> tuple[float, float | None]:
    """Return an `Entry`'s `clock` and `offset`."""
    shown, offset = (time.replace(tzinfo=None) - _EPOCH).total_seconds(), time.utcoffset()
    if offset is None:
        return shown, None
    return shown - offset.total_seconds(), offset.total_seconds()


def keyed(entries: Sequence[Entry], stored: Sequence[Entry]) -> list[Entry]:
    """Name each of a channel's messages that has no id of its own by its content.

    A reader numbers such messages by position, which another export of the chat would not repeat.
    """
    first = entries[0].key
    may_count = first == "0" or (first.isdecimal() and bool(stored) and not stored[-1].has_id)
    counted = may_count and all(e.key == str(n) for n, e in enumerate(entries, int(first)))
    keys: dict[str | None, str] = {"": ""}
    repeats: Counter[bytes] = Counter()
    found, clock = [], None
    for entry in entries:
        clock = clock if entry.clock is None else entry.clock
        key, reply_to, label = entry.key, entry.reply_to, entry.thread_label
        if counted or not key:
            digest = hashlib.blake2b(ascii(entry.content).encode(), digest_size=8).digest()
            repeats[digest] += 1
            key = f"{_NO_ID}{digest.hex()}{repeats[digest]}"
        if counted:
            keys[entry.key] = key
            reply_to, label = keys.get(reply_to), keys.get(label, label)
        found.append(entry._replace(key=key, reply_to=reply_to, thread_label=label, clock=clock))
    return found


def to_messages(entries: Sequence[Entry], channel: str) -> Iterator[Message]:
    """Yield a whole channel as a reader would have, from one export that held all of it."""
    ids: dict[str | None, str] = {}
    for entry, name in zip(entries, _ids(entries), strict=True):
        parent = ids.get(entry.reply_to)
        ids[entry.key] = name
        yield Message(
            entry.speaker,
            entry.text,
            channel=channel,
            id=name,
            speaker_id=entry.speaker_id,
            time=entry.time,  # type: ignore[arg-type]
            kind=entry.kind,
            reply_to=parent,
            reply_source="given" if parent or entry.reply_to == "" else None,
            thread=entry.thread_label,
            meta=json.loads(entry.meta),
        )


def _ids(entries: Iterable[Entry]) -> Iterator[str]:
    """Yield each one's id or position. A repeat gets a suffix, as from `identify`, but quietly."""
    uses: Counter[str] = Counter()
    for position, entry in enumerate(entries):
        name = entry.key if entry.has_id else str(position)
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name}~{uses[name]}"
