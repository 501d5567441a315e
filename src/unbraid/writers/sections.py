"""Regroup a stream of messages by channel and thread, through a temporary file."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Literal

from unbraid.chat import Message
from unbraid.chat.database import sqlite_errors, temporary_database
from unbraid.chat.identity import key
from unbraid.chat.store import DiskCache

Kind = Literal["thread", "unthreaded", "notices"]

# Channels and sections are numbered by the position of their first message.
_SCHEMA = """
    CREATE TABLE places (position INTEGER PRIMARY KEY, channel, section, speaker, notice);
    CREATE TABLE bodies (position INTEGER PRIMARY KEY, body);
"""
_NOTICES = 1 << 62
_GATHER = f"""
    UPDATE places SET section = {_NOTICES} WHERE position IN
    (SELECT section FROM places GROUP BY section HAVING count(*) = 1 AND min(notice))
"""
_SECTIONS = """
    SELECT channel, section, count(*), count(DISTINCT speaker) FROM places
    GROUP BY channel, section ORDER BY channel, section
"""
_MESSAGES = """
    SELECT body FROM places JOIN bodies USING (position)
    WHERE channel = ? AND section = ? ORDER BY position
"""


@dataclass(frozen=True)
class Section:
    """Messages that are shown together. Iterate over it for them, as often as needed.

    Attributes:
        kind: A `thread`; an `unthreaded` run of messages whose thread is unknown, which lasts
            until a thread starts; or a channel's `notices` that nobody answered.
        opening: The first message.
        opens_channel: Whether this is the first section of its channel.
    """

    kind: Kind
    opening: Message
    n_messages: int
    n_speakers: int
    opens_channel: bool
    _database: sqlite3.Connection
    _place: tuple[int, int]

    def __iter__(self) -> Iterator[Message]:
        return _load(self._database, self._place)


@contextmanager
def sections(messages: Iterable[Message], *, gather_notices: bool) -> Iterator[Iterator[Section]]:
    """Read all the messages, then give their sections: by channel, in order of first message.

    With `gather_notices`, joins and the like end their channel as one section, and do not each
    make a thread.
    """
    with sqlite_errors(), closing(temporary_database(_SCHEMA)) as database:
        _store(messages, database)
        if gather_notices:
            database.execute(_GATHER)
        database.execute("CREATE INDEX by_section ON places (channel, section)")
        yield _sections(database)


def _store(messages: Iterable[Message], database: sqlite3.Connection) -> None:
    channels, starts, newest_threads = DiskCache(), DiskCache(), DiskCache()
    for position, message in enumerate(messages):
        name = message.channel or ""
        if message.thread is None:
            # A run is named after the thread that started before it, so the next start ends it.
            section = _first(starts, key(name, f"after {newest_threads.get(name)}"), position)
        else:
            section = _first(starts, key(name, f"thread {message.thread}"), position)
            if section == position:
                newest_threads[name] = position
        channel = _first(channels, name, position)
        notice = message.kind == "system" and message.thread is not None
        place = (position, channel, section, ascii(message.speaker_id), notice)
        database.execute("INSERT INTO places VALUES (?, ?, ?, ?, ?)", place)
        database.execute("INSERT INTO bodies VALUES (?, ?)", (position, pickle.dumps(message)))


def _first(ledger: DiskCache, name: str, position: int) -> int:
    if (first := ledger.get(name)) is None:
        first = ledger[name] = position
    return first


def _sections(database: sqlite3.Connection) -> Iterator[Section]:
    previous = None
    for channel, section, n_messages, n_speakers in database.execute(_SECTIONS):
        place = (channel, section)
        opening = next(_load(database, place))
        kind: Kind = "unthreaded" if opening.thread is None else "thread"
        if section == _NOTICES:
            kind = "notices"
        yield Section(kind, opening, n_messages, n_speakers, channel != previous, database, place)
        previous = channel


def _load(database: sqlite3.Connection, place: tuple[int, int]) -> Iterator[Message]:
    return (pickle.loads(body) for (body,) in database.execute(_MESSAGES, place))
