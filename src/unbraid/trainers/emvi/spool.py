"""A corpus of any size, kept in a file and read back a stretch at a time."""

import hashlib
import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Self

from unbraid.chat import Message
from unbraid.chat.database import sqlite_errors, temporary_database
from unbraid.chat.identity import scope
from unbraid.chat.store import DiskCache
from unbraid.errors import TrainingError
from unbraid.files import replacing

FEWEST_TURNS = 200
_KEPT_FIELDS = ("speaker", "speaker_id", "text", "time", "kind")

#: Some of a channel's messages, and how many the whole channel has.
ChannelPart = tuple[list[Message], int]


class Spool:
    """Holds the messages that have company in their channel, each channel's together.

    No link, thread or id is stored, so nothing later can read a label.

    Args:
        sees_bots: Whether a cue reads `meta["bot"]`. If none does, it stays out of the fingerprint.
        by_topic: Whether each topic of a channel counts as a channel.

    Attributes:
        size: How many messages it holds.
        fingerprint: A digest of them.
        path, stamp: What `moved` was given. Before that, its file is a temporary one.
    """

    path: Path | None = None
    stamp: str | None = None

    def __init__(
        self, messages: Iterable[Message], *, sees_bots: bool = False, by_topic: bool = True
    ) -> None:
        self._kept_meta, self._by_topic = ["action", "new_nick"] + ["bot"] * sees_bots, by_topic
        self._store = temporary_database("CREATE TABLE arrived (channel, spoken, record)")
        self._digest, self._speakers = hashlib.sha256(), set[str | None]()
        with sqlite_errors():
            self._store.executemany("INSERT INTO arrived VALUES (?, ?, ?)", self._rows(messages))
            self._store.executescript(
                """
                CREATE TABLE sizes (channel INTEGER PRIMARY KEY, size);
                INSERT INTO sizes SELECT channel, sum(spoken) FROM arrived GROUP BY channel;
                CREATE TABLE ordered AS SELECT channel, size, record FROM arrived
                    JOIN sizes USING (channel) WHERE size > 1 ORDER BY channel, arrived.rowid;
                DROP TABLE arrived;
                """
            )
        self.size: int = self._store.execute("SELECT count(*) FROM ordered").fetchone()[0]
        self.fingerprint = self._digest.hexdigest()
        self._require_enough()

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a spool that was moved to this path."""
        spool = cls.__new__(cls)
        # It never changes, so it needs none of the locks that a shared disk may lack.
        spool._store = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1&mode=ro", uri=True)
        weakref.finalize(spool, spool._store.close)
        spool.path = path
        facts = spool._store.execute("SELECT size, fingerprint, stamp FROM facts").fetchone()
        spool.size, spool.fingerprint, spool.stamp = facts
        return spool

    @classmethod
    def kept(cls, path: Path, stamp: str | None) -> Self | None:
        """Return the spool at this path, if there is one that opens and has this stamp."""
        with suppress(sqlite3.Error):
            if stamp and (spool := cls.open(path)).stamp == stamp:
                return spool
        return None

    def moved(self, path: Path, stamp: str | None) -> Self:
        """Return the spool in a file that outlasts the process. This one is closed."""
        facts = "CREATE TABLE facts AS SELECT ? AS size, ? AS fingerprint, ? AS stamp"
        with closing(self), replacing(path) as draft, sqlite_errors(f"cannot write {path}"):
            self._store.execute(facts, (self.size, self.fingerprint, stamp))
            self._store.execute("VACUUM INTO ?", (str(draft),))
        return self.open(path)

    def close(self) -> None:
        self._store.close()

    def read(self, span: range) -> Iterator[ChannelPart]:
        query = "SELECT channel, size, record FROM ordered WHERE rowid > ? AND rowid <= ?"
        rows = self._store.execute(f"{query} ORDER BY rowid", (span.start, span.stop))
        for (_, size), group in groupby(rows, lambda row: row[:2]):
            yield [Message(**json.loads(row[2])) for row in group], size

    def _rows(self, messages: Iterable[Message]) -> Iterator[tuple[int, bool, str]]:
        numbers, count = DiskCache(), 0
        for message in messages:
            channel = scope(message) if self._by_topic else message.channel or ""
            if (number := numbers.get(channel)) is None:
                number = numbers[channel] = count = count + 1
            fields = message.to_record()
            kept = {name: fields[name] for name in _KEPT_FIELDS}
            meta = {name: message.meta[name] for name in self._kept_meta if name in message.meta}
            record = json.dumps(kept | {"meta": meta})
            self._digest.update(f"{number}{record}".encode())
            if message.kind != "system" and len(self._speakers) < 2:
                self._speakers.add(message.speaker_id)
            yield number, message.kind != "system", record

    def _require_enough(self) -> None:
        query = "SELECT total(size), total(max(size - 1, 0)) FROM sizes"
        spoken, turns = self._store.execute(query).fetchone()
        if not spoken:
            raise TrainingError("the corpus is empty: it has no spoken messages")
        if len(self._speakers) < 2:
            raise TrainingError("the corpus has only one speaker, so nobody replies to anybody")
        if turns < FEWEST_TURNS:
            raise TrainingError(
                f"the corpus is too small: {turns:.0f} messages follow another in their channel, "
                f"and pre-training needs {FEWEST_TURNS}"
            )
