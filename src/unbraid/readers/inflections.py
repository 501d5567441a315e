"""Find a name that grammar has changed: Ивану for Иван, Anny for Anna, 林老师 for 林小雨."""

import re
import unicodedata

from unbraid.chat.words import UNSPACED

# Case endings of Slavic languages, Greek, Finnish and Hungarian, and the Germanic genitive.
_ENDINGS = frozenset(
    """а я у ю е і и ы о ом ем ём ой ей ою ею ым им ого ому ую ові еві ов ев ин ина ины ину
    ου ο α η ε ας ης ος
    s a u y i e o ę ą em om ou ie ej iej im iem owi ovi ego emu n na lle lla llä lta ltä sta stä ssa
    in ille illa ilta t nak nek val vel hoz hez""".split()  # noqa: SIM905
)
_LONGEST_ENDING = max(map(len, _ENDINGS))
# What an ending takes the place of.
_DROPPED = re.compile(r"(?:[аяйьоaeoyiαη]|[иы]й|ая|[οηα]ς)$")
_SHORTEST_STEM = 3
# Hebrew and Arabic write "and", "to" and the like as a first letter.
_PREFIXES = "בוכלמשوبلفك"
_UNSPACED_NAME = re.compile(f"(?:(?![\u3040-\u30ff])[{UNSPACED}]|[\uac00-\ud7af]){{2,6}}")
_TITLED = re.compile(
    r"\w(?=さん|くん|ちゃん|君|様|氏|先生|先輩|部長|課長|[씨님]| 선생"
    r"|老[师師]|同[学學]|小姐|女士|[总總哥姐])|(?<=[小老])\w"
)


def parts_of(name: str) -> list[str]:
    """Return what may be the family and the given name of a Chinese, Japanese or Korean name."""
    if not _UNSPACED_NAME.fullmatch(name) or len(name) < 3:
        return []
    return [name[:2], name[-2:], *([name[:3], name[2:]] if len(name) > 4 else [])]


class Inflections:
    """Maps the stems of names to their replacements."""

    def __init__(self, common_words: frozenset[str]) -> None:
        self._common_words = common_words
        self._stems: dict[str, str] = {}
        self._family_names: dict[str, str] = {}

    def add(self, word: str, replacement: str) -> None:
        """Add one word of a name. Where two people share a stem, the first keeps it."""
        word = unicodedata.normalize("NFC", word).lower()
        if _UNSPACED_NAME.fullmatch(word):
            self._family_names.setdefault(word[0], replacement)
        elif word not in self._common_words:
            for stem in (word, _DROPPED.sub("", word)):
                if len(stem) >= _SHORTEST_STEM - (not stem.isascii()):
                    self._stems.setdefault(stem, replacement)

    def replace(self, text: str) -> str:
        """Return the text with each changed name replaced."""
        if self._family_names:
            text = _TITLED.sub(lambda found: self._family_names.get(found[0], found[0]), text)
        return re.sub(r"[^\W\d_]{3,}", self._replaced, text)

    def _replaced(self, found: re.Match[str]) -> str:
        word = found[0].lower()
        if word[0] in _PREFIXES and word[1:] in self._stems:
            return word[0] + self._stems[word[1:]]
        stems = (word[:-n] for n in range(1, _LONGEST_ENDING + 1) if word[-n:] in _ENDINGS)
        stem = next(filter(self._stems.__contains__, stems), None)
        if stem is None or word in self._common_words or _is_doubtful(found, stem):
            return found[0]
        return self._stems[stem]


def _is_doubtful(word: re.Match[str], stem: str) -> bool:
    """Tell whether it is more likely an ordinary word, as "same" and "Same here" are for Sam."""
    if word[0][0].islower():
        return word[0][0].isascii() or len(stem) < 4
    before = word.string[max(0, word.start() - 2) : word.start()]
    opens_sentence = before.strip(" ")[-1:] in ("", ".", "!", "?", "\n")
    return opens_sentence and word[0].isascii() and len(stem) < 4 and word[0][-1] != "s"
