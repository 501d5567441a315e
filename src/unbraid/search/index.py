"""The public way to index and search chat."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unbraid.chat import Message
from unbraid.search.database import damaged, erase_traces, read_settings, reading, writing
from unbraid.search.filters import Bound, Filters, Names
from unbraid.search.passages import Hit
from unbraid.search.ranking import Search
from unbraid.search.rows import row_where
from unbraid.search.updating import Changes, Update
from unbraid.search.vectors import Vectors
from unbraid.writers.escapes import encodable


class Index:
    """Chat in a SQLite file, which the first `add` makes. It holds nothing open between calls.

    Args:
        model: What threads the chat: a shipped name, a folder or a hub id. By default it is the
            one that made the index, or `best`. With another, `add` threads everything again.
        channel, since, until: Hide the rest of the index from whoever searches or reads it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        model: str | os.PathLike[str] | None = None,
        *,
        channel: Names = None,
        since: Bound = None,
        until: Bound = None,
    ) -> None:
        self.path, self._model = Path(path), model
        self._visible = Filters(channel=channel, since=since, until=until)
        self._loaded: tuple[str, Vectors] | None = None

    def add(self, messages: Iterable[Message], *, pseudonymised: bool = False) -> Changes:
        """Add an export, or any unbroken stretch of its channels, all or nothing.

        The index threads the messages itself, and keeps only the links that were given. Between a
        channel's first and last message here, what the index has and these lack is deleted.

        Args:
            pseudonymised: Whether `read` replaced the names. An index refuses to mix the two.
        """
        with writing(self.path) as database:
            changes = Update(database, self._model).add(messages, pseudonymised=pseudonymised)
        if changes.removed:
            erase_traces(self.path)
        return changes

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        channel: Names = None,
        speaker: Names = None,
        since: Bound = None,
        until: Bound = None,
        status: Names = None,
    ) -> list[Hit]:
        """Return the passages that best match a query, or none if the chat has nothing on it.

        The first search loads the vectors, and so does the first after any run has added chat.

        Args:
            query: Plain words or a question, in any language. None of it is syntax.
            channel, speaker: The matching message's, as a name or several. A speaker's id will do.
            since, until: Bounds on its time. A bare date as `until` includes that day.
            status: That of the passage's question: answered, self-resolved or unanswered.
        """
        if limit < 1:
            raise ValueError("limit must be 1 or more")
        filters = Filters(channel, speaker, since, until, status)
        with self.opened() as database:
            # Even with no filter, only the view can say which messages are visible.
            condition = filters.condition(database) or ("1" if self._visible != Filters() else "")
            vectors = self._vectors(database)
            if not (query.strip() and len(vectors.numbers)):
                return []
            search = Search(database, vectors, encodable(query))
            return search.hits(condition, filters.statuses, limit)

    def messages(self, hit: Hit) -> list[Message]:
        """Return a hit's messages whole. Its own `text` may have cut long ones short."""
        with self.opened() as database:
            rows = (row_where(database, hit.channel, "id", name) for name in hit.message_ids)
            return [row.to_message(hit.channel) for row in rows if row]

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """Yield the database to read, with only the visible rows in `messages`. This is private."""
        with reading(self.path) as database:
            if condition := self._visible.condition(database):
                # SQLite looks for a name among the temporary tables first.
                view = f"SELECT * FROM main.messages WHERE {condition}"
                database.execute(f"CREATE TEMP VIEW messages AS {view}")
            try:
                yield database
            except (KeyError, TypeError, ValueError) as error:
                # SQLite has no checksums, so damage within a row shows only once it is used.
                raise damaged(self.path, f"a row cannot be read: {error}") from error

    def _vectors(self, database: sqlite3.Connection) -> Vectors:
        settings = read_settings(database)
        if not self._loaded or self._loaded[0] != settings["run"]:
            self._loaded = settings["run"], Vectors(database, settings["vectors"])
        return self._loaded[1]
