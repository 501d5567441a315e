"""Find where a name ends in the export of LINE's desktop app, which puts only a space after it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from unbraid.readers.names import COMMON_WORDS

_Words = tuple[str, ...]
_GAP = re.compile(" +")
_MOST_WORDS = 4
# How many different lines are looked at, of those that open with the same word.
_SAMPLE = 200


class Speakers:
    """Takes a name to be the words with which its owner's lines keep opening.

    Args:
        lines: The first line of each message, after its time.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        openings: defaultdict[str, set[_Words]] = defaultdict(set)
        for line in lines:
            words = tuple(_GAP.split(line[:200].rstrip(), _MOST_WORDS))
            if len(openings[words[0]]) < _SAMPLE:
                openings[words[0]].add(words)
        self._unfinished: set[_Words] = set()
        for first, found in openings.items():
            self._learn((first,), found)

    def split(self, line: str) -> tuple[str, str]:
        """Return the name and the text."""
        words, length = _GAP.split(line, _MOST_WORDS), 1
        while tuple(words[:length]) in self._unfinished and length < len(words) - 1:
            length += 1
        return " ".join(words[:length]), "".join(_GAP.split(line, length)[length:])

    def _learn(self, start: _Words, openings: Collection[_Words]) -> None:
        by_next: defaultdict[str, list[_Words]] = defaultdict(list)
        for words in openings:
            if len(words) > len(start) + 1:
                by_next[words[len(start)]].append(words)
        # Several people may share a first word, but that takes more lines to show.
        least = 2 if len(by_next) == 1 else 3
        longer = {
            word: found
            for word, found in by_next.items()
            if len(found) >= (10 if _opens_sentences(word) else least)
        }
        if len(start) < _MOST_WORDS and sum(map(len, longer.values())) >= 0.9 * len(openings):
            self._unfinished.add(start)
            for word, found in longer.items():
                self._learn((*start, word), found)


def _opens_sentences(word: str) -> bool:
    """A single letter is most often "I" or the like, but a single ideograph may be a name."""
    return word.lower() in COMMON_WORDS or (len(word) == 1 and word.lower() != word.upper())
