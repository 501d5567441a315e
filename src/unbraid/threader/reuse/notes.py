"""The file in which one run leaves what the next can reuse.

It is a SQLite database followed by a seal: the SHA-256 of the run's settings and of the database.
A run works on a copy, which takes the file's place at the end.
"""

import hashlib
import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from unbraid.chat import Embedding
from unbraid.chat.database import as_bytes, as_text, sqlite_errors
from unbraid.files import replacing
from unbraid.models.embedders import BUILT_IN
from unbraid.models.runner import Model
from unbraid.models.transformer import has_meaning
from unbraid.threader.batching import Slot
from unbraid.threader.channel import Channel
from unbraid.threader.options import LinkOptions
from unbraid.threader.state import pack, unpack

# Notes with another number are worked out anew. Raise it whenever a release changes their meaning.
_MAGIC = b"unbraid notes 2\n"
_SEAL = hashlib.sha256().digest_size
_SETUP = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS channels (name PRIMARY KEY, size, digest, window);
    CREATE TABLE IF NOT EXISTS messages (
        name, position, person, named, parents, vector, PRIMARY KEY (name, position)
    );
"""

logger = logging.getLogger("unbraid")


class Notes:
    """What the model made of each message, and the last window of each long channel.

    Attributes:
        earlier: Whether these began as an earlier run's notes.
    """

    def __init__(self, database: sqlite3.Connection, embedder: str, *, earlier: bool) -> None:
        self._run, self._embedder, self.earlier = database.execute, embedder, earlier

    def channel(self, name: str) -> tuple[int, bytes]:
        """Return how many messages a channel had, and their digest."""
        return self._one("SELECT size, digest FROM channels WHERE name = ?", name) or (0, b"")

    def window(self, name: str) -> Channel:
        return unpack(json.loads(*self._one("SELECT window FROM channels WHERE name = ?", name)))

    def n_spoken(self, name: str, start: int) -> int:
        """Count a channel's messages from this position on, without its system lines."""
        query = "SELECT count(*) FROM messages WHERE name = ? AND position >= ? AND person"
        return self._one(query, name, start)[0]

    def restore(self, name: str, position: int, slot: Slot) -> None:
        """Give a slot what `add` noted for this place in its channel."""
        query = "SELECT * FROM messages WHERE name = ? AND position = ?"
        _, _, slot.person, named, parents, vector = self._one(query, name, position)
        slot.named, slot.parents = named and json.loads(named), msgspec.msgpack.decode(parents)
        if vector:
            slot.message.embedding = Embedding(self._embedder, np.frombuffer(vector, np.float32))

    def add(self, position: int, slot: Slot) -> None:
        named, parents = slot.named and json.dumps(slot.named), msgspec.msgpack.encode(slot.parents)
        vector = slot.message.embedding and slot.message.embedding.vector.tobytes()
        row = slot.scope, position, slot.person, named, parents, vector
        self._one("REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?)", *row)

    def end_channel(self, name: str, size: int, digest: bytes, window: Channel | None) -> None:
        packed = window and json.dumps(pack(replace(window, linked=[])))
        self._one("REPLACE INTO channels VALUES (?, ?, ?, ?)", name, size, digest, packed)

    def forget(self, name: str) -> None:
        self._one("DELETE FROM messages WHERE name = ?", name)
        self._one("DELETE FROM channels WHERE name = ?", name)

    def keep_only(self, wanted: Callable[[str], object]) -> None:
        for (key,) in self._run("SELECT name FROM channels"):
            if not wanted(name := as_text(key)):
                self.forget(name)

    def _one(self, statement: str, name: str, *values: object) -> Any:
        return self._run(statement, (as_bytes(name), *values)).fetchone()


@contextmanager
def open_notes(path: Path, model: Model, options: LinkOptions) -> Iterator[Notes]:
    """Yield the notes at `path`, or empty ones unless those are whole and had these settings."""
    settings = _settings(model, options)
    with replacing(path) as draft:
        draft.touch(0o600)
        earlier = _copy_if_sound(path, draft, settings)
        with (
            sqlite_errors(f"cannot write {path}"),
            closing(sqlite3.connect(draft, check_same_thread=False)) as database,
        ):
            database.executescript(_SETUP)
            yield Notes(database, model.config.vectors, earlier=earlier)
            database.commit()
        seal = _seal(draft, settings)
        with draft.open("ab") as file:
            file.write(seal + _MAGIC)


def _settings(model: Model, options: LinkOptions) -> str:
    """Spell out all that the notes depend on, apart from the chat."""
    # The backbone may be a path, which would tie the notes to the place of the install.
    config = asdict(model.config) | {"backbone": Path(model.config.backbone).name}
    settings = [config, options.lookahead, options.single_thread, options.max_gap]
    if not (model.config.vectors in BUILT_IN or has_meaning(model.config.vectors)):
        # A sentence encoder from outside may change under its name, so a vector stands for it.
        sample = ["Does anyone know why the printer says that it is offline?"]
        settings.append(model.encode(sample, sample).vectors.tolist())
    return ascii([*settings, options.vectors])


def _copy_if_sound(path: Path, draft: Path, settings: str) -> bool:
    """Copy the database, without its seal, to `draft`. Return False if the seal does not fit."""
    if not path.exists():
        logger.info("nothing to reuse yet: threading everything, and keeping notes in %s", path)
        return False
    shutil.copyfile(path, draft)
    with draft.open("rb+") as file:
        end = file.seek(max(file.seek(0, os.SEEK_END) - _SEAL - len(_MAGIC), 0))
        seal = file.read()
        file.truncate(end)
    if seal == _seal(draft, settings) + _MAGIC:
        return True
    logger.warning(
        "threading everything: %s is damaged, or is from another release, model or options", path
    )
    os.truncate(draft, 0)
    return False


def _seal(path: Path, settings: str) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(settings.encode())).digest()
