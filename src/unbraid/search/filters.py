"""Choose an index's messages by channel, speaker, time and status, as conditions in SQL."""

import datetime as dt
import sqlite3
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from unbraid.errors import InputError
from unbraid.readers.options import bound
from unbraid.search.database import numbers_of
from unbraid.search.entries import seconds
from unbraid.writers.escapes import encodable

STATUSES = ("answered", "self-resolved", "unanswered")

_LISTED = 10

Names = str | Collection[str] | None
Bound = dt.date | str | None


@dataclass(frozen=True)
class Filters:
    """`Index.search` explains each. Several names stand for any of them."""

    channel: Names = None
    speaker: Names = None
    since: Bound = None
    until: Bound = None
    status: Names = None

    @property
    def statuses(self) -> list[str]:
        for status in (wanted := _listed(self.status)):
            if status not in STATUSES:
                raise InputError(f"--status must be one of {', '.join(STATUSES)}, not {status!r}")
        return wanted

    def condition(self, database: sqlite3.Connection) -> str:
        """Return what a row of `messages` must meet, or an empty string if all do.

        It holds its values, since a view cannot have parameters. SQLite itself quotes them.
        """
        parts = []
        if names := _listed(self.channel):
            channels = (each for name in names for each in channels_named(database, name))
            spans = ("number BETWEEN {} AND {}".format(*numbers_of(each)) for each in channels)
            parts.append(f"({' OR '.join(spans)})")
        if self.speaker:
            parts.append(_spoken_by(database, _listed(self.speaker)))
        if since := bound(self.since, "--since", None, days=0):
            parts.append(_time(">=", since))
        if until := bound(self.until, "--until", None, days=1):
            parts.append(_time("<", until))
        if self.status:
            asked = f"SELECT thread FROM messages WHERE status IN {_set(database, self.statuses)}"
            parts.append(f"thread IN ({asked})")
        return " AND ".join(parts)


def channel_names(database: sqlite3.Connection) -> dict[int, str]:
    """Return the name of each channel that has a message, by number."""
    query = "SELECT 1 FROM messages WHERE number BETWEEN ? AND ?"
    return {
        channel: name
        for channel, name in database.execute("SELECT channel, name FROM channels")
        if database.execute(query, numbers_of(channel)).fetchone()
    }


def channels_named(database: sqlite3.Connection, wanted: str) -> list[int]:
    """Return the channel of this very name, or else those that differ by case or a leading `#`."""
    names = channel_names(database)
    found = [channel for channel, name in names.items() if name == wanted]
    found = found or [c for c, name in names.items() if _plain(name, "#") == _plain(wanted, "#")]
    if not found:
        some = [*map(repr, names.values())]
        some[_LISTED:] = ["..."] if some[_LISTED:] else []
        raise InputError(f"there is no channel {wanted!r}; the index has {', '.join(some)}")
    return found


def _spoken_by(database: sqlite3.Connection, wanted: list[str]) -> str:
    people = database.execute("SELECT DISTINCT speaker, speaker_id FROM messages").fetchall()
    found = []
    for who in wanted:
        plain = _plain(who, "@")
        if not (same := [p for p in people if who == p[1] or plain == _plain(p[0], "@")]):
            alike = sorted({repr(name) for name, _ in people if plain in name.casefold()})
            hint = f", which has {', '.join(alike[:_LISTED])}" if alike else ""
            raise InputError(f"there is no speaker {who!r} in the index{hint}")
        found += same
    # One who changed their name keeps their id.
    ids = {speaker_id for _, speaker_id in found}
    names = {name for name, speaker_id in people if speaker_id in ids}
    return f"speaker IN {_set(database, names)} AND speaker_id IN {_set(database, ids)}"


def _time(relation: str, limit: dt.datetime) -> str:
    """Where either time has no zone, the two are compared as they read, as `read` does."""
    clock, offset = seconds(limit)
    if offset is None:
        return f"clock + ifnull(offset, 0) {relation} {clock}"
    return f"clock - iif(offset IS NULL, {offset}, 0) {relation} {clock}"


def _set(database: sqlite3.Connection, values: Iterable[str]) -> str:
    quoted = (database.execute("SELECT quote(?)", [value]).fetchone()[0] for value in values)
    return f"({', '.join(quoted)})"


def _listed(names: Names) -> list[str]:
    return [encodable(name) for name in ([names] if isinstance(names, str) else names or ())]


def _plain(name: str, mark: str) -> str:
    return name.lstrip(mark).casefold()
