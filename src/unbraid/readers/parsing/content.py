"""Put together a message's text and `meta` in the same way on every platform."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from unbraid.readers.parsing.json_values import Record, as_list, as_text

#: One emoji, with its skin tone and whatever is joined to it.
EMOJI = (
    r"(?:[#*\d](?=\ufe0f)|[‼⁉©®\u2190-\u2bff\U0001f000-\U0001faff])"
    r"[\u200d\u20e3\ufe0f\u2190-\u2bff\U0001f000-\U0001faff\U000e0020-\U000e007f]{0,12}"
)

_WORD_START = re.compile(r"(?<![\w/])\S")
_WORD_CHARACTER = re.compile(r"\w")
_LONGEST_NAME = 100


def filled(**fields: object) -> Record:
    """Return the fields that have a value, for a message's `meta`."""
    return {name: value for name, value in fields.items() if value}


def reactions(counts: Iterable[tuple[object, object]]) -> dict[str, int]:
    """Add up (emoji, count) pairs. A count that is missing is 1."""
    total: dict[str, int] = {}
    for emoji, count in counts:
        if name := as_text(emoji):
            digits = as_text(count)[:9]
            total[name] = total.get(name, 0) + (int(digits) if digits.isdecimal() else 1)
    return total


def paragraphs(*parts: str) -> str:
    """Return the parts that are not empty, each on a line of its own."""
    return "\n".join(filter(None, parts))


def quoted(text: str) -> str:
    """Return the text with `> ` before each line."""
    return text and "> " + text.replace("\n", "\n> ")


def linked(label: str, target: str) -> str:
    """Return a link as `label (target)`, or the label alone if it only spells the target out."""
    bare = target.partition("://")[2].rstrip("/")
    if not bare or label.rstrip("/") in (bare, target.rstrip("/")):
        return label or target
    return f"{label} ({target})" if label else target


def unescaped(text: str) -> str:
    """Undo the three HTML entities that Slack and Reddit write. Any other is what was typed."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def strings_under(value: object, keys: Collection[str], wanted: bool = False) -> Iterator[str]:
    """Yield the strings that stand under any of `keys` in a JSON value, at any depth."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from strings_under(child, keys, name in keys)
    elif isinstance(value, str) and wanted:
        yield value
    for child in as_list(value):
        yield from strings_under(child, keys, wanted)


def replace_names(text: str, names: Collection[str], replacement: Callable[[str], str]) -> str:
    """Replace each whole name, the longest first. The time does not grow with their number."""
    lengths: defaultdict[str, set[int]] = defaultdict(set)
    for name in names:
        if 0 < len(name) <= _LONGEST_NAME:
            lengths[name[0]].add(len(name))
    pieces, done = list[str](), 0
    for word in _WORD_START.finditer(text) if lengths else ():
        if (start := word.start()) >= done and word[0] in lengths:
            for end in sorted((start + length for length in lengths[word[0]]), reverse=True):
                if text[start:end] in names and not _WORD_CHARACTER.match(text, end):
                    pieces += text[done:start], replacement(text[start:end])
                    done = end
                    break
    return "".join([*pieces, text[done:]])


def without_colours(line: str) -> str:
    """Drop the codes that a line keeps from a terminal, which would hide a message's header."""
    return re.sub(r"\x1b\[[\d;]*[mK]", "", line) if "\x1b" in line else line
