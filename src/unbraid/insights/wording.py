"""What a text alone says: its cues, its word pieces and their vectors."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from unbraid.features.table import Array
from unbraid.models.multilingual import SUBJECT_WIDTH, StaticVectors, unit
from unbraid.models.pieces import split_pieces

#: Word pieces, and pairs of them, are hashed into 2 ** BUCKET_BITS buckets.
BUCKET_BITS = 15

_MOST_CHARACTERS = 2_000
# `split_pieces` reads 300 characters of a text.
_HALF = 149
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.S)
_ADDRESS = re.compile(r"\w{2,10}://\S+")
_MENTION = re.compile(r"<?@[\w.:!-]+>?|<a?:\w+:\d+>")
_QUOTED_LINE = re.compile(r"^>.*", re.M)
_PLACEHOLDER = re.compile(r"\[(?:media|photo|image|video|sticker|file|attachment)\]", re.I)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?؟।]+(?=\s)|[。！？]+|$)", re.M)
_QUESTION_MARK = re.compile(r"\?(?![a-z0-9=])|[？؟¿]")
# Each repeat of a word would add its weight again, until spam seemed a certain question.
_REPEATS = re.compile(r"(?<!\S)(\S+\s)\1{3,}")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def prose(text: str) -> str:
    """Return the writer's own words: the text without code, addresses, mentions and quotes."""
    text = _PLACEHOLDER.sub("", text[:_MOST_CHARACTERS])
    text = _QUOTED_LINE.sub("", _CODE.sub(" ", text))
    if "://" in text:
        text = _ADDRESS.sub(" ", text)
    return _MENTION.sub(" ", text).strip()


def has_question_mark(words: str) -> bool:
    return _QUESTION_MARK.search(words) is not None


def _asked_part(words: str) -> str:
    """Return the sentences that have a question mark."""
    if not has_question_mark(words):
        return ""
    return " ".join(filter(has_question_mark, _SENTENCE.findall(words)))


def _gist(words: str) -> str:
    """Return the start of a long text, and what it asks or else its end."""
    if len(words) <= 2 * _HALF:
        return words
    rest = words[_HALF:]
    return f"{words[:_HALF]} {_asked_part(rest)[:_HALF] or rest[-_HALF:]}"


#: Signs in a text that hold in any language. Each is given the whole text and its prose.
TEXT_CUES: dict[str, Callable[[str, str], float]] = {
    "question_mark": lambda _, words: has_question_mark(words),
    "ends_in_question_mark": lambda _, words: has_question_mark(words[-3:]),
    "share_of_questions": lambda _, words: len(_asked_part(words)) / max(len(words), 1),
    "several_question_marks": lambda _, words: len(_QUESTION_MARK.findall(words)) > 1,
    "exclamation_mark": lambda _, words: "!" in words or "！" in words,
    "no_words": lambda _, words: not any(map(str.isalpha, words)),
    # Bytes, since a character says more in the scripts where it takes more of them.
    "very_short": lambda _, words: len(words.encode(errors="replace")) < 16,
    "length": lambda _, words: math.log1p(len(words.encode(errors="replace"))) / 5,
    "lines": lambda _, words: math.log1p(words.count("\n")) / 2,
    "address": lambda text, _: "://" in text,
    "code": lambda text, _: "`" in text,
    "mention": lambda text, _: "@" in text,
}


class Wording(NamedTuple):
    """What the models see of some texts, a row for each.

    Attributes:
        cues: `TEXT_CUES`, (texts, cues).
        subjects: Static sentence vectors of unit length, in which rare pieces count most.
        manners: The vectors of the first piece, of the last, and of all alike. They carry words
            such as "how" and "thanks" over to other languages, (texts, 3 * `SUBJECT_WIDTH`).
        buckets: The pieces and their pairs, which tell the wording of the languages that were
            trained on, (texts, 2 ** `BUCKET_BITS`).
    """

    cues: Array
    subjects: Array
    manners: Array
    buckets: sparse.csr_array

    @property
    def dense(self) -> Array:
        return np.hstack([self.cues, self.subjects, self.manners])


def wording(texts: Sequence[str]) -> Wording:
    """Describe the texts. A row never depends on the others."""
    proses = [_REPEATS.sub(r"\1", prose(text)) for text in texts]
    cues = [[cue(*pair) for cue in TEXT_CUES.values()] for pair in zip(texts, proses, strict=True)]
    ids, bounds = split_pieces([_gist(words) for words in proses])
    # A text with no pieces gets the unknown one.
    if (empty := bounds[1:] == bounds[:-1]).any():
        ids, bounds = np.insert(ids, bounds[:-1][empty], 0), bounds + np.append(0, empty.cumsum())
    return Wording(np.array(cues, np.float32), *_table().pooled(ids, bounds), _buckets(ids, bounds))


class _PieceTable(StaticVectors):
    def pooled(self, ids: Array, bounds: Array) -> tuple[Array, Array]:
        """Return `Wording.subjects` and `Wording.manners`."""
        pieces = self._vectors(ids) / np.float32(SUBJECT_WIDTH**0.5)
        shares = np.stack([self._weights[ids], _shares(bounds)], 1)
        sums = [shares[a:b].T @ pieces[a:b] for a, b in pairwise(bounds.tolist())]
        weighted, alike = np.array(sums, np.float32).reshape(-1, 2, SUBJECT_WIDTH).swapaxes(0, 1)
        return unit(weighted), np.hstack([pieces[bounds[:-1]], pieces[bounds[1:] - 1], alike])


_table = cache(_PieceTable)


def _shares(bounds: Array) -> Array:
    """Return a value for each piece, such that a text's values have length 1."""
    lengths = bounds[1:] - bounds[:-1]
    return np.repeat(np.maximum(lengths, 1) ** -0.5, lengths).astype(np.float32)


def _buckets(ids: Array, bounds: Array) -> sparse.csr_array:
    own = ids.astype(np.uint64) + np.uint64(2)
    before = np.concatenate([own[:1], own[:-1]])
    before[bounds[:-1]] = 1
    hashes = np.stack([own, own + (before << np.uint64(20))], 1).ravel() * _MIX
    columns = (hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.int32)
    shape = len(bounds) - 1, 1 << BUCKET_BITS
    return sparse.csr_array((_shares(bounds).repeat(2), columns, 2 * bounds), shape)
