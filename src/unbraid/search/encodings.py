"""Keep what a transformer made of each text, so that threading a channel again is quick."""

import hashlib
import sqlite3
from collections.abc import Sequence

import numpy as np

from unbraid.features.inputs import PassInputs
from unbraid.features.rows import EncodedText
from unbraid.features.table import Array
from unbraid.models.runner import Model


class RememberingModel:
    """A `Model` for one channel, which encodes only the texts that the index has no vector for.

    Vectors are kept in half precision. New ones are rounded alike before they are used, so a link
    never depends on which run encoded its text.
    """

    def __init__(self, model: Model, database: sqlite3.Connection, channel: int) -> None:
        self.config = model.config
        self._model, self._database, self._channel = model, database, channel
        query = "SELECT digest FROM encodings WHERE channel = ?"
        self._unused = {digest for (digest,) in database.execute(query, [channel])}

    def encode(self, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
        digests = [hashlib.blake2b(body.encode(), digest_size=16).digest() for body in bodies]
        self._unused.difference_update(digests)
        found = {digest: self._stored(digest) for digest in digests}
        missing = {d: body for d, body in zip(digests, bodies, strict=True) if not found[d]}
        if missing:
            new = list(missing.values())
            vectors = self._model.encode(new, new).vectors.astype("<f2")
            found.update(zip(missing, map(bytes, vectors), strict=True))
            rows = ((self._channel, digest, found[digest]) for digest in missing)
            self._database.executemany("INSERT INTO encodings VALUES (?, ?, ?)", rows)
        vectors = np.frombuffer(b"".join(map(found.__getitem__, digests)), "<f2")
        vectors = vectors.reshape(len(bodies), self.config.vector_width).astype(np.float32)
        return EncodedText(vectors, np.empty((len(bodies), 0), np.int32))

    def run(self, name: str, inputs: PassInputs[Array]) -> Array:
        return self._model.run(name, inputs)

    def forget_unused(self) -> None:
        """Delete the vectors of texts that the channel no longer has, once it is threaded."""
        rows = ((self._channel, digest) for digest in self._unused)
        self._database.executemany("DELETE FROM encodings WHERE channel = ? AND digest = ?", rows)

    def _stored(self, digest: bytes) -> bytes:
        query = "SELECT vector FROM encodings WHERE channel = ? AND digest = ?"
        row = self._database.execute(query, (self._channel, digest)).fetchone()
        return row[0] if row else b""
