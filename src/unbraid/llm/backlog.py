"""A whole chat, set aside on disk while some of its stretches are read."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.database import sqlite_errors, temporary_database
from unbraid.chat.identity import scope
from unbraid.llm.stretches import Stretch, cut

_TABLES = """
CREATE TABLE messages (serial INTEGER PRIMARY KEY, scope, spoken, message);
CREATE TABLE stretches (number INTEGER PRIMARY KEY, priority, size, stretch);
CREATE TABLE answers (serial INTEGER PRIMARY KEY, answer);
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

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.n_open = database, 0

    def plan(self, context_size: int, priority: Callable[[Stretch], float]) -> None:
        """Cut every channel into stretches, and rank them."""
        rows = self._database.execute(
            "SELECT scope, serial, message FROM messages WHERE spoken ORDER BY scope, serial"
        )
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
        self._database.execute("INSERT INTO answers VALUES (?, ?)", (serial, pickle.dumps(answer)))

    def answered(self) -> Iterator[tuple[Message, Answer | None]]:
        """Yield every message in its first order, with its answer if it has one."""
        query = (
            "SELECT message, answer FROM messages LEFT JOIN answers USING (serial) ORDER BY serial"
        )
        for message, answer in self._database.execute(query):
            yield pickle.loads(message), answer and pickle.loads(answer)


@contextmanager
def set_aside(messages: Iterable[Message]) -> Iterator[Backlog]:
    """Pull all the messages into a temporary file, which lasts as long as the block."""
    rows = (
        (scope(m).encode(errors="surrogatepass"), m.kind != "system", pickle.dumps(m))
        for m in messages
    )
    with sqlite_errors(), closing(temporary_database(_TABLES)) as database:
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
        yield Backlog(database)
