"""Sentence vectors in some fifty languages, from a table of word pieces that ships in the wheel.

A text's vector is a weighted sum of its pieces' vectors, so there is no network to run. A word
that the table lacks, as it does Spanish "perro", falls into pieces: it still matches itself, but
not its translations.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unbraid.features.phrases import PHRASES
from unbraid.features.table import Array
from unbraid.models.pieces import FOLDER, OPENING, piece_ids, split_pieces

MULTILINGUAL = "multilingual"
MULTILINGUAL_CHAT = "multilingual-chat"
SUBJECT_WIDTH = 128

_TEXTS_AT_ONCE = 128
#: The two numbers that each byte of the table stands for, viewed as one so that one look-up does.
_LEVELS = ((np.stack(np.divmod(np.arange(256), 16), 1).astype(np.float32) - 7.5) / 3).view(np.int64)
#: A piece whose cosine with a kind of phrase is below this has nothing to do with it.
_UNRELATED = 0.35

Floats = NDArray[np.float32]


class StaticVectors:
    """An `Embedder`. Rare pieces count most, so the vector says what a text is about."""

    name, width = MULTILINGUAL, SUBJECT_WIDTH

    def __init__(self) -> None:
        self._table = np.load(FOLDER / "vectors.npy", mmap_mode="r").view(np.ndarray)
        self._weights = np.load(FOLDER / "weights.npy").astype(np.float32)

    def embed(self, texts: Sequence[str]) -> Floats:
        vectors = np.zeros((len(texts), self.width), np.float32)
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            ids, bounds = split_pieces(texts[first : first + _TEXTS_AT_ONCE])
            if len(rows := (bounds[:-1] < bounds[1:]).nonzero()[0]):
                spans = [slice(*span) for span in pairwise([*bounds[rows].tolist(), len(ids)])]
                vectors[first + rows] = self._pool(self._weights[ids], self._vectors(ids), spans)
        return vectors

    def pieces(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Return the weight and the unit vector of each known piece that any of the texts has."""
        ids = np.setdiff1d(split_pieces(texts).ids, [0])
        return self._weights[ids], unit(self._vectors(ids))

    def _pool(self, weights: Floats, pieces: Floats, spans: list[slice]) -> Floats:
        """Return a vector for each span of pieces.

        Each has a product of its own, whose rounding therefore does not depend on the others.
        """
        return unit(np.array([weights[span].dot(pieces[span]) for span in spans]))

    def _vectors(self, ids: Array) -> Floats:
        return _LEVELS.take(self._table.take(ids, 0), mode="wrap").view(np.float32)


class ChatVectors(StaticVectors):
    """The same, followed by how near the first piece, and any piece, is to each kind of `PHRASES`.

    That carries thanks, greetings and the like over to languages that the lists lack.
    """

    name, width = MULTILINGUAL_CHAT, SUBJECT_WIDTH + 2 * len(PHRASES)

    def __init__(self) -> None:
        super().__init__()
        centres = []
        for words in map(str.split, PHRASES.values()):
            openings = piece_ids([OPENING + word for word in words])
            ids = np.where(openings, openings, piece_ids(words))
            centres.append(self._vectors(ids[ids > 0]).mean(0))
        # Every piece's vector has this length, so a product with a centre is their cosine.
        self._centres = unit(np.array(centres)).T / np.float32(SUBJECT_WIDTH**0.5)

    def _pool(self, weights: Floats, pieces: Floats, spans: list[slice]) -> Floats:
        cosines = np.concatenate([pieces[span] @ self._centres for span in spans])
        starts = [span.start for span in spans]
        nearest = np.concatenate([cosines[starts], np.maximum.reduceat(cosines, starts)], 1)
        kinds = np.minimum(np.maximum(nearest - _UNRELATED, 0), _UNRELATED)
        return np.concatenate([super()._pool(weights, pieces, spans), kinds], 1)


def unit(vectors: Floats) -> Floats:
    lengths: Array = np.sqrt(np.add.reduce(vectors * vectors, -1, keepdims=True))
    return np.divide(vectors, np.maximum(lengths, 1e-9))
