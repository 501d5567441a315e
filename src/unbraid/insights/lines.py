"""Spoken messages in a temporary file, from which each can be seen among its surroundings."""

import pickle
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Self

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.database import temporary_database
from unbraid.chat.identity import key
from unbraid.chat.message import Moment
from unbraid.chat.store import DiskCache
from unbraid.features.rows import MATCH_WIDTH
from unbraid.features.table import Array
from unbraid.insights.habits import NO_HABITS, Habits

#: Outside its own thread, a question depends on so many messages before it and after it.
BEFORE, AFTER = 5, 60
#: So many of the next messages may answer it, whatever their thread, and as many again of the rest.
_NEXT = 12
#: So many of its own thread count, before it and after it.
_THREAD_BEFORE, _THREAD_AFTER = 8, 20
_MOST_REPLIES = 8
_LINES_IN_MEMORY = 2_048
_CHANNEL_BITS = 36
_BOT_NAME = re.compile(r"(?:\b|_)(?i:bot)\b|Bot\b")

_SCHEMA = """
    CREATE TABLE lines (place INTEGER PRIMARY KEY, thread, parent, may_ask, body);
    CREATE INDEX by_thread ON lines (thread);
    CREATE INDEX by_parent ON lines (parent);
"""
_THREAD = "SELECT place FROM lines WHERE thread = ?"
_EARLIER = f"{_THREAD} AND place < ? ORDER BY place DESC LIMIT {_THREAD_BEFORE}"
_LATER = f"{_THREAD} AND place > ? ORDER BY place LIMIT {_THREAD_AFTER}"
_REPLIES = f"SELECT place FROM lines WHERE parent = ? ORDER BY place LIMIT {_MOST_REPLIES}"


def is_bot(message: Message) -> bool:
    """Return whether the platform, or else the speaker's name, says that a program wrote this."""
    return bool(message.meta.get("bot") or _named_bot(message.speaker))


@lru_cache(1_024)
def _named_bot(speaker: str) -> bool:
    return _BOT_NAME.search(speaker) is not None


def seconds_between(earlier: Moment | None, later: Moment | None) -> float | None:
    """Return the time from one message to a later one, or None where it is unknown."""
    if later is None or type(later) is not type(earlier):
        return None
    clock = Clock()
    clock.advance(earlier)
    return round(clock.advance(later), 3)


@dataclass(slots=True)
class Line:
    """A spoken message, with what its text alone says.

    Attributes:
        message: Of its `meta`, only `bot`, `permalink` and `marked` are kept.
        signs: Its `wording.TEXT_CUES`, and the probability of each of `judge.ROLES`.
        logit: Of the first role, that it asks.
        subject: What it is about, as a vector of unit length.
        meaning: The transformer's sentence vector, of unit length, if the linker made one.
        match: Its vector as a reply, and then as a parent, where it has those of `judge.TUNED`.
        place: Counts the spoken messages of a channel. Two channels' places lie far apart.
        thread: The place of its thread's first line.
        parent: The place of its parent. Where links are unknown, that of its thread's last line.
        habits: Its speaker's, before this line.
    """

    message: Message
    signs: dict[str, float]
    logit: float
    subject: Array
    meaning: Array | None
    match: Array | None
    place: int = 0
    thread: int = 0
    parent: int | None = None
    habits: Habits = NO_HABITS

    def same_speaker(self, other: Self) -> bool:
        return self.message.speaker_id == other.message.speaker_id

    def likeness(self, other: Self) -> float:
        """Return the cosine of the two lines' meanings, or 0 without tuned vectors."""
        if self.match is None or self.meaning is None or other.meaning is None:
            return 0.0
        return float(self.meaning @ other.meaning)

    def answers(self, other: Self) -> float:
        """Return how well this text answers the other, or 0 without tuned vectors."""
        if self.match is None or other.match is None:
            return 0.0
        return float(self.match[:MATCH_WIDTH] @ other.match[MATCH_WIDTH:])

    def turns_to(self, other: Self) -> bool:
        """Return whether this line is addressed to the other's speaker, or names them."""
        mine, theirs = self.message, other.message
        named = len(theirs.speaker) > 2 and theirs.speaker in mine.text
        return named or mine.addressee_id == theirs.speaker_id


@dataclass(slots=True)
class Scene:
    """A line among its surroundings. Every list is in the channel's order.

    Attributes:
        opening: The first line of its thread.
        before: The lines just before it in the channel.
        earlier: The lines just before it in its thread.
        later: The lines that could answer it: its replies, the next ones of its thread and of the
            channel, and those a little further on that are by its speaker or turn to them.
    """

    line: Line
    parent: Line | None
    opening: Line
    before: list[Line]
    earlier: list[Line]
    later: list[Line]


class LineStore:
    """Holds any number of lines in bounded memory. It can raise SQLite's errors."""

    def __init__(self) -> None:
        self._database = temporary_database(_SCHEMA)
        self._places = DiskCache()
        self._n_channels = 0
        self._line = lru_cache(_LINES_IN_MEMORY)(self._load)

    def add(self, line: Line, *, may_ask: bool) -> None:
        """Set the line's last four fields, and keep it. Channels may interleave."""
        message, places = line.message, self._places
        channel = message.channel
        place = places.get(key(channel, "next"))
        if place is None:
            self._n_channels += 1
            place = self._n_channels << _CHANNEL_BITS
        places[key(channel, "next")] = place + 1
        thread = _thread_key(channel, message.thread)
        line.place = place
        line.thread, latest = places.get(thread) or (place, None)
        places[thread] = line.thread, place
        parent = places.get(key(channel, f"id {message.reply_to}"))
        line.parent, addressee, parent_asks = parent or (None, None, 0.0)
        if message.reply_source is None:
            line.parent = latest
        if message.id is None:
            message.id = str(place % (1 << _CHANNEL_BITS))
        places[key(channel, f"id {message.id}")] = place, message.speaker_id, line.signs["asks"]
        self._follow_habits(line, attends=parent_asks * (addressee != message.speaker_id))
        row = place, line.thread, line.parent, may_ask, pickle.dumps(line)
        self._database.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", row)

    def scenes(self) -> Iterator[Scene]:
        """Yield the scene of each line that may ask, by channel and in order."""
        query = "SELECT place FROM lines WHERE may_ask ORDER BY place"
        return (self._scene(place) for (place,) in self._database.execute(query))

    def scenes_of(self, channel: str | None, thread: str | None) -> Iterator[Scene]:
        """Yield those of one thread."""
        first, _ = self._places.get(_thread_key(channel, thread)) or (None, None)
        places = self._database.execute(f"{_THREAD} AND may_ask ORDER BY place", (first,))
        return (self._scene(place) for (place,) in places)

    def _follow_habits(self, line: Line, attends: float) -> None:
        speaker = key(line.message.channel, f"speaker {line.message.speaker_id}")
        place, habits = self._places.get(speaker) or (line.place, NO_HABITS)
        line.habits = habits.faded(line.place - place)
        added = line.habits.added(line.signs["asks"], line.signs["helps"], attends)
        self._places[speaker] = line.place, added

    def _scene(self, place: int) -> Scene:
        line = self._line(place)
        end = self._places.get(key(line.message.channel, "next"))
        start = place >> _CHANNEL_BITS << _CHANNEL_BITS
        later = {*self._select(_LATER, line.thread, place), *self._select(_REPLIES, place)}
        ahead = range(place + 1, min(place + AFTER + 1, end))
        further = map(self._line, ahead[_NEXT:])
        involved = (e.place for e in further if e.turns_to(line) or e.same_speaker(line))
        later.update(ahead[:_NEXT], islice(involved, _NEXT))
        return Scene(
            line,
            parent=None if line.parent is None else self._line(line.parent),
            opening=self._line(line.thread),
            before=[*map(self._line, range(max(place - BEFORE, start), place))],
            earlier=[*map(self._line, self._select(_EARLIER, line.thread, place)[::-1])],
            later=[*map(self._line, sorted(later))],
        )

    def _select(self, query: str, *values: int) -> list[int]:
        return [place for (place,) in self._database.execute(query, values)]

    def _load(self, place: int) -> Line:
        query = "SELECT body FROM lines WHERE place = ?"
        line: Line = pickle.loads(self._database.execute(query, (place,)).fetchone()[0])
        return line


def _thread_key(channel: str | None, thread: str | None) -> str:
    return key(channel, f"thread {thread!r}")
