"""Bring an index up to date with an export.

A link can depend on all that its channel has said before. So a channel that changed is threaded
again from its stored messages, and an index that grew day by day equals one that was made at once.
The slow part, a transformer's reading of each text, is done only once.
"""

import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any

import numpy as np

from unbraid.chat import Message
from unbraid.chat.identity import DEFAULT_CHANNEL
from unbraid.chat.store import DiskLists
from unbraid.errors import InputError
from unbraid.insights import DEFAULT_MODEL, questions
from unbraid.models.embedders import BUILT_IN
from unbraid.models.folder import locate, read_config
from unbraid.models.multilingual import MULTILINGUAL, StaticVectors
from unbraid.models.runner import Model
from unbraid.models.transformer import MEANING_WIDTH, TRANSFORMER, has_meaning
from unbraid.progress import tracked
from unbraid.search.database import numbers_of, read_settings, save_settings
from unbraid.search.encodings import RememberingModel
from unbraid.search.entries import Entry, keyed, to_entry, to_messages
from unbraid.search.merging import merged
from unbraid.search.terms import text_terms
from unbraid.search.vectors import to_bytes
from unbraid.threader import Threader
from unbraid.threader.origin import ModelOrigin
from unbraid.writers.escapes import encodable

_BLOCK = 512
# What a browser or a file manager adds to the name of a second download.
_COPY = re.compile(r" ?\(\d+\)$| - Copy$")

logger = logging.getLogger("unbraid")


@dataclass
class Changes:
    """How many messages a run added and removed. An edited one counts as both."""

    added: int = 0
    removed: int = 0


class Update:
    """One run on an index that is open for writing."""

    def __init__(self, database: sqlite3.Connection, model: str | os.PathLike[str] | None) -> None:
        self._database, self._settings = database, read_settings(database)
        self._origin = ModelOrigin.find(model or self._settings.get("model", DEFAULT_MODEL))
        self._config = read_config(locate(self._origin.place))
        self._has_meaning = has_meaning(self._config.vectors)

    def add(self, messages: Iterable[Message], *, pseudonymised: bool) -> Changes:
        """Merge the messages into their channels, with one channel in memory at a time."""
        entries = DiskLists[Entry](capacity=50_000)
        platform_ids: dict[str, str | None] = {}
        for message in messages:
            name = encodable(message.channel or DEFAULT_CHANNEL)
            if not platform_ids.get(name):
                platform_ids[name] = encodable(str(message.meta.get("channel_id") or "")) or None
            entries.add(name, to_entry(message))
        stale = self._adopt_model()
        self._require_same_naming(pseudonymised)

        changes, taken = Changes(), set[int]()
        for name, platform_id in platform_ids.items():
            channel = self._channel(name, platform_id, taken)
            taken.add(channel)
            old = self._entries(channel)
            new = keyed(entries.pop(name), old)
            if pseudonymised and old and new[0].content != old[0].content:
                raise InputError(
                    f"pseudonyms are numbered from a chat's start, so the channel {name!r} of a "
                    "pseudonymised index takes only an export that begins where it does"
                )
            result = merged(old, new, name)
            changes.added += result.added
            changes.removed += result.removed
            if result.entries != old:
                stale.discard(channel)
                self._rewrite(channel, result.entries)
        for channel in sorted(stale):
            self._rewrite(channel, self._entries(channel))
        if changes.removed:
            # Until its segments are merged, the word index only marks a text's words as deleted.
            self._database.execute("INSERT INTO words (words) VALUES ('optimize')")
        return changes

    @cached_property
    def _model(self) -> Model:
        return self._origin.load()

    def _adopt_model(self) -> set[int]:
        """State the model in the index. Return the channels that another model threaded."""
        checksums = json.dumps(self._origin.checksums)
        vectors = TRANSFORMER if self._has_meaning else MULTILINGUAL
        save_settings(
            self._database, model=self._origin.place, checksums=checksums, vectors=vectors
        )
        if self._settings.get("checksums", checksums) == checksums:
            return set()
        logger.info("the index was made by another model, so all of it is threaded again")
        self._database.execute("DELETE FROM encodings")
        return {channel for (channel,) in self._database.execute("SELECT channel FROM channels")}

    def _require_same_naming(self, pseudonymised: bool) -> None:
        names = "pseudonyms" if pseudonymised else "real"
        if self._settings.get("names", names) != names:
            advice = "without" if pseudonymised else "with"
            raise InputError(f"the index was made {advice} --pseudonymise, and must be updated so")
        save_settings(self._database, names=names)

    def _channel(self, name: str, platform_id: str | None, taken: set[int]) -> int:
        """Return the number of this channel, which is added if it is new.

        Args:
            taken: The channels that other channels of the same input have matched.
        """
        known = self._database.execute("SELECT channel, name, platform_id FROM channels").fetchall()
        free = [row for row in known if row[0] not in taken]
        # The platform's id outlasts a new name, and tells two servers' #general apart.
        found = [channel for channel, _, its_id in free if platform_id and its_id == platform_id]
        found += [c for c, its, its_id in free if its == name and not (platform_id and its_id)]
        found += [c for c, its, _ in free if not platform_id and its == _COPY.sub("", name)]
        if found:
            return found[0]
        names = {its for _, its, _ in known}
        unique = next(n for k in count(1) if (n := name if k == 1 else f"{name}~{k}") not in names)
        statement = "INSERT INTO channels (name, platform_id) VALUES (?, ?)"
        return self._database.execute(statement, (unique, platform_id)).lastrowid or 0

    def _entries(self, channel: int) -> list[Entry]:
        query = f"SELECT {', '.join(Entry._fields)} FROM messages WHERE number BETWEEN ? AND ?"
        return list(map(Entry._make, self._database.execute(query, numbers_of(channel))))

    def _rewrite(self, channel: int, entries: list[Entry]) -> None:
        """Thread a channel, and write the rows that differ from those in the index."""
        run, (first, last) = self._database.execute, numbers_of(channel)
        findings, vectors = self._threaded(channel, entries)
        for number, entry, found, vector in zip(count(first), entries, findings, vectors):
            row = (number, *entry, *found)
            if run("SELECT * FROM messages WHERE number = ?", [number]).fetchone() != row:
                run(f"REPLACE INTO messages VALUES ({', '.join('?' * len(row))})", row)
                terms = " ".join(text_terms(f"{entry.speaker} {entry.text}")) if vector else ""
                self._put("words", "terms", number, terms)
            self._put("vectors", "vector", number, vector)
        for table in ("messages", "words", "vectors"):
            run(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", (first + len(entries), last))

    def _put(self, table: str, column: str, number: int, value: str | bytes) -> None:
        """Set a message's value in a table. An empty value removes its row."""
        run = self._database.execute
        stored = run(f"SELECT {column} FROM {table} WHERE rowid = ?", [number]).fetchone()
        if stored and not value:
            run(f"DELETE FROM {table} WHERE rowid = ?", [number])
        elif value and stored != (value,):
            run(f"REPLACE INTO {table} (rowid, {column}) VALUES (?, ?)", (number, value))

    def _threaded(self, channel: int, entries: list[Entry]) -> tuple[list[list[Any]], list[bytes]]:
        """Return each message's columns from `id` on, and its vector if it can be searched."""
        query = "SELECT name FROM channels WHERE channel = ?"
        (name,) = self._database.execute(query, [channel]).fetchone()
        model, first = self._model, numbers_of(channel)[0]
        if self._config.backbone not in BUILT_IN and not self._config.tokens:
            model = RememberingModel(model, self._database, channel)
        linked = Threader(model).link(to_messages(entries, name), vectors=True)
        shown = tracked(linked, f"threading {ascii(name)[1:-1]}", len(entries), unit="messages")
        numbers: dict[str | None, int] = {}
        threads: dict[str | None, int] = {}
        findings: list[list[Any]] = []
        vectors: list[bytes] = []

        def noted() -> Iterator[Message]:
            while block := list(islice(shown, _BLOCK)):
                for message in block:
                    numbers[message.id] = number = first + len(findings)
                    thread = threads.setdefault(message.thread, number)
                    parent = numbers.get(message.reply_to)
                    findings.append([message.id, parent, thread, message.thread, None, None])
                vectors.extend(self._vectors(block))
                yield from block

        for question in questions(noted()):
            outcome = question.status, numbers.get(question.answer_id)
            findings[numbers[question.id] - first][-2:] = outcome
        if isinstance(model, RememberingModel):
            model.forget_unused()
        return findings, vectors

    def _vectors(self, messages: list[Message]) -> list[bytes]:
        """Return each message's stored vector, which is empty for a notice or with no text."""
        spoken = [m for m in messages if m.kind == "message" and m.text.strip()]
        if self._has_meaning:
            vectors = np.array([m.embedding.vector[:MEANING_WIDTH] for m in spoken if m.embedding])
        else:
            vectors = self._static.embed([message.text for message in spoken])
        found = dict(zip((m.id for m in spoken), to_bytes(vectors), strict=True))
        return [found.get(message.id, b"") for message in messages]

    @cached_property
    def _static(self) -> StaticVectors:
        return StaticVectors()
