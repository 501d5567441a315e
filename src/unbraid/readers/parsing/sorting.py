"""Sort more messages than fit in memory."""

import datetime as dt
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

from unbraid.chat.message import Message
from unbraid.errors import OutputError

Key = tuple[float, ...]

IN_MEMORY = 20_000

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def seconds(message: Message) -> float:
    """Return a number that sorts like the message's time. No date counts as 0."""
    if not isinstance(time := message.time, dt.datetime):
        return 0.0
    return (time.replace(tzinfo=time.tzinfo or dt.UTC) - _EPOCH).total_seconds()


def in_order(keyed: Iterable[tuple[Key, Message]]) -> Iterator[Message]:
    """Yield the messages by their keys, which are equally long. Ties keep their order."""
    keyed = iter(keyed)
    first = list(islice(keyed, IN_MEMORY))
    if len(first) < IN_MEMORY:
        first.sort(key=lambda pair: pair[0])
        yield from (message for _, message in first)
        return
    width = len(first[0][0])
    columns = ", ".join(f"k{index}" for index in range(width))
    # The pickles never leave a nameless database that this call makes and deletes.
    rows = ((*key, pickle.dumps(message)) for key, message in chain(first, keyed))
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute(f"CREATE TABLE t ({columns}, message)")
            database.executemany(f"INSERT INTO t VALUES ({'?, ' * width}?)", rows)
            first.clear()
            database.execute(f"CREATE INDEX i ON t ({columns})")
            for (stored,) in database.execute(f"SELECT message FROM t ORDER BY {columns}, rowid"):
                yield pickle.loads(stored)
    except sqlite3.Error as error:
        raise OutputError(f"cannot write a temporary file: {error}") from error
