"""Open and save the file of live state. Only its owner may read it."""

import gzip
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from unbraid.chat.database import sqlite_errors
from unbraid.errors import InputError, OutputError
from unbraid.files import replacing
from unbraid.live import migration
from unbraid.live.store import APPLICATION, SCHEMA, VERSION, LiveStore

#: What reading a damaged state may raise.
DAMAGE = AttributeError, EOFError, KeyError, TypeError, ValueError, zlib.error

_PRIVATE = 0o600


def open_copy(path: Path | None) -> LiveStore:
    """Return a temporary store that is empty, or has the state that was saved at `path`."""
    store = LiveStore(_connect(""))
    store.database.executescript(SCHEMA)
    if path is None:
        return store
    with _reading(path), closing(_connect(path.resolve(strict=True))) as saved:
        if (version := _version(saved, path)) == VERSION:
            saved.backup(store.database)
            return store
        with store.database:
            store.database.execute("BEGIN")
            if version == 2:
                migration.from_format_2(saved, store)
            else:
                state = json.loads(gzip.decompress(path.read_bytes()))
                _refuse_newer(state["format_version"], path)
                migration.from_format_1(state, store)
    return store


def open_in_place(path: Path) -> LiveStore:
    """Return a store that works in the file, which is made or converted first if need be."""
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        save(open_copy(None), path)
    elif not (path.is_file() and os.access(path, os.W_OK)):
        raise OutputError(f"cannot write {path}: it is read-only, or is not a file")
    with _reading(path):
        store = LiveStore(_connect(path.resolve()), path.resolve())
        # It holds its lock until it is closed, which keeps a second process out.
        store.database.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = _version(store.database, path)
    if version < VERSION:
        store.close()
        save(open_copy(path), path)
        return open_in_place(path)
    _make_private(path)
    with sqlite_errors(f"cannot write {path}"):
        # A commit then reaches the system at once, and the disk a little later.
        store.database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"PRAGMA wal_autocheckpoint = 8000; PRAGMA user_version = {VERSION}"
        )
    return store


def save(store: LiveStore, path: Path) -> None:
    """Write a copy of the store, whole or not at all."""
    with sqlite_errors(f"cannot write {path}"):
        if store.path and path.exists() and path.samefile(store.path):
            store.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return
        with replacing(path) as draft:
            draft.touch(_PRIVATE)
            store.database.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(draft),))
            _make_private(path)  # The new file takes the old one's permissions.
            # A log that a killed process left would be applied to the new file.
            for log in ("wal", "journal"):
                Path(f"{path.resolve()}-{log}").unlink(missing_ok=True)


def _make_private(path: Path) -> None:
    try:
        for file in filter(Path.is_file, (path, Path(f"{path.resolve()}-wal"))):
            file.chmod(_PRIVATE)
    except OSError as error:
        raise OutputError(f"cannot make {path} private: {error.strerror}") from error


def _connect(name: str | Path) -> sqlite3.Connection:
    """An empty name makes a temporary database."""
    return sqlite3.connect(name, timeout=0, isolation_level=None, check_same_thread=False)


def _version(database: sqlite3.Connection, path: Path) -> int:
    """SQLite does the looking: to open and close the file here would drop this process's lock."""
    try:
        (application,) = database.execute("PRAGMA application_id").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            return 1  # Format 1 is gzipped JSON.
        raise
    if application != APPLICATION:
        raise ValueError("another program's database")
    return _refuse_newer(database.execute("PRAGMA user_version").fetchone()[0], path)


def _refuse_newer(version: int, path: Path) -> int:
    if version > VERSION:
        raise InputError(f"{path} was saved by a newer version of unbraid")
    return version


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
