"""Read an index's threads in parts that an assistant has room for, and list its open questions."""

import json
import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any

from unbraid.search.database import numbers_of
from unbraid.search.filters import Filters, channel_names
from unbraid.search.passages import Hit
from unbraid.search.rows import Row, channel_of, row_at, row_where, select
from unbraid.writers.escapes import shorten

Record = dict[str, Any]

#: The most characters of a part, as indented JSON with all its fields.
PART = 12_000

_EXCERPT = 300
_NAME = 100
_MOST_SPEAKERS = 12
# For the values that are known only once the parts are, such as their number and their speakers.
_RESERVED = 2_000


class ThreadReader:
    """Answers one request from an open index."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._parts = cache(self._split)

    def channels(self) -> dict[str, int]:
        """Return the number of threads in each."""
        query = "SELECT count(DISTINCT thread) FROM messages"
        query += " WHERE kind = 'message' AND number BETWEEN ? AND ?"
        return {
            name: self._database.execute(query, numbers_of(channel)).fetchone()[0]
            for channel, name in channel_names(self._database).items()
        }

    def part(self, channel: str, thread: str, number: int) -> Record | None:
        """Return a part of a thread with its messages, or None if there is no such part."""
        first = row_where(self._database, channel, "thread_id", thread)
        parts = self._parts(first.thread) if first else []
        return parts[number - 1] if number <= len(parts) else None

    def around(self, hit: Hit) -> Record:
        """Return a hit, with the part of its thread that holds the matching message."""
        match = row_where(self._database, hit.channel, "id", hit.match_id)
        return (self._summary(match) if match else {}) | hit.to_record()

    def unanswered(self, filters: Filters, limit: int, offset: int) -> tuple[int, list[Record]]:
        """Return how many questions have no answer, and some of them, the latest first."""
        condition = f"status = 'unanswered' AND {filters.condition(self._database) or 1}"
        query = f"SELECT count(*) FROM messages WHERE {condition}"
        (total,) = self._database.execute(query).fetchone()
        page = f"{condition} ORDER BY clock DESC, number DESC LIMIT ? OFFSET ?"
        return total, [
            self._summary(row)
            | {"question_id": row.id, "speaker": row.speaker, "time": row.time}
            | {"status": row.status, "permalink": row.permalink}
            for row in select(self._database, page, limit, min(offset, total))
        ]

    def _summary(self, row: Row) -> Record:
        """Describe the part that holds a message."""
        parts = self._parts(row.thread)
        part = next(p for p in parts if any(m["id"] == row.id for m in p["messages"]))
        opening = parts[0]["messages"][0]
        return {name: value for name, value in part.items() if name != "messages"} | {
            "opening": shorten(f"{opening['speaker']}: {opening['text']}", _EXCERPT),
            "match": shorten(row.text, _EXCERPT),
        }

    def _split(self, thread: int) -> list[Record]:
        rows = select(self._database, "thread = ? ORDER BY number", thread)
        asked = next((row for row in rows if row.status), None)
        answer = asked and row_at(self._database, asked.answer)
        about = {
            "channel": channel_of(self._database, rows[0]),
            "thread": rows[0].thread_id,
            "status": asked and asked.status,
            "answer_id": answer.id if answer and answer.thread == thread else None,
            "permalink": rows[0].permalink,
        }
        room = PART - _RESERVED - _size(about)
        ids = {row.number: row.id for row in rows}
        parts: list[list[Record]] = []
        taken = 0
        for message in (m for row in rows for m in _pieces(row, ids.get(row.parent or 0), room)):
            if not parts or taken + _size(message) > room:
                parts.append([])
                taken = 0
            parts[-1].append(message)
            taken += _size(message)
        return [
            about
            | {"part": number, "parts": len(parts)}
            | {"start": messages[0]["time"], "end": messages[-1]["time"]}
            | {"speakers": _speakers(messages), "messages": messages}
            for number, messages in enumerate(parts, 1)
        ]


def _pieces(row: Row, parent: str | None, room: int) -> Iterator[Record]:
    """Yield a message, in several pieces if no part could hold it. No text is lost."""
    fields: Record = {"id": row.id, "speaker": shorten(row.speaker, _NAME), "time": row.time}
    fields["reply_to"], rest = parent, row.text
    while True:
        length = min(len(rest), max(room, 1))
        # An escape takes up to six characters, so the size of a piece is known only by trying.
        while length > _NAME and _size(fields | {"text": rest[:length]}) > room:
            length = length * 9 // 10
        yield fields | {"text": rest[:length]}
        if not (rest := rest[length:]):
            return
        fields["continued"] = True


def _speakers(messages: list[Record]) -> list[str]:
    names = [*dict.fromkeys(message["speaker"] for message in messages)][:_MOST_SPEAKERS]
    while _size(names) > _RESERVED - 300:
        names.pop()
    return names


def _size(value: object) -> int:
    """Count the characters of a value that stands two levels deep in indented JSON."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return len(text) + 4 * text.count("\n") + 6
