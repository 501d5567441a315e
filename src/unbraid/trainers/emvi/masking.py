"""Addressee-aware masking of a response, a whole word at a time.

Three kinds of word are masked at 60% and the rest at 15%: the number in the speaker's tag, words
shared with the parent other than stop words and punctuation, and speakers' names. Masks are then
added or cancelled to land within 15 to 30% of the words.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unbraid.features.table import Array, Table
from unbraid.nn.encoder import Tokenised

SPECIAL_RATE, ORDINARY_RATE = 0.6, 0.15
FEWEST, MOST = 0.15, 0.3
RESPONSE_TOKENS = 46

_COMMON, _NAME = 0, 1
_STOP_WORDS = frozenset(
    "a about all am an and any are as at be been but by can d did do does don for from had has "  # noqa: SIM905
    "have he her his how i if in is it its just ll m me my n no not of on or our out re s she so "
    "t than that the their them then there they this to up ve was we were what when where which "
    "who why will with would you your".split()
)


@dataclass(eq=False)
class TokenWords(Table):
    """The word that each token belongs to. Both fields are (rows, message_tokens).

    Attributes:
        numbers: The word's place in its message, or −1 for padding.
        codes: A hash of the word, or a constant for a stop word and another for a name.
    """

    numbers: Array
    codes: Array


def token_words(tokens: Tokenised, texts: Sequence[str], bodies: Sequence[str]) -> TokenWords:
    """`bodies` are the texts without the speakers' names."""
    found = TokenWords(
        np.full(tokens.ids.shape, -1, np.int16), np.zeros_like(tokens.ids, np.uint32)
    )
    for row, pieces in enumerate(tokens.pieces):
        words = pieces.word_ids
        spellings = dict.fromkeys(words, "")
        for word, (start, end) in zip(words, pieces.offsets, strict=True):
            spellings[word] += texts[row][start:end].strip()
        found.numbers[row, : len(words)] = words
        found.codes[row, : len(words)] = [_code(spellings[word], bodies[row]) for word in words]
    return found


def choose_masks(
    table: TokenWords, response: int, parent: int | None, rng: np.random.Generator
) -> Array:
    """Return what to mask: the number in the response's tag, and then each of its tokens."""
    numbers, codes = table.numbers[response], table.codes[response]
    words, firsts = np.unique(numbers[:RESPONSE_TOKENS], return_index=True)
    words, codes = words[words >= 0], codes[firsts[words >= 0]]
    shared = np.isin(codes, [] if parent is None else table.codes[parent])
    special = np.r_[True, (codes == _NAME) | (shared & (codes != _COMMON))]
    chosen = mask_words(special, rng)
    return np.r_[chosen[0], np.isin(numbers, words[chosen[1:]])]


def mask_words(special: Array, rng: np.random.Generator) -> Array:
    """Choose among words, of which some are special."""
    chosen = rng.random(len(special)) < np.where(special, SPECIAL_RATE, ORDINARY_RATE)
    fewest = math.ceil(FEWEST * len(special))
    count = np.clip(chosen.sum(), fewest, max(math.floor(MOST * len(special)), fewest))
    return np.argsort(np.argsort(rng.random(len(special)) - chosen)) < count


def _code(word: str, body: str) -> int:
    if word.lower() in _STOP_WORDS or not any(map(str.isalnum, word)):
        return _COMMON
    return zlib.crc32(word.lower().encode("utf-8", "replace")) | 2 if word in body else _NAME
