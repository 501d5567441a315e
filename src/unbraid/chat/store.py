"""Containers that stay small in memory however long the chat is."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Generic, Protocol, TypeVar

from unbraid.chat.database import as_bytes, sqlite_errors, temporary_database

T = TypeVar("T")
_BLOCK = 256


class Store(Protocol):
    """Maps strings to values. `get` gives None for a key that it does not have."""

    def get(self, key: str) -> Any: ...

    def __setitem__(self, key: str, value: Any) -> None: ...


class DiskCache:
    """A `Store` that moves all but its newest entries to a temporary file.

    A value that cannot be pickled stays in memory: a message's `meta` may hold anything, such as
    a client with an open socket.
    """

    def __init__(self, capacity: int = 20_000) -> None:
        self._capacity = capacity
        self._recent: dict[str, Any] = {}
        self._unpicklable: dict[str, Any] = {}
        self._older: sqlite3.Connection | None = None

    def get(self, key: str) -> Any:
        value = self._recent.get(key)
        if value is not None or self._older is None:
            return value
        if key in self._unpicklable:
            return self._unpicklable[key]
        try:
            query = "SELECT value FROM t WHERE key = ?"
            row = self._older.execute(query, [as_bytes(key)]).fetchone()
        except sqlite3.Error:
            # Entered only on failure, since this runs several times for each message.
            with sqlite_errors("cannot read a temporary file"):
                raise
        return pickle.loads(row[0]) if row else None

    def __setitem__(self, key: str, value: Any) -> None:
        if len(self._recent) >= self._capacity:
            self.spill()
        self._recent[key] = value

    def pop(self, key: str) -> Any:
        value = self.get(key)
        self._recent.pop(key, None)
        if value is not None and self._older is not None:
            self._unpicklable.pop(key, None)
            with sqlite_errors():
                self._older.execute("DELETE FROM t WHERE key = ?", [as_bytes(key)])
        return value

    def spill(self) -> None:
        """Move every entry to the file."""
        if self._older is None:
            schema = "CREATE TABLE t (key PRIMARY KEY, value) WITHOUT ROWID"
            self._older = temporary_database(schema)
        with sqlite_errors(), self._older:
            self._older.executemany("REPLACE INTO t VALUES (?, ?)", self._pickled())
        self._recent.clear()

    def _pickled(self) -> Iterator[tuple[bytes, bytes]]:
        for key, value in self._recent.items():
            try:
                yield as_bytes(key), pickle.dumps(value)
                self._unpicklable.pop(key, None)
            except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
                self._unpicklable[key] = value


class DiskLists(Generic[T]):
    """Named lists that grow item by item. Beyond `capacity` items in all, they move to disk."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._size = capacity, 0
        self._newest: dict[str, list[T]] = {}
        # Each spill stores a list's newest items as one more part, so nothing is written twice.
        self._parts, self._n_parts = DiskCache(), DiskCache()

    def add(self, name: str, item: T) -> None:
        self._newest.setdefault(name, []).append(item)
        self._size += 1
        if self._size > self._capacity:
            self._spill()

    def pop(self, name: str) -> list[T]:
        """Remove and return a list, oldest item first. It is empty if there is none."""
        items: list[T] = []
        for number in range(self._n_parts.pop(name) or 0):
            items += self._parts.pop(f"{number} {name}")
        newest = self._newest.pop(name, [])
        self._size -= len(newest)
        return items + newest

    def _spill(self) -> None:
        for name, items in self._newest.items():
            number = self._n_parts.get(name) or 0
            self._parts[f"{number} {name}"], self._n_parts[name] = items, number + 1
        self._parts.spill()
        self._newest, self._size = {}, 0


class DiskSequence(Generic[T]):
    """Pulls any number of items into a temporary file, to go through once all have been seen."""

    def __init__(self, items: Iterable[T]) -> None:
        self._blocks, self._size, items = DiskCache(capacity=1), 0, iter(items)
        while block := list(islice(items, _BLOCK)):
            self._blocks[str(self._size)] = block
            self._size += len(block)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[T]:
        starts = map(str, range(0, self._size, _BLOCK))
        return chain.from_iterable(map(self._blocks.get, starts))
