"""The messages' sentence vectors, as bytes in the file and as one matrix in memory."""

import sqlite3
from collections.abc import Sequence

import numkong
import numpy as np

from unbraid.features.table import Array
from unbraid.models.embedders import load_embedder

# A number of a unit vector this wide is seldom beyond a half, and so this fills a signed byte.
_SCALE = 254


def to_bytes(vectors: Array) -> list[bytes]:
    """Return each unit vector of (texts, width) as it is stored."""
    return [row.tobytes() for row in _rounded(vectors)]


class Vectors:
    """Every searchable message's vector. A search compares them all, so it misses none.

    Attributes:
        numbers: The messages' numbers, in rising order. A row is a place in this array.
        embedder: What made the vectors, and so must make those of queries.
    """

    def __init__(self, database: sqlite3.Connection, embedder: str) -> None:
        """Raises ValueError if a stored vector has the wrong length."""
        self.embedder = load_embedder(embedder, threads=1)
        numbers, values = [], bytearray()
        for number, vector in database.execute("SELECT * FROM vectors ORDER BY number"):
            numbers.append(number)
            values += vector
        self.numbers = np.array(numbers, np.int64)
        self._matrix = np.frombuffer(values, np.int8).reshape(len(numbers), self.embedder.width)

    def cosines(self, query: Array) -> Array:
        """Return the cosine of each row with a unit vector, (rows,)."""
        products = numkong.cdist(_rounded(query[None]), self._matrix, metric="dot")
        return np.asarray(products)[0] / _SCALE**2

    def rows(self, numbers: Array | Sequence[int]) -> Array:
        """Return the rows of those of the messages that have a vector."""
        rows = np.minimum(self.numbers.searchsorted(numbers), len(self.numbers) - 1)
        return rows[self.numbers[rows] == numbers]

    def at(self, rows: Array) -> Array:
        """Return the vectors of these rows, (rows, width)."""
        return self._matrix[rows] / np.float32(_SCALE)


def _rounded(vectors: Array) -> Array:
    return np.clip(np.rint(vectors * _SCALE), -127, 127).astype(np.int8)
