"""Find any of thousands of names in a text, however they are spaced, cased and accented."""

import io
import re
import unicodedata
from array import array
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain
from typing import NamedTuple

from unbraid.chat.words import UNSPACED
from unbraid.readers import inflections

# White space and punctuation. Anything else counts as a letter, since a name may be an emoji.
_GAP = r"\s!-/:-@\[-`{-~\u2010-\u2027\u2066-\u2069"
_WORD = re.compile(f"[^{_GAP}]+")
_NO_SPACES = re.compile(f"[{UNSPACED}\uac00-\ud7af\uf900-\ufaff]")
_HANDLE = re.compile(r"(?<![\w/])(?:@|/?u/)(?=\w)")
_REST_OF_HANDLE = re.compile(r"[\w-]*+(?:\.\w[\w-]*+)*+")
_NEXT_WORD = re.compile(
    r" (?:(?:van|von|de[rnl]?|d[aio]s?|la|le|bin|al) ){0,2}(?!I['’])(\w[\w'’-]+)"
)
_ADDRESS = re.compile(r"\w[@/\\_.]\w")
_CROWDS = frozenset({"all", "here", "channel", "everyone", "room", "group", "role"})
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "æ": "ae", "ø": "oe"})
# In letters. A shorter name is too often a piece of another word, as "ana" is of "banana".
_INSIDE_A_WORD, _INSIDE_AN_ADDRESS = 6, 4
_HEAD, _LONGEST, _NAMESAKES = 3, 100, 8
COMMON_WORDS = frozenset(
    """about account admin all and any app are bot but can channel chat deleted does for from get
    good group has have hello help her here hey him his how its just know like may more need new not
    now one our out please real say see she should some someone support team test thanks that the
    them then there they this try use user was way what when where who why will with would yes you
    your""".split()  # noqa: SIM905
)


class _Folding(dict[int, str]):
    """A table for `str.translate` that drops case and accents, and keeps the text's length."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        if not _NO_SPACES.match(letter):
            letter = unicodedata.normalize("NFKD", letter)[0].casefold()[0]
        self[code] = {"ø": "o", "ł": "l", "đ": "d", "ı": "i"}.get(letter, letter)
        return self[code]


_FOLDING = _Folding()


class _Name(NamedTuple):
    """One way to write a name.

    Attributes:
        spelling: Folded, with its spaces and punctuation.
        gaps: After how many letters each of its words ends.
        weak: Whether it is also an ordinary word, or has only one or two letters.
        whole: Whether it is all of a name, and not one word of it.
    """

    spelling: str
    gaps: frozenset[int]
    replacement: str
    weak: bool
    whole: bool


class Names:
    """Maps names to their replacements. Names are compared by their letters alone."""

    def __init__(self) -> None:
        self._by_letters: dict[str, list[_Name]] = {}
        self._lengths: dict[str, list[int]] = {}
        self._inflections = inflections.Inflections(COMMON_WORDS)
        self._added: set[tuple[str, bool]] = set()

    def add(self, name: str, replacement: str, *, parts: bool = True) -> None:
        """Add a name, and each of its words. Where two people share one, the first keeps it."""
        if name == "[deleted]" or (name, parts) in self._added:
            return
        self._added.add((name, parts))
        name = unicodedata.normalize("NFC", name[:_LONGEST]).lower()
        for word in _WORD.findall(name) if parts else ():
            self._inflections.add(word, replacement)
            for part in inflections.parts_of(word):
                self._enter(part, replacement, whole=False)
        for spelling in dict.fromkeys((name, name.translate(_SPELLED_OUT))):
            self._enter(spelling, replacement, whole=True)
            if parts and len(words := re.findall(r"[^\s,()]+", spelling)) > 1:
                for word in words:
                    if len(word) > 1 and word[0].isalpha():
                        self._enter(word, replacement, whole=False)

    def _enter(self, spelling: str, replacement: str, *, whole: bool) -> None:
        words = _WORD.findall(spelling := spelling.translate(_FOLDING))
        letters = "".join(words)
        weak = len(letters) < (3 if letters.isascii() else 2) or letters in COMMON_WORDS
        namesakes = self._by_letters.setdefault(letters, [])
        if letters and len(namesakes) < _NAMESAKES:
            gaps = frozenset(accumulate(map(len, words)))
            namesakes.append(_Name(spelling, gaps, replacement, weak, whole))
            namesakes.sort(key=lambda name: (not name.whole, -len(name.spelling)))
            lengths = {len(letters), *self._lengths.get(letters[:_HEAD], ())}
            self._lengths[letters[:_HEAD]] = sorted(lengths, reverse=True)

    def replace(
        self, text: str, stranger: str, *, notice: bool, preferred: Mapping[str, str] | None = None
    ) -> str:
        """Return `text` with every name replaced, and any other `@handle` by `@stranger`.

        `notice` says that the first and last words may be names. `preferred` overrides who a
        name stands for.
        """
        text = unicodedata.normalize("NFC", text)
        overrides = {name.translate(_FOLDING): new for name, new in (preferred or {}).items()}
        handles = (handle.end() for handle in _HANDLE.finditer(text))
        handle, done, result = next(handles, None), 0, io.StringIO()
        for start, end, name in chain(self._found(text, notice), [(len(text), 0, None)]):
            while handle is not None and handle < start:
                stop = _end_of_handle(text, handle, handle, surname=True)
                if handle >= done and text[handle:stop].lower() not in _CROWDS:
                    result.write(text[done:handle] + stranger)
                    done = stop
                handle = next(handles, None)
            if name and end > done:
                if handle == start:
                    # "@ana_silva99" gives as much away as its first part.
                    end = _end_of_handle(text, start, end, surname=not name.whole)
                if start >= done:
                    result.write(text[done:start] + overrides.get(name.spelling, name.replacement))
                done = end
        return self._inflections.replace(result.getvalue() + text[done:])

    def _found(self, text: str, notice: bool) -> Iterator[tuple[int, int, _Name]]:
        """Yield (start, end, name) from left to right, the longest at each place."""
        folded, places = text.translate(_FOLDING), array("L")
        for word in _WORD.finditer(folded):
            places.extend(range(*word.span()))
        letters, done = re.sub(f"[{_GAP}]+", "", folded), 0
        for first in range(len(letters)):
            for length in (*self._lengths.get(letters[first : first + _HEAD], ()), 2, 1):
                if first < done or first + length > len(letters):
                    continue
                if namesakes := self._by_letters.get(letters[first : first + length]):
                    spread = places[first : first + length]
                    if found := _match(text, folded, spread, namesakes, notice):
                        done = first + length
                        yield found


def _match(
    text: str, folded: str, places: "array[int]", namesakes: list[_Name], notice: bool
) -> tuple[int, int, _Name] | None:
    """Decide whether the letters at `places` are one of the names that have those letters."""
    start, end = places[0], places[-1] + 1
    gaps = {n for n in range(1, len(places)) if places[n] - places[n - 1] > 1}
    fitting = [name for name in namesakes if gaps <= name.gaps]
    # "don't" does not name Don.
    if not fitting or text[end : end + 2] in ("'t", "’t") or end - start > 3 * len(places):
        return None
    # `bob` and `bob_` may be two people.
    for name in fitting:
        opening = start - name.spelling.index(folded[start])
        if opening >= 0 and folded.startswith(name.spelling, opening):
            start, end = opening, opening + len(name.spelling)
            break
    else:
        name = min(fitting, key=lambda name: (not name.whole, len(name.spelling)))
    if not (_is_edge(text, start) and _is_edge(text, end)):
        before = text[max(0, start - 20) : start].rpartition(" ")[2]
        in_address = _ADDRESS.search(before + text[start : end + 20].partition(" ")[0])
        shortest = _INSIDE_AN_ADDRESS if in_address else _INSIDE_A_WORD
        if len(places) < shortest or name.weak or not (name.whole or in_address):
            return None
    return (start, end, name) if not name.weak or _stands_out(text, start, end, notice) else None


def _is_edge(text: str, at: int) -> bool:
    """Tell whether a word can end here: `ana.`, `ana99`, `hiAna`, or anywhere in Chinese."""
    if not 0 < at < len(text):
        return True
    left, right = text[at - 1], text[at]
    if not (left.isalnum() and right.isalnum()) or left.isdigit() != right.isdigit():
        return True
    return (left.islower() and right.isupper()) or bool(_NO_SPACES.search(left + right))


def _stands_out(text: str, start: int, end: int, notice: bool) -> bool:
    if re.search("[0-9A-Za-z]", text[start - 1 : start] + text[end : end + 1]):
        return False
    if text[start - 1 : start] == "@":
        return True
    if end - start > 1 and text[start].isalpha() and not text[start].islower():
        return True
    if notice:
        return start == 0 or end == len(text)
    return start == 0 and text[end : end + 1] in (":", ",")


def _end_of_handle(text: str, start: int, end: int, *, surname: bool) -> int:
    """Return where the handle at `start` ends, which is known to reach `end`."""
    rest = _REST_OF_HANDLE.match(text, end)
    end = rest.end() if rest and (end == start or rest[0].isascii()) else end
    # "@Mira Voss" is one mention.
    for _ in range(3 if surname and text[start].isupper() else 0):
        word = _NEXT_WORD.match(text, end)
        if not word or not word[1][0].isupper() or word[1].lower() in COMMON_WORDS:
            break
        end = word.end()
    return end
