"""What every use of SQLite shares: the temporary file, and the way that it fails."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from unbraid.errors import OutputError, UnbraidError


@contextmanager
def sqlite_errors(
    problem: str = "cannot write a temporary file", kind: type[UnbraidError] = OutputError
) -> Iterator[None]:
    """Raise any error of SQLite as a `kind`, whose message is `problem` and then the cause."""
    try:
        yield
    except sqlite3.Error as error:
        raise kind(f"{problem}: {error}") from error


class _SelfClosing(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()


def temporary_database(schema: str) -> sqlite3.Connection:
    """Open a database in `TMPDIR`, which is deleted once it is closed or dropped.

    Its file has no name, so a pickle that is read from it can come from nowhere else. Any thread
    may use it, one at a time: an asynchronous caller pulls a generator from several in turn.
    """
    with sqlite_errors():
        database = sqlite3.connect("", check_same_thread=False, factory=_SelfClosing)
        database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return database


def as_bytes(text: str) -> bytes:
    """Return text in a form that SQLite takes, though a Python string may hold half a character."""
    return text.encode("utf-8", "surrogatepass")


def as_text(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogatepass")
