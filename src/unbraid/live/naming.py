"""Where, and how, a live message names people.

A tag is a mention that the platform acts on: `@ana`, or the raw `<@U9>` of Slack and Discord.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.mentions import RAW_TAG, lowered
from unbraid.chat.words import UNSPACED

#: By speaker id: the names that a person goes by, the display name first.
Names = Mapping[str, tuple[str, ...]]

_MOST_CHARACTERS = 2_000
_ANY_TAG = re.compile(rf"{RAW_TAG.pattern}|(?<![a-z0-9_./])@\w[\w.-]*")
# A name in code, in an address or in a quotation calls nobody.
_NOT_SPOKEN = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]+`|https?://\S+|^> [^\n]*", re.DOTALL | re.MULTILINE
)
_TELEGRAM_COMMAND = re.compile(r"\A(/\w+)(@\w+)")
# Korean glues its particles to a name, though it has spaces.
_LETTER = re.compile(rf"[^\W{UNSPACED}\uac00-\ud7af]")
_GOES_ON = re.compile(rf"[.-]?{_LETTER.pattern}")
_LISTING = re.compile(r"[\s,，、&+/]*")


class Mention(NamedTuple):
    """One place where a text names somebody.

    Attributes:
        speaker_id: None for a tag of somebody who is not known.
        whole: False for a first name alone.
        leads: Whether only other mentions come before it.
    """

    start: int
    end: int
    speaker_id: str | None
    tagged: bool
    whole: bool
    leads: bool = False


def registered(speakers: Iterable[str] | Mapping[str, str | Iterable[str]]) -> Names:
    """Read the `speakers` of `Threader.live`."""
    if not isinstance(speakers, Mapping):
        speakers = {name: name for name in ([speakers] if isinstance(speakers, str) else speakers)}
    return {
        str(who): ((names,) if isinstance(names, str) else tuple(names)) or (str(who),)
        for who, names in speakers.items()
    }


def spoken_text(message: Message) -> str:
    """Return the start of the text, with one mark in place of each stretch that calls nobody."""
    text = unicodedata.normalize("NFKC", message.text[:_MOST_CHARACTERS])
    return _NOT_SPOKEN.sub("§", _TELEGRAM_COMMAND.sub(r"\2 \1", text))


def find_mentions(text: str, people: Names) -> list[Mention]:
    """Return every mention in a `spoken_text`, in order. Of two that overlap, the longer stays."""
    lower = lowered(text)
    found = [
        Mention(*tag.span(), text[slice(*tag.span(1))] if tag[1] else None, True, True)
        for tag in _ANY_TAG.finditer(lower)
    ]
    for who, names in people.items():
        for spelling, whole in _spellings(who, names):
            for start, end, tagged in _places(spelling, lower):
                if tagged or whole is not None:
                    found.append(Mention(start, end, who, tagged, whole is not False))
    mentions: list[Mention] = []
    done, leads = 0, True
    # A stranger's tag comes last, since it runs on into whatever is glued to a known name.
    for each in sorted(found, key=lambda m: (m.start, m.speaker_id is None, -m.end, not m.whole)):
        if each.start >= done:
            leads = leads and _LISTING.fullmatch(text, done, each.start) is not None
            mentions.append(each._replace(leads=leads))
            done = each.end
    return mentions


@lru_cache(maxsize=4_096)
def _spellings(who: str, names: tuple[str, ...]) -> tuple[tuple[str, bool | None], ...]:
    """Return each spelling, and whether it is a whole name. An id, None, counts only as a tag.

    Only the display name is cut to a first name, since another may be "the bot".
    """
    whole = [lowered(unicodedata.normalize("NFKC", name)).strip(" @")[:100] for name in names]
    spellings: dict[str, bool | None] = {lowered(who).lstrip("@")[:100]: None}
    if len(first := whole[0].partition(" ")[0]) > 2:
        spellings[first] = False
    spellings |= dict.fromkeys(whole, True)
    return tuple((spelling, kind) for spelling, kind in spellings.items() if spelling)


def _places(name: str, text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield the span of each use of a name as a word or as a tag, and whether it is a tag."""
    start = -1
    while (start := text.find(name, start + 1)) >= 0:
        end, tagged = start + len(name), text[start - 1 : start] == "@"
        first = start - tagged
        glued_before = first and _LETTER.match(text, first - 1) and _LETTER.match(name)
        if not glued_before and not (_LETTER.match(name[-1]) and _GOES_ON.match(text, end)):
            yield first, end, tagged
