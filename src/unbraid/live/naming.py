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

_START, _END = 2_000, 200
_ANY_TAG = re.compile(rf"{RAW_TAG.pattern}|(?<![a-z0-9_./])@\w[\w.-]*")
# A name in code, in an address or in a quotation calls nobody.
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|https?://\S+", re.DOTALL)
_QUOTATION = re.compile(r"^>>> .*|^(?:> |&gt;)[^\n]*", re.DOTALL | re.MULTILINE)
_TELEGRAM_COMMAND = re.compile(r"\A(/\w+)(@\w+)")
# Korean glues its particles to a name, though it has spaces.
_LETTER = re.compile(rf"[^\W{UNSPACED}\uac00-\ud7af]")
_GOES_ON = re.compile(rf"[.-]?{_LETTER.pattern}")
# Marks and emoji, but for quotation marks, may stand between a mention and the text's edge.
_NO_WORDS = re.compile(r"""(?:<a?:\w+:\d+>|:[a-z_+\d-]+:|[^\w§"'“”‘’«»„「」『』])*+""")


class Mention(NamedTuple):
    """One place where a text names somebody.

    Attributes:
        speaker_id: None for a tag of somebody who is not known.
        whole: False for a first name alone.
        leads, closes: Whether no word but other mentions comes before it, and after it.
    """

    start: int
    end: int
    speaker_id: str | None
    tagged: bool
    whole: bool
    leads: bool = False
    closes: bool = False


def registered(speakers: Iterable[str] | Mapping[str, str | Iterable[str]]) -> Names:
    """Read the `speakers` of `Threader.live`."""
    if not isinstance(speakers, Mapping):
        speakers = {name: name for name in ([speakers] if isinstance(speakers, str) else speakers)}
    return {
        str(who): ((names,) if isinstance(names, str) else tuple(names)) or (str(who),)
        for who, names in speakers.items()
    }


def spoken_text(message: Message) -> str:
    """Return the text's start and end, with no quoted line, and `§` for code or an address."""
    text = _TELEGRAM_COMMAND.sub(r"\2 \1", unicodedata.normalize("NFKC", message.text))
    text = _QUOTATION.sub("", _CODE.sub("§", text)).strip()
    return text if len(text) <= _START + _END else f"{text[:_START]} § {text[-_END:]}"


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
    # A stranger's tag comes last, since it runs on into whatever is glued to a known name.
    for each in sorted(found, key=lambda m: (m.start, m.speaker_id is None, -m.end, not m.whole)):
        if not mentions or each.start >= mentions[-1].end:
            mentions.append(each)
    edges = [0, *(edge for each in mentions for edge in (each.start, each.end)), len(text)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    worded = [n for n, gap in enumerate(gaps) if not _NO_WORDS.fullmatch(text, *gap)]
    first, last = (worded[0], worded[-1]) if worded else (len(mentions), 0)
    return [m._replace(leads=n < first, closes=n >= last) for n, m in enumerate(mentions)]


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
