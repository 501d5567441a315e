"""The tables of live state, and all the SQL that reads and changes them."""

import json
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.chat.database import as_bytes, as_text, sqlite_errors
from unbraid.live.entries import Change, Entry, Step, to_json

#: A message stays while it is among the latest of all, or among the latest of an active scope.
KEPT_IN_ALL, KEPT_IN_SCOPE, ACTIVE_SCOPES = 50_000, 500, 256
VERSION, APPLICATION = 3, int.from_bytes(b"unbr")

# Old messages go in batches, once there are this many times as many as must be kept.
_SLACK = 1.25
# When SQLite moves a row it may leave a copy behind, which no later delete reaches. It never moves
# the part of a row that overflows its page, so a page of spaces goes before all chat text.
_PAGE = 512
# `messages` has the fields of `Entry`, and `ids` the notes of the identifier and the resolver.
# A window is `untraced` if it may hold the words of messages that an older format did not keep.
SCHEMA = f"""
    PRAGMA page_size = {_PAGE};
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {VERSION};
    CREATE TABLE messages (
        serial INTEGER PRIMARY KEY, scope, given_id, channel, id, parent, thread, change,
        step, record);
    CREATE INDEX messages_by_scope ON messages (scope);
    CREATE INDEX messages_by_given_id ON messages (channel, given_id);
    CREATE INDEX messages_by_id ON messages (channel, id);
    CREATE INDEX messages_by_parent ON messages (channel, parent);
    CREATE INDEX messages_by_thread ON messages (channel, thread);
    CREATE TABLE ids (key PRIMARY KEY, scope, serial, value);
    CREATE INDEX ids_by_scope ON ids (scope, serial);
    CREATE TABLE scopes (latest INTEGER PRIMARY KEY, scope UNIQUE);
    CREATE TABLE windows (scope PRIMARY KEY, serial, untraced, snapshot);
    CREATE TABLE people (person, name, UNIQUE (person, name));
"""


class LiveStore:
    """An open state. It is also the `Store` in which the identifier and the resolver keep ids.

    Attributes:
        path: The file that it works in, or None for a temporary one.
        scope, serial: Those of the message that is being pushed.
    """

    def __init__(self, database: sqlite3.Connection, path: Path | None = None) -> None:
        self.database, self.path, self.serial = database, path, 0
        self.scope: str | None = None
        self.close = weakref.finalize(self, database.close)
        database.execute("PRAGMA secure_delete = ON")

    @contextmanager
    def transaction(self, *, erasing: bool = False) -> Iterator[None]:
        """Make the changes whole or not at all. With `erasing`, what they replace leaves the disk.

        The write-ahead log keeps old pages, and emptying it afterwards could fail on a full disk.
        So an erasing transaction empties it first, and uses a journal that its commit truncates.
        """
        journalled = erasing and self.path is not None
        with sqlite_errors(f"cannot write {self.path or 'live state'}"):
            try:
                if journalled:
                    self._run("PRAGMA wal_checkpoint(TRUNCATE)")
                    self._run("PRAGMA journal_mode = TRUNCATE")
                with self.database:
                    self._run("BEGIN")
                    yield
            finally:
                if journalled:
                    with suppress(sqlite3.Error):  # The journal is as safe, and only slower.
                        self._run("PRAGMA journal_mode = WAL")
                        Path(f"{self.path}-journal").unlink(missing_ok=True)

    def get(self, key: str) -> Any:
        return json.loads(self._one("SELECT value FROM ids WHERE key = ?", key) or "null")

    def __setitem__(self, key: str, value: Any) -> None:
        row = key, self.scope, self.serial, json.dumps(value)
        self._run("REPLACE INTO ids VALUES (?, ?, ?, ?)", *row)

    def rewrite_notes(self, prefix: str, rewrite: Callable[[Any], Any]) -> bool:
        """Rewrite the values whose keys open so, the oldest first. Return whether any changed."""
        query = "SELECT key, value FROM ids WHERE instr(key, ?) = 1 ORDER BY serial"
        before = self.database.total_changes
        for key, value in self._run(query, prefix).fetchall():
            new = json.dumps(rewrite(json.loads(value)))
            self._run("UPDATE ids SET value = ?1 WHERE key = ?2 AND value != ?1", new, key)
        return self.database.total_changes > before

    def next_serial(self) -> int:
        return (self._one("SELECT max(serial) FROM messages") or 0) + 1

    def put(self, entry: Entry) -> None:
        """Add a message, or replace the one with its serial."""
        message, step = entry.message, entry.step and json.dumps(entry.step)
        links = message.channel, message.id, message.reply_to, message.thread
        row = entry.serial, entry.scope, entry.given_id, *links, entry.change, step
        record = " " * _PAGE + to_json(message)
        self._run("REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row, record)

    def with_id(self, channel: str | None, id: str | None) -> list[Entry]:
        return list(self._entries("channel = ? AND id = ?", channel, id))

    def pushed_as(self, channel: str | None, id: str | None) -> list[Entry]:
        return list(self._entries("channel = ? AND given_id = ? ORDER BY serial", channel, id))

    def thread(self, channel: str | None, thread: str | None, order: str) -> Iterator[Entry]:
        """Yield a thread's messages that are not deleted, with `order` as `ASC` or `DESC`."""
        condition = f"channel = ? AND thread = ? AND change != ? ORDER BY serial {order}"
        return self._entries(condition, channel, thread, Change.DELETED)

    def seen(self, scope: str, *, after: int = 0, before: int = 2**62) -> Iterator[Entry]:
        """Yield the messages that a scope's window has seen, the latest first."""
        condition = "scope = ? AND serial > ? AND serial < ? AND step NOTNULL ORDER BY serial DESC"
        return self._entries(condition, scope, after, before)

    def descendants(self, channel: str | None, id: str | None) -> set[str]:
        """Return the ids of the messages that descend from this one, or whose thread it names."""
        query = """WITH RECURSIVE below (id) AS (
            SELECT id FROM messages WHERE channel = ?1 AND thread = ?2
            UNION SELECT id FROM messages WHERE channel = ?1 AND parent = ?2
            UNION SELECT messages.id FROM below CROSS JOIN messages
                ON channel = ?1 AND parent = below.id) SELECT id FROM below"""
        return {as_text(each) for (each,) in self._run(query, channel, id)}

    def snapshot(self, scope: str) -> tuple[int, bool, bytes | None]:
        """Return the last serial that the scope's snapshot has seen, `untraced` and its JSON."""
        query = "SELECT serial, untraced, snapshot FROM windows WHERE scope = ?"
        return self._run(query, scope).fetchone() or (0, False, None)

    def put_snapshot(self, scope: str, serial: int, untraced: bool, snapshot: str) -> None:
        row = scope, serial, untraced, " " * _PAGE + snapshot
        self._run("REPLACE INTO windows VALUES (?, ?, ?, ?)", *row)

    def touch(self, scope: str, serial: int) -> None:
        self._run("REPLACE INTO scopes VALUES (?, ?)", serial, scope)

    def scopes(self) -> list[str]:
        return [as_text(scope) for (scope,) in self._run("SELECT scope FROM scopes")]

    def untraced(self, channel: str) -> list[str]:
        """Return the scopes of a channel whose windows are untraced."""
        query = "SELECT scope FROM windows WHERE scope >= ? AND scope < ? AND untraced"
        return [as_text(scope) for (scope,) in self._run(query, channel, f"{channel}\1")]

    def expired(self, n_active: int) -> Iterator[tuple[str, int]]:
        """Yield the scopes whose old messages are due to go, with the first serial that each keeps.

        It is asked after each push. So it need only look at one scope that has nothing to keep,
        and at the scope of the one message that has just become overdue.
        """
        horizon, overdue = self.serial - KEPT_IN_ALL, self.serial - int(KEPT_IN_ALL * _SLACK)
        if horizon <= 0:
            return
        query = "SELECT min(latest) FROM (SELECT latest FROM scopes ORDER BY latest DESC LIMIT ?)"
        active = self._one(query, max(n_active, ACTIVE_SCOPES))
        if scope := self._one("SELECT scope FROM scopes WHERE latest < ?", min(active, horizon)):
            yield as_text(scope), horizon
        if scope := self._one("SELECT scope FROM messages WHERE serial = ?", overdue):
            query = "SELECT serial FROM messages WHERE scope = ? ORDER BY serial DESC LIMIT ?, 1"
            if not self.has_any(scope, active):
                yield as_text(scope), horizon
            elif self._one(query, scope, int(KEPT_IN_SCOPE * _SLACK)):
                yield as_text(scope), min(horizon, self._one(query, scope, KEPT_IN_SCOPE - 1))

    def has_any(self, scope: str, since: int) -> bool:
        return bool(self._one("SELECT 1 FROM scopes WHERE scope = ? AND latest >= ?", scope, since))

    def drop(self, scope: str, first_kept: int) -> None:
        """Drop a scope's older messages, but for the openings of later ones' threads."""
        old = "scope = ?1 AND serial < ?2"
        replies = """SELECT 1 FROM messages INDEXED BY messages_by_thread
            WHERE channel = old.channel AND thread = old.id AND scope = ?1 AND serial >= ?2"""
        for statement in (
            f"DELETE FROM messages AS old WHERE {old} AND NOT EXISTS ({replies})",
            f"DELETE FROM ids WHERE {old} AND serial NOT IN (SELECT serial FROM messages)",
            "DELETE FROM ids WHERE scope ISNULL AND serial < ?2",
            "DELETE FROM scopes WHERE scope = ?1 AND latest < ?2",
        ):
            self._run(statement, scope, first_kept)
        if not self.has_any(scope, first_kept):
            self._run("DELETE FROM windows WHERE scope = ?", scope)

    def people(self) -> list[tuple[str, str]]:
        rows = self._run("SELECT person, name FROM people ORDER BY rowid")
        return [(as_text(person), as_text(name)) for person, name in rows]

    def add_person(self, person: str, name: str) -> None:
        self._run("INSERT OR IGNORE INTO people VALUES (?, ?)", person, name)

    def _entries(self, condition: str, *values: object) -> Iterator[Entry]:
        query = "SELECT serial, scope, given_id, record, step, change FROM messages WHERE "
        for serial, scope, given, record, step, change in self._run(query + condition, *values):
            message, step = Message(**json.loads(record)), step and Step(*json.loads(step))
            yield Entry(serial, as_text(scope), given and as_text(given), message, step, change)

    def _one(self, query: str, *values: object) -> Any:
        return (self._run(query, *values).fetchone() or [None])[0]

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        bound = [as_bytes(value) if isinstance(value, str) else value for value in values]
        return self.database.execute(statement, bound)
