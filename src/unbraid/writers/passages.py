"""One record for each thread, with a text that is ready to embed or to put in a prompt."""

import hashlib
import json
import sys
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import count, islice
from typing import Any

from unbraid.chat import Message
from unbraid.insights.finding import found, noted
from unbraid.insights.keywords import Keywords
from unbraid.insights.lines import LineStore
from unbraid.insights.outcomes import Outcome, outcome_of
from unbraid.writers.escapes import shorten, to_json
from unbraid.writers.sections import Section, sections

#: The fields of a record, in order.
THREAD_FIELDS = (
    *("chunk_id", "content_hash", "record_hash", "channel", "thread", "part", "parts", "kind"),
    *("speakers", "start", "end", "permalink", "message_ids", "text", "messages"),
    *("status", "answer_id", "first_response_seconds", "open_questions", "keywords"),
)
#: A record is built in memory, so even a thread with no cap on its text is split here.
MAX_MESSAGES = 10_000
# A thread's keywords and its first response come from so many of its first messages.
_ENOUGH_MESSAGES = 200
# Chunk ids are UUIDs, since some vector stores take nothing else. Stored ids depend on this value.
_CHUNKS = uuid.UUID("6f1c0b52-8d0e-4f5b-9a57-3e2b7c41d9a6")


@dataclass
class _Part:
    """The lines of one record's text, and the records of the messages that are new in it."""

    lines: list[str] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    taken: int = 0

    def add(self, line: str) -> None:
        self.lines.append(line)
        self.taken += len(line) + 1


def passages(messages: Iterable[Message], max_chars: int | None) -> Iterator[dict[str, Any]]:
    """Yield a record for each thread, or for each part of one whose text is over `max_chars`."""
    cap = max_chars or sys.maxsize
    store = LineStore()
    with sections(noted(messages, store), gather_notices=False) as threads:
        for section in threads:
            if section.opens_channel:
                keywords, ordinals = Keywords(), count()
            name, about = _name(section, next(ordinals)), _about(section, store, keywords)
            whole = max_chars is None and section.n_messages <= MAX_MESSAGES
            n_parts = 1 if whole else sum(1 for _ in _split(section, cap))
            for number, part in enumerate(_split(section, cap), 1):
                content = _content(section.opening, part, number, n_parts) | about
                yield {
                    "chunk_id": str(uuid.uuid5(_CHUNKS, json.dumps([*name, number]))),
                    "content_hash": _hash(content["text"]),
                    "record_hash": _hash(content),
                    **content,
                }


def _name(section: Section, ordinal: int) -> list[object]:
    """Return what tells the section from every other, and stays the same as the chat grows."""
    opening = section.opening
    first = ordinal if opening.id is None else opening.id
    return [opening.channel, section.kind, first if opening.thread is None else opening.thread]


def _about(section: Section, store: LineStore, keywords: Keywords) -> dict[str, Any]:
    """Return the fields that describe the whole thread, and so are the same in all its parts."""
    start, opening = list(islice(section, _ENOUGH_MESSAGES)), section.opening
    asked = found(store.scenes_of(opening.channel, opening.thread))
    outcome = outcome_of(asked, start) if section.kind == "thread" else Outcome()
    return {**asdict(outcome), "keywords": keywords.of(start)}


def _hash(value: object) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:32]


def _content(opening: Message, part: _Part, number: int, n_parts: int) -> dict[str, Any]:
    records = part.records
    times = [record["time"] for record in records if record["time"]] or [None]
    return {
        "channel": opening.channel,
        "thread": opening.thread,
        "part": number,
        "parts": n_parts,
        "kind": "system" if all(record["kind"] == "system" for record in records) else "message",
        "speakers": list(dict.fromkeys(filter(None, (record["speaker"] for record in records)))),
        "start": times[0],
        "end": times[-1],
        "permalink": records[0]["meta"].get("permalink"),
        "message_ids": [record["id"] for record in records],
        "text": "\n".join(part.lines),
        "messages": records,
    }


def _split(section: Section, cap: int) -> Iterator[_Part]:
    """Fill parts with whole messages, and cut only a message that no part could hold."""
    opening = section.opening
    # The reminder takes at most half of a part, which leaves room to make progress.
    reminder = shorten(_label(opening.speaker) + opening.text, cap // 2 - 1)
    if section.kind != "thread":
        reminder = ""
    room = cap - (len(reminder) + 1 if reminder else 0)

    part = _Part()
    for message in section:
        label, pieces = _label(message.speaker), [message.text]
        if len(label + message.text) > max(room, cap - part.taken):
            label = _label(shorten(message.speaker, cap // 4 - 2))
            pieces = list(_cut(message.text, room - len(label))) or [""]
        for position, piece in enumerate(pieces):
            full = part.taken + len(label + piece) > cap or len(part.records) == MAX_MESSAGES
            if full or position:
                yield part
                part = _Part()
                if reminder:
                    part.add(reminder)
            part.add(label + piece)
            continued = {"continued": True} if position else {}
            part.records.append({**message.to_record(), "text": piece, **continued})
    yield part


def _label(speaker: str) -> str:
    return speaker and f"{speaker}: "


def _cut(text: str, length: int) -> Iterator[str]:
    """Yield pieces that add up to `text`, each ending after white space where some is near."""
    start = 0
    while start < len(text):
        end = start + length
        if end < len(text):
            end = max(text.rfind(space, start + length // 2, end) for space in " \n") + 1 or end
        yield text[start:end]
        start = end
