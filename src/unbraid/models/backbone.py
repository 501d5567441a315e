"""A multilingual transformer in int8, which reads each text alone.

`unbraid.trainers.encoder.packing` writes its files. Activations are scaled token by token, and
only texts of one length share a run, so what it makes of a text never depends on the others.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from unbraid.errors import ModelError
from unbraid.features.table import Array
from unbraid.models.session import open_session

SHIPPED = Path(__file__).with_name("shipped") / "transformer"
PIECES, WORDS, SCALES, LAYERS = "pieces.model", "words.npy", "scales.npy", "backbone.onnx"
#: The most tokens of a text that are read, with the two that open and close it.
MOST_TOKENS = 32

# XLM-R's numbering: SentencePiece's ids move up by one, to make room for these.
_OPEN, _CLOSE, _UNKNOWN = 0, 2, 3
_TOKENS_AT_ONCE = 384
#: What would use up the tokens and says nothing: an address's scheme, long ids, hashes and keys.
_OPAQUE = re.compile(r"https?://(?:www\.)?|\d{7,}|(?=[A-Za-z]*\d)[A-Za-z\d]{20,}")
#: The two numbers that each byte of the word table stands for.
_LEVELS = np.stack(np.divmod(np.arange(256), 16), 1).astype(np.float32) - 7.5

T = TypeVar("T")


class Reading(NamedTuple):
    """What the backbone makes of one text.

    Attributes:
        meaning: The mean of the last layer's tokens, (width,).
        states: The tokens at a middle layer, each scaled to fill int8, (tokens, width).
    """

    meaning: Array
    states: Array


class Backbone:
    """Reads texts on so many threads."""

    def __init__(self, folder: Path = SHIPPED, *, device: str = "cpu", threads: int = 1) -> None:
        from sentencepiece import SentencePieceProcessor

        self.threads = threads
        self._session = open_session(folder / LAYERS, threads=1, device=device)
        try:
            self._splitter = SentencePieceProcessor(str(folder / PIECES))
            self._words = np.load(folder / WORDS, mmap_mode="r").view(np.ndarray)
            self._scales = np.load(folder / SCALES).astype(np.float32)
        except (OSError, RuntimeError, ValueError) as error:
            raise ModelError(f"{folder} is damaged: {error}") from error

    def tokenise(self, text: str) -> Array:
        # Lone surrogates cannot be encoded, and become question marks.
        plain = _OPAQUE.sub("", text[:400]).encode("utf-8", "replace")
        pieces = self._splitter.encode(plain)[: MOST_TOKENS - 2]
        return np.array([_OPEN, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _CLOSE])

    def read(self, texts: Sequence[str]) -> list[Reading]:
        tokens = [self.tokenise(text) for text in texts]

        def run(rows: list[int]) -> list[Reading]:
            ids = np.stack([tokens[row] for row in rows])
            words = _LEVELS[self._words[ids]].reshape(*ids.shape, -1) * self._scales[ids, None]
            last, states = self._session.run(None, {"words": words})
            # Each text is averaged alone: a batch's sums would be rounded in another order.
            return list(map(Reading, (text.mean(0) for text in last), states))

        return by_length(run, [len(ids) for ids in tokens], self.threads)


def by_length(
    run: Callable[[list[int]], Sequence[T]], lengths: Sequence[int], threads: int = 1
) -> list[T]:
    """Call `run` on batches of rows of equal length, and return its results in the rows' order."""
    alike = defaultdict(list)
    for row, length in enumerate(lengths):
        alike[length].append(row)
    batches = []
    for length, rows in sorted(alike.items(), reverse=True):
        size = _TOKENS_AT_ONCE // length
        batches += [rows[first : first + size] for first in range(0, len(rows), size)]
    with ThreadPoolExecutor(threads) as pool:
        results = (pool.map if min(threads, len(batches)) > 1 else map)(run, batches)
        found = dict(
            pair for both in zip(batches, results, strict=True) for pair in zip(*both, strict=True)
        )
    return [found[row] for row in range(len(lengths))]
