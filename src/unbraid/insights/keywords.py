"""The few words that say what a thread is about. `recipes/keywords.py` trains their weights."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.words import UNSPACED, is_unspaced, split_words
from unbraid.features.phrases import PHRASES
from unbraid.features.table import Array
from unbraid.insights.wording import prose, wording
from unbraid.models.pieces import FOLDER, OPENING, split_pieces

N_KEYWORDS = 5
WEIGHTS = Path(__file__).with_name("keywords.npz")

#: A word that is less topical than the first is no keyword. Above the second are mostly oddities.
_LEAST_TOPICAL, _MOST_TOPICAL = 0.7, 1.6
# People echo greetings and thanks too, which would make them seem topical.
_STOCK_WORDS = frozenset(" ".join(PHRASES.values()).split())
_BUCKETS = 1 << 18
_MOST_REMEMBERED = 100_000
_WORDS_AT_ONCE = 4_096
_SETTLED_SECONDS = 3_600
_SETTLED_MESSAGES = 10
_KANA = re.compile("[\u3040-\u30ff]")
# In Japanese a run of katakana or a short run of kanji is a word, and hiragana is mostly grammar.
_JAPANESE_WORD = re.compile(r"[\u30a1-\u30fa\u30fc]{2,}|(?<![\u3400-\u9fff])[\u3400-\u9fff]{2,4}")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_EMOJI_NAME = re.compile(r":[\w+-]+:")
_NAME_IN_CODE = re.compile(r"(?<!`)`([\w.-]+)`")


class Keywords:
    """Gives the keywords of one channel's threads, which it must be shown in order.

    A word weighs more the more topical it is, and the fewer earlier threads have it. Only the first
    hour of those threads counts, so a thread's keywords stay as they are when the chat goes on.
    """

    def __init__(self) -> None:
        self._n_threads = 0
        self._holders = np.zeros(_BUCKETS, np.int32)
        self._topical: dict[str, float] = {}

    def of(self, thread: Sequence[Message]) -> list[str]:
        """Return the thread's keywords, the best first, and count it among the earlier threads."""
        spoken = [message for message in thread if message.kind == "message"]
        people = {name for each in spoken for name in (each.speaker, each.addressee or "")}
        names = {word for name in people for word in split_words(name)}
        counts: Counter[str] = Counter()
        settled: set[str] = set()
        clock = Clock()
        for position, message in enumerate(spoken):
            said = dict.fromkeys(word for word in words(message.text) if word not in names)
            # The opening says what the thread is about.
            counts.update(dict.fromkeys(said, 1 if position else 3))
            if clock.advance(message.time) < _SETTLED_SECONDS and position < _SETTLED_MESSAGES:
                settled.update(said)
        self._learn(counts)
        weights = {
            word: count * min(self._topical[word], _MOST_TOPICAL) * self._rarity(word)
            for word, count in counts.items()
            if self._topical[word] >= _LEAST_TOPICAL
        }
        self._holders[[_bucket(word) for word in settled]] += 1
        self._n_threads += bool(spoken)
        return _distinct(sorted(weights, key=weights.__getitem__, reverse=True))

    def _learn(self, said: Iterable[str]) -> None:
        if len(self._topical) > _MOST_REMEMBERED:
            self._topical.clear()
        if new := [word for word in said if word not in self._topical]:
            self._topical.update(zip(new, topicality(new).tolist(), strict=True))

    def _rarity(self, word: str) -> float:
        return math.sqrt(math.log((self._n_threads + 2) / (self._holders[_bucket(word)] + 1)))


def topicality(said: Sequence[str]) -> Array:
    """Return how much more often than by chance each word is taken up by the next speakers.

    People take up "kiln" and "docker", and not "probably". The estimate is from the word's pieces
    and their vectors, so it holds for words and languages that were never counted.
    """
    seen, weights = wording(said), _weights()
    scores: Array = seen.dense @ weights["dense"] + seen.buckets @ weights["buckets"]
    return (scores + weights["bias"]).round(4)


def have_subjects(texts: Sequence[str]) -> list[bool]:
    """Return whether each text has a word that could be a keyword."""
    said = [words(text) for text in texts]
    distinct, topical = list(set().union(*said)), set[str]()
    for first in range(0, len(distinct), _WORDS_AT_ONCE):
        block = distinct[first : first + _WORDS_AT_ONCE]
        topical.update(compress(block, topicality(block) >= _LEAST_TOPICAL))
    return [not topical.isdisjoint(own) for own in said]


def words(text: str) -> list[str]:
    """Return the words of a text that could be keywords."""
    text = _EMOJI_NAME.sub(" ", prose(_NAME_IN_CODE.sub(r"\1", text))).replace("’", "'")
    found: list[str] = []
    if is_unspaced(text):
        found = _JAPANESE_WORD.findall(text) if _KANA.search(text) else _unspaced_words(text)
        text = _UNSPACED_RUN.sub(" ", text)
    found += [word.removesuffix("'s") for word in split_words(text)]
    found = [word for word in found if 1 < len(word) <= 30 and word not in _STOCK_WORDS]
    return [word for word in found if any(map(str.isalpha, word))]


def _unspaced_words(text: str) -> list[str]:
    """In Chinese and Thai, the word pieces are about what a dictionary would give."""
    ids, _ = split_pieces([" ".join(_UNSPACED_RUN.findall(text))])
    return [_pieces()[piece].removeprefix(OPENING) for piece in ids if piece]


def _distinct(ranked: list[str]) -> list[str]:
    """Return the first few words, without a second form of one, such as its plural."""
    chosen: list[str] = []
    for word in ranked:
        if not any(_same_stem(word, other) for other in chosen):
            chosen.append(word)
        if len(chosen) == N_KEYWORDS:
            break
    return chosen


def _same_stem(word: str, other: str) -> bool:
    stem = max(len(word) - 3, len(other) - 3, 4)
    return word[:stem] == other[:stem]


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as arrays:
        return {name: array.astype(np.float64) for name, array in arrays.items()}


@cache
def _pieces() -> list[str]:
    return (FOLDER / "pieces.txt").read_bytes().decode().split("\n")


def _bucket(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace")) % _BUCKETS
