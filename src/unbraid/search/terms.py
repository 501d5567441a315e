"""The words by which a text is found, in scripts with and without spaces."""

import re
import unicodedata
from operator import add

from unbraid.chat.words import UNSPACED

# Korean has spaces, but glues its particles to the words.
_GLUED = f"{UNSPACED}\uac00-\ud7af"
_RUN = re.compile(rf"([{_GLUED}]+)|((?:[^\W_{_GLUED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ACCENT = re.compile("[\u0300-\u036f\u064b-\u0652]")
# SQLite stems only English. In other alphabets, cutting a word short removes most endings.
_STEM = 5


def text_terms(text: str) -> list[str]:
    """Return the terms to index. A query may be one character of a script without spaces."""
    return [term for run, word in _runs(text) for term in (*run, *_terms(run, word))]


def query_terms(query: str) -> list[str]:
    """Return the distinct terms to look for. None of them is syntax."""
    return list(dict.fromkeys(term for run, word in _runs(query) for term in _terms(run, word)))


def _runs(text: str) -> list[tuple[str, str]]:
    """Return each run of a script without spaces, or else each word, with no case or accents."""
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _RUN.findall(plain.casefold())


def _terms(run: str, word: str) -> list[str]:
    if word:
        return [word if word.isascii() else word[:_STEM]]
    return list(map(add, run, run[1:])) or [run]
