"""Sort more messages than fit in memory."""

import datetime as dt
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

from unbraid import progress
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
        yield from _reported((message for _, message in first), len(first))
        return
    width = len(first[0][0])
    columns = ", ".join(f"k{index}" for index in range(width))
    # The pickles never leave a nameless database that this call makes and deletes.
    rows = ((*key, pickle.dumps(message)) for key, message in chain(first, keyed))
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute(f"CREATE TABLE t ({columns}, message)")
            count = database.executemany(f"INSERT INTO t VALUES ({'?, ' * width}?)", rows).rowcount
            first.clear()
            database.execute(f"CREATE INDEX i ON t ({columns})")
            stored = database.execute(f"SELECT message FROM t ORDER BY {columns}, rowid")
            yield from _reported((pickle.loads(message) for (message,) in stored), count)
    except sqlite3.Error as error:
        raise OutputError(f"cannot write a temporary file: {error}") from error


def _reported(messages: Iterable[Message], count: int) -> Iterator[Message]:
    """The bytes read say nothing about the time left once they have all gone into a sort."""
    for done, message in enumerate(messages, 1):
        if done % 1_000 == 0:
            progress.report("reading in order", done / count)
        yield message
