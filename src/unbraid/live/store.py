"""Live state, as one SQLite database. Each change is a transaction, so it is whole or absent.

The tables are format 2 of live state. Format 1 was a gzipped JSON document, which is imported.
"""

import gzip
import json
import os
import re
import sqlite3
import weakref
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from unbraid.errors import InputError, OutputError
from unbraid.files import replacing

#: A message stays while it is among the latest of all, or among the latest of its scope.
KEPT_IN_ALL, KEPT_IN_SCOPE = 50_000, 500
#: What reading a damaged snapshot or format 1 document may raise.
DAMAGE = AttributeError, EOFError, KeyError, TypeError, ValueError, zlib.error

_VERSION = 2
_APPLICATION = int.from_bytes(b"unbr")
_SWEEP_EVERY = 256
# A scope is a channel, or one topic of it. It is NULL in the rows of one that has been forgotten.
# A serial counts the pushes to all channels. `LiveThreader` and `LiveWindow` explain the rest.
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {_VERSION};
    CREATE TABLE messages (
        serial INTEGER PRIMARY KEY, scope, channel, id, given_id, thread, record, step, change);
    CREATE INDEX messages_by_id ON messages (channel, given_id);
    CREATE INDEX messages_by_thread ON messages (channel, thread);
    CREATE INDEX messages_by_scope ON messages (scope);
    CREATE TABLE ids (key PRIMARY KEY, scope, serial, value) WITHOUT ROWID;
    CREATE INDEX ids_by_scope ON ids (scope, serial);
    CREATE TABLE windows (scope PRIMARY KEY, serial, snapshot);
    CREATE TABLE people (person, name, UNIQUE (person, name));
"""


class LiveStore:
    """The database. It is also the `Store` in which the identifier and the resolver keep ids.

    Args:
        path: Saved state to start from.
        durable: Whether to work in that file, which need not exist yet, and not in a copy.

    Attributes:
        scope, serial: Those of the message that is being pushed.
    """

    def __init__(self, path: Path | None, *, durable: bool) -> None:
        self.scope, self.serial, self._path = "", 0, path if durable else None
        if self._path is None:
            self._database = _connect("") if path is None else _copy_of(path)
        else:
            self._database = _open_in_place(self._path)
        self.close = weakref.finalize(self, self._database.close)
        if path is None:
            self._database.executescript(_SCHEMA)
        self._database.execute("PRAGMA secure_delete = ON")

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return _run(self._database, statement, *values)

    def get(self, key: str) -> Any:
        row = self.run("SELECT value FROM ids WHERE key = ?", key).fetchone()
        return json.loads(row[0]) if row else None

    def __setitem__(self, key: str, value: Any) -> None:
        row = key, self.scope, self.serial, json.dumps(value)
        self.run("REPLACE INTO ids VALUES (?, ?, ?, ?)", *row)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self._database:
            self.run("BEGIN")
            yield

    def next_serial(self) -> int:
        return self.run("SELECT coalesce(max(serial), 0) + 1 FROM messages").fetchone()[0]

    def scopes(self) -> list[str]:
        """Return those that are remembered, the longest idle first."""
        latest = "SELECT max(serial) FROM messages WHERE scope = windows.scope"
        rows = self.run(f"SELECT scope FROM windows ORDER BY ({latest}), rowid")
        return [as_text(scope) for (scope,) in rows]

    def forget(self, scope: str) -> None:
        """Drop a scope's window. Its messages stay until they are too old."""
        self.run("DELETE FROM windows WHERE scope = ?", scope)
        for table in ("messages", "ids"):
            self.run(f"UPDATE {table} SET scope = NULL WHERE scope = ?", scope)

    def sweep(self) -> None:
        """Now and then, drop old messages and ids. A thread's opening goes after its replies."""
        if self.serial % _SWEEP_EVERY or (limit := self.serial - KEPT_IN_ALL) <= 0:
            return
        latest = "SELECT serial FROM messages WHERE scope = ? ORDER BY serial DESC LIMIT 1 OFFSET ?"
        horizons: dict[str | None, int] = {None: limit}
        for scope in self.scopes():
            if row := self.run(latest, scope, KEPT_IN_SCOPE - 1).fetchone():
                horizons[scope] = min(limit, row[0])
        for pair in horizons.items():
            self.run("DELETE FROM ids WHERE scope IS ? AND serial < ?", *pair)
            self.run(
                """DELETE FROM messages AS old WHERE scope IS ?1 AND serial < ?2 AND NOT EXISTS (
                    SELECT 1 FROM messages WHERE old.id = old.thread
                    AND channel = old.channel AND thread = old.thread AND serial >= ?2)""",
                *pair,
            )

    def purge(self) -> None:
        """Empty the write-ahead log, which still has the pages that were written over."""
        with self._explained():
            self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def save(self, path: Path) -> None:
        if self._path and path.exists() and path.samefile(self._path):
            self.purge()
        else:
            _write(self._database, path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OutputError(f"cannot write {self._path or 'live state'}: {error}") from error


def as_text(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogatepass")


def _run(database: sqlite3.Connection, statement: str, *values: object) -> sqlite3.Cursor:
    # Text is stored as bytes, since a Python string may hold half a character.
    bound = [v.encode("utf-8", "surrogatepass") if isinstance(v, str) else v for v in values]
    return database.execute(statement, bound)


def _connect(name: str | Path) -> sqlite3.Connection:
    """An empty name makes a temporary database."""
    return sqlite3.connect(name, timeout=0, isolation_level=None, check_same_thread=False)


def _write(database: sqlite3.Connection, path: Path) -> None:
    with replacing(path) as draft:
        draft.touch(0o600)
        try:
            database.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(draft),))
        except sqlite3.Error as error:
            raise OutputError(f"cannot write {path}: {error}") from error
        # A log that a killed process left would be applied to the new file.
        Path(f"{path.resolve()}-wal").unlink(missing_ok=True)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, OSError, sqlite3.Error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path} is in use by another live threader") from error
        raise InputError(f"{path} is damaged, or is not saved live state") from error


def _is_format_1(database: sqlite3.Connection) -> bool:
    """SQLite does the looking: to open and close the file here would drop this process's lock."""
    try:
        database.execute("PRAGMA application_id")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_NOTADB
    return False


def _check(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise ValueError("another program's database")
    _check_version(database.execute("PRAGMA user_version").fetchone()[0], path)


def _check_version(version: int, path: Path) -> None:
    if version > _VERSION:
        raise InputError(f"{path} was saved by a newer version of unbraid")


def _copy_of(path: Path) -> sqlite3.Connection:
    """Return a temporary database with the saved state in it."""
    copy = _connect("")
    with _reading(path), closing(_connect(path.resolve(strict=True))) as saved:
        if _is_format_1(saved):
            _import(copy, path)
        else:
            _check(saved, path)
            saved.backup(copy)
    return copy


def _open_in_place(path: Path) -> sqlite3.Connection:
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        with closing(_connect("")) as empty:
            empty.executescript(_SCHEMA)
            _write(empty, path)
    elif not (path.is_file() and os.access(path, os.W_OK)):
        raise OutputError(f"cannot write {path}: it is read-only, or is not a file")
    with _reading(path):
        database = _connect(path.resolve())
        # It holds its lock until it is closed, which keeps a second process out.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if _is_format_1(database):
            with closing(database), closing(_copy_of(path)) as imported:
                _write(imported, path)
            return _open_in_place(path)
        _check(database, path)
    try:
        # A commit then reaches the system at once, and the disk a little later.
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        database.execute(f"PRAGMA user_version = {_VERSION}")
    except sqlite3.Error as error:
        database.close()
        raise OutputError(f"cannot write {path}: {error}") from error
    return database


def _import(database: sqlite3.Connection, path: Path) -> None:
    """Format 1 has ids and windows, but no text, and of pseudonyms only those that spoke."""
    state = json.loads(gzip.decompress(path.read_bytes()))
    _check_version(state["format_version"], path)
    database.executescript(f"{_SCHEMA} BEGIN")
    for key, value in state["ids"].items():
        _run(database, "INSERT INTO ids VALUES (?, NULL, 0, ?)", key, json.dumps(value))
    for scope, channel in state["channels"].items():
        snapshot = json.dumps({"model": state["model"], "channel": channel})
        _run(database, "INSERT INTO windows VALUES (?, 0, ?)", scope, snapshot)
    taken = re.findall(r'"anon(\d{1,6})"', json.dumps(state["ids"]))
    for number in range(1, max(map(int, taken), default=0) + 1):
        _run(database, "INSERT INTO people VALUES (?1, ?1)", f"anon{number}")
    database.commit()
