"""The index's file: its schema, and the two ways to open it.

It is stored data. Any change to the schema, or to what `terms` and `vectors` put in it, needs a new
`FORMAT_VERSION` and a migration.
"""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from unbraid.errors import InputError, OutputError

FORMAT_VERSION = 1
#: A message's number is its channel's number times this, plus its position in the channel.
CHANNEL_SPAN = 2**32

_APPLICATION_ID = int.from_bytes(b"ubix")
_SQLITE = b"SQLite format 3\0"
_WAIT_SECONDS = 2
_ADVICE = "unbraid index EXPORT -o NEW.db makes one"
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE channels (channel INTEGER PRIMARY KEY, name TEXT UNIQUE, platform_id TEXT);
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY,
        -- What the export gave. `entries.Entry` explains these.
        key, speaker, speaker_id, time, text, kind, reply_to, thread_label, meta, clock, offset,
        -- What threading found. `parent`, `answer` and `thread` are messages' numbers.
        id, parent, thread, thread_id, status, answer
    );
    CREATE INDEX by_id ON messages (id);
    CREATE INDEX by_thread ON messages (thread);
    CREATE INDEX by_speaker ON messages (speaker, speaker_id);
    CREATE INDEX by_status ON messages (status, thread) WHERE status IS NOT NULL;
    CREATE VIRTUAL TABLE words USING fts5(
        terms, tokenize='porter ascii', detail=none, columnsize=0
    );
    CREATE TABLE vectors (number INTEGER PRIMARY KEY, vector BLOB);
    CREATE TABLE encodings (channel INTEGER, digest BLOB, vector BLOB, UNIQUE (channel, digest))
"""


def is_index(path: Path) -> bool:
    """Return whether a file is meant as an index, which may be damaged: no export is in SQLite."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield the index as its last finished run left it, even while another is writing."""
    if not path.is_file():
        raise InputError(f"there is no index {path}; {_ADVICE}")
    # SQLite keeps a log beside the file, which a folder that is mounted read-only cannot take.
    fixed = not os.access(path.resolve().parent, os.W_OK) and not Path(f"{path}-wal").exists()
    with _connected(path, "immutable=1" if fixed else "mode=rw") as database:
        database.execute("BEGIN")
        if not _holds_index(database, path):
            raise InputError(f"{path} is empty: its first run is still writing, or was killed")
        yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield the index in one transaction, so that a run that fails or is killed changes nothing.

    A missing index is made, for its owner alone. SQLite gives its log the same permissions.
    """
    is_new = not path.exists()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    with _connected(path, "mode=rw") as database:
        # Another program's database must be refused before anything is set on it.
        if not _holds_index(database, path):
            path.chmod(0o600)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA secure_delete = ON")
        database.execute("BEGIN IMMEDIATE")
        is_empty = not _holds_index(database, path)
        try:
            if is_empty:
                for statement in _SCHEMA.split(";"):
                    database.execute(statement)
            elif (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise damaged(path, verdict.splitlines()[-1])
            yield database
            save_settings(database, run=secrets.token_hex(8))
            database.execute("COMMIT")
        except BaseException:
            if is_new and is_empty:
                database.close()
                path.unlink()
            raise


def erase_traces(path: Path) -> None:
    """Rewrite the file and empty its log, in either of which removed text could linger."""
    with _connected(path, "mode=rw") as database:
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def read_settings(database: sqlite3.Connection) -> dict[str, str]:
    """Return `model`, its `checksums`, the `vectors`' embedder, and a mark of the latest `run`."""
    return dict(database.execute("SELECT name, value FROM settings"))


def save_settings(database: sqlite3.Connection, **values: str) -> None:
    database.executemany("REPLACE INTO settings VALUES (?, ?)", values.items())


def numbers_of(channel: int) -> tuple[int, int]:
    """Return the least and the greatest number that a message of this channel can have."""
    return channel * CHANNEL_SPAN, (channel + 1) * CHANNEL_SPAN - 1


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}); delete it, and index the chat again")


@contextmanager
def _connected(path: Path, access: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?{access}"
    try:
        database = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
        with closing(database):
            yield database
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise OutputError(f"another run is writing {path}; try again when it ends") from error
        if code == sqlite3.SQLITE_NOTADB:
            raise InputError(f"{path} is not an index, or is damaged; {_ADVICE}") from error
        # The plain error is what a query on a missing table or column gets.
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
            raise damaged(path, error) from error
        raise OutputError(f"cannot use {path}: {error}") from error


def _holds_index(database: sqlite3.Connection, path: Path) -> bool:
    """Return False for an empty database, and raise for any other that this release cannot use."""
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application != _APPLICATION_ID:
        if database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is a database, but not an index that unbraid made")
        return False
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is an index of format {version}, from a newer release: this one reads "
            f"format {FORMAT_VERSION}, so upgrade unbraid"
        )
    return True
