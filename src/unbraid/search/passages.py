"""The passage around a matching message, and the hit that shows it."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from unbraid.search.rows import Row, channel_of, row_at, select
from unbraid.writers.escapes import shorten

MAX_CHARS = 2_000

_MOST_MESSAGES = 16
_MOST_REPLIES = 3
# Where a passage cannot hold them whole, its messages are cut to so many characters.
_EXCERPT = 650
_NAME = 80
_LEAD_IN = 100


@dataclass(frozen=True)
class Hit:
    """A passage of one thread that matches a query.

    Attributes:
        start: The time of its first message, in ISO 8601.
        permalink: That of the matching message.
        text: A line of `speaker: text` for each message, in at most 2,000 characters.
        score: From 0 to 1. It depends on no other hit, and so compares between queries.
        status: Of the question that it holds, or None.
        answer_id: Of that question. The answer may lie outside the passage, in any thread.
        match_id: The matching message.
    """

    channel: str
    thread: str
    start: str | None
    permalink: str | None
    text: str
    message_ids: list[str]
    score: float
    status: str | None
    answer_id: str | None
    answer_speaker: str | None
    answer_text: str | None
    question_id: str | None
    match_id: str

    def to_record(self) -> dict[str, Any]:
        """Return the fields as values that JSON can hold."""
        return asdict(self)


class Passage:
    """A message with what it answers and what answers it, then its neighbours in its thread.

    Attributes:
        rows: The messages in their order, each with the text that is shown of it.
    """

    def __init__(self, database: sqlite3.Connection, match: Row, terms: Sequence[str]) -> None:
        """A long message is cut around the first of the `terms` that it has."""
        self._database, self.match = database, match
        rows, room = [], MAX_CHARS + 1
        for row in _by_closeness(database, match)[:_MOST_MESSAGES]:
            name = shorten(row.speaker, _NAME)
            short = row._replace(speaker=name, text=_excerpt(row.text, terms, _EXCERPT))
            if len(_line(short)) >= room:
                break
            rows.append((short, row.text))
            room -= len(_line(short)) + 1
        self.rows = []
        for short, text in rows:
            longer = _excerpt(text, terms, len(short.text) + room)
            room -= len(longer) - len(short.text)
            self.rows.append(short._replace(text=longer))
        self.rows.sort()

    @cached_property
    def question(self) -> Row | None:
        """The matching message if it asks, else what it answers, else the nearest question."""
        match = self.match.number

        def remoteness(row: Row) -> tuple[bool, bool, bool, int]:
            place = row.number
            return place != match, row.answer != match, place > match, abs(place - match)

        return min((row for row in self.rows if row.status), key=remoteness, default=None)

    def hit(self, score: float) -> Hit:
        question = self.question
        answer = row_at(self._database, question.answer) if question else None
        return Hit(
            channel=channel_of(self._database, self.match),
            thread=self.match.thread_id,
            start=self.rows[0].time,
            permalink=self.match.permalink,
            text="\n".join(map(_line, self.rows)),
            message_ids=[row.id for row in self.rows],
            score=round(score, 4),
            status=question.status if question else None,
            answer_id=answer.id if answer else None,
            answer_speaker=answer.speaker if answer else None,
            answer_text=shorten(answer.text, MAX_CHARS) if answer else None,
            question_id=question.id if question else None,
            match_id=self.match.id,
        )


def _by_closeness(database: sqlite3.Connection, match: Row) -> list[Row]:
    """Return the match, then the messages of its thread that matter most to it."""
    nearby = "thread = ? AND text != '' AND number {} ? ORDER BY number {} LIMIT ?"
    before, after = (
        select(database, nearby.format(*way), match.thread, match.number, _MOST_MESSAGES)
        for way in (("<", "DESC"), (">", "ASC"))
    )
    linked = [row_at(database, match.answer), row_at(database, match.parent)]
    linked += [row for row in before if row.answer == match.number][:1]
    linked += [row for row in after if row.parent == match.number][:_MOST_REPLIES]
    # An answer comes after its question, so the passage reaches twice as far ahead as back.
    steps = [*enumerate(after, 1), *((2 * n, row) for n, row in enumerate(before, 1))]
    rows = [match, *linked, *(row for _, row in sorted(steps))]
    return list(dict.fromkeys(row for row in rows if row and row.thread == match.thread))


def _excerpt(text: str, terms: Sequence[str], length: int) -> str:
    """Return at most `length` characters of the text, with an ellipsis at each cut."""
    if len(text) <= length:
        return text
    found = (re.search(re.escape(term), text, re.IGNORECASE) for term in terms)
    place = next((each.start() for each in found if each), 0)
    if place < length - _LEAD_IN:
        return shorten(text, length)
    return shorten(f"…{text[min(place - _LEAD_IN, len(text) - length + 1) :]}", length)


def _line(row: Row) -> str:
    return f"{row.speaker}: {row.text}" if row.speaker else row.text
