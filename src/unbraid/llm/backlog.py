"""A whole chat, set aside on disk while some of its stretches are read."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.database import as_bytes, sqlite_errors, temporary_database
from unbraid.chat.identity import scope
from unbraid.chat.store import DiskCache, DiskSequence
from unbraid.llm.stretches import Stretch, cut

_TABLES = """
CREATE TABLE spoken (serial INTEGER PRIMARY KEY, scope, message);
CREATE TABLE stretches (number INTEGER PRIMARY KEY, priority, size, stretch);
"""


class Answer(NamedTuple):
    """The id of the parent that the language model chose; None for a thread start."""

    parent: str | None


class Backlog:
    """Holds messages, their stretches and the answers. Get one from `set_aside`.

    Choosing the stretches takes a look at all of them, and the messages of any number of channels
    may be interleaved. SQLite does both sorts in bounded memory. Its file has no name, so its
    pickles come from nowhere else.

    Attributes:
        n_open: How many messages the stretches ask about.
    """

    def __init__(self, database: sqlite3.Connection, messages: DiskSequence[Message]) -> None:
        self._database, self._messages, self.n_open = database, messages, 0
        self._answers = DiskCache()

    def plan(self, context_size: int, priority: Callable[[Stretch], float]) -> None:
        """Cut every channel into stretches, and rank them."""
        rows = self._database.execute("SELECT scope, serial, message FROM spoken ORDER BY 1, 2")
        for _, group in groupby(rows, itemgetter(0)):
            channel = ((serial, pickle.loads(message)) for _, serial, message in group)
            for stretch in cut(channel, context_size):
                size = len(stretch.prompt.asked)
                row = priority(stretch), size, pickle.dumps(stretch)
                self._database.execute("INSERT INTO stretches VALUES (NULL, ?, ?, ?)", row)
                self.n_open += size

    def foremost(self, n_messages: float) -> Iterator[Stretch]:
        """Yield stretches from the highest priority down, until they ask about so many messages."""
        query = "SELECT number, size FROM stretches ORDER BY priority DESC, number"
        for number, size in self._database.execute(query):
            if n_messages <= 0:
                return
            n_messages -= size
            found = self._database.execute(
                "SELECT stretch FROM stretches WHERE number = ?", (number,)
            )
            yield pickle.loads(found.fetchone()[0])

    def record(self, serial: int, answer: Answer) -> None:
        self._answers[str(serial)] = answer

    def answered(self) -> Iterator[tuple[Message, Answer | None]]:
        """Yield every message in its first order, with its answer if it has one."""
        for serial, message in enumerate(self._messages):
            yield message, self._answers.get(str(serial))


@contextmanager
def set_aside(messages: Iterable[Message]) -> Iterator[Backlog]:
    """Pull all the messages into temporary files, which last as long as the block."""
    held = DiskSequence(messages)
    rows = (
        (serial, as_bytes(scope(message)), pickle.dumps(_for_stretches(message)))
        for serial, message in enumerate(held)
        if message.kind != "system"
    )
    with sqlite_errors(), closing(temporary_database(_TABLES)) as database:
        database.executemany("INSERT INTO spoken VALUES (?, ?, ?)", rows)
        yield Backlog(database, held)


def _for_stretches(message: Message) -> Message:
    """Leave out the vector, and any `meta` but the thread's: it may be impossible to pickle."""
    names = message.meta.keys() & {"given_thread", "thread_label"}
    return replace(message, meta={name: message.meta[name] for name in names}, embedding=None)
