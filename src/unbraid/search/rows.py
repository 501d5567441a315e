"""Stored messages, as searching and reading need them."""

import json
import sqlite3
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.search.database import CHANNEL_SPAN, numbers_of
from unbraid.search.filters import channels_named
from unbraid.writers.escapes import encodable


class Row(NamedTuple):
    """A stored message. `parent`, `thread` and `answer` are messages' numbers."""

    number: int
    id: str
    speaker: str
    speaker_id: str
    time: str | None
    text: str
    meta: str
    parent: int | None
    thread: int
    thread_id: str
    status: str | None
    answer: int | None

    @property
    def permalink(self) -> str | None:
        return json.loads(self.meta).get("permalink")

    def to_message(self, channel: str) -> Message:
        return Message(
            self.speaker,
            self.text,
            channel=channel,
            id=self.id,
            speaker_id=self.speaker_id,
            time=self.time,  # type: ignore[arg-type]
            thread=self.thread_id,
            meta=json.loads(self.meta),
        )


def select(database: sqlite3.Connection, condition: str, *values: object) -> list[Row]:
    """Return the spoken messages that meet a condition, which may end in an order and a limit."""
    query = f"SELECT {', '.join(Row._fields)} FROM messages WHERE kind = 'message' AND {condition}"
    return list(map(Row._make, database.execute(query, values)))


def row_at(database: sqlite3.Connection, number: int | None) -> Row | None:
    return next(iter(select(database, "number = ?", number)), None)


def row_where(database: sqlite3.Connection, channel: str, column: str, value: str) -> Row | None:
    """Return a channel's first spoken message that has this value in this column."""
    span = numbers_of(channels_named(database, channel)[0])
    condition = f"{column} = ? AND number BETWEEN ? AND ? LIMIT 1"
    return next(iter(select(database, condition, encodable(value), *span)), None)


def channel_of(database: sqlite3.Connection, row: Row) -> str:
    query = "SELECT name FROM channels WHERE channel = ?"
    return database.execute(query, [row.number // CHANNEL_SPAN]).fetchone()[0]
