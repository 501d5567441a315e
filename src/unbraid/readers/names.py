"""Find any of thousands of names in a text, with spaces in them and in any script."""

import re
import unicodedata
from collections.abc import Mapping

# Scripts that put no space around a name are matched character by character.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff"
_TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+|\S")
_HANDLE = re.compile(r"(?<![\w/])(?:@|/?u/)(?=\w)")
_REST_OF_HANDLE = re.compile(r"[\w-]*(?:\.\w[\w-]*)*")
_CROWDS = frozenset({"all", "here", "channel", "everyone", "room"})
_LONGEST = 20
_COMMON_WORDS = frozenset(
    """about all and any are bot but can chat for from get good has have hello help her here hey
    him his how its just know like may more need new not now one our out please say see she some
    test thanks that the them then there they this try use user was way what when where who why
    will with yes you your""".split()  # noqa: SIM905
)

_Key = tuple[str, ...]


class Names:
    """Maps names to their replacements.

    A whole name matches in any case. A weak one (a common word, one or two letters, or one word
    of a longer name) matches only with its capital letter, or where it addresses somebody.
    """

    def __init__(self) -> None:
        self._whole: dict[_Key, str] = {}
        self._weak: dict[_Key, str] = {}
        self._beginnings: set[_Key] = set()

    def add(self, name: str, replacement: str, *, parts: bool = True) -> None:
        """Add a name. Where two people share one, the first keeps it."""
        if name == "[deleted]" or not (key := _key(name)[:_LONGEST]):
            return
        plain = "".join(key)
        weak = len(plain) < (3 if plain.isascii() else 2) or plain in _COMMON_WORDS
        self._enter(self._weak if weak else self._whole, key, replacement)
        if parts and len(words := re.findall(r"[^\s,()]+", name)) > 1:
            for word in words:
                if len(word) > 1 and word[0].isalpha():
                    self._enter(self._weak, _key(word), replacement)

    def _enter(self, table: dict[_Key, str], key: _Key, replacement: str) -> None:
        table.setdefault(key, replacement)
        self._beginnings.update(key[:length] for length in range(1, len(key) + 1))

    def replace(
        self, text: str, stranger: str, *, notice: bool, preferred: Mapping[str, str] | None = None
    ) -> str:
        """Return `text` with every name replaced, and any other `@handle` by `@stranger`.

        `notice` says that the first and last words may be names. `preferred` overrides who a
        name stands for.
        """
        overrides = {_key(name): replacement for name, replacement in (preferred or {}).items()}
        tokens = list(_TOKEN.finditer(text))
        words = [_fold(token[0]) for token in tokens]
        handles = {handle.end() for handle in _HANDLE.finditer(text)}
        pieces, done = list[str](), 0
        for index, token in enumerate(tokens):
            start = token.start()
            if start < done:
                continue
            end, replacement = start, None
            for last in range(index, len(tokens)):
                if (key := tuple(words[index : last + 1])) not in self._beginnings:
                    break
                stop = tokens[last].end()
                addressed = start in handles or _stands_out(text, start, stop, notice)
                if found := self._whole.get(key) or (addressed and self._weak.get(key)):
                    end, replacement = stop, overrides.get(key, found)
            if start in handles and (replacement or words[index] not in _CROWDS):
                # "@ana_silva99" gives as much away as its first part.
                rest = _REST_OF_HANDLE.match(text, end)
                if rest and (replacement is None or rest[0].isascii()):
                    end, replacement = rest.end(), replacement or stranger
            if replacement:
                pieces += text[done:start], replacement
                done = end
        return "".join([*pieces, text[done:]])


def _stands_out(text: str, start: int, stop: int, notice: bool) -> bool:
    if stop - start > 1 and text[start].isalpha() and not text[start].islower():
        return True
    if notice:
        return start == 0 or stop == len(text)
    return start == 0 and text[stop : stop + 1] in (":", ",")


def _fold(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def _key(name: str) -> _Key:
    return tuple(map(_fold, _TOKEN.findall(name)))
