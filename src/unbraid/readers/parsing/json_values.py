"""Parse one JSON text, and take typed values out of records that may hold anything."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

from unbraid.readers import limits
from unbraid.readers.reading import RecordError

Record = dict[str, Any]

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_SUSPECT = re.compile(r"\\(?:x|u[dD])")
_ESCAPE = re.compile(
    r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..)|(?-i:x)(?P<byte>[0-9a-f]{2}))",
    re.IGNORECASE,
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# A string, or else one of the numbers that Python writes and JSON does not have.
_STRING_OR_NAN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<number>NaN|-?Infinity)')


def repair(text: str) -> str:
    """Mend Telegram's `\\x0C` escapes, and replace halves of characters, which no file can hold."""
    if "\\" not in text or not _SUSPECT.search(text):
        return text
    return _ESCAPE.sub(_repaired, text)


def _repaired(escape: re.Match[str]) -> str:
    if escape["byte"]:
        return f"\\u00{escape['byte']}"
    return "\\ufffd" if escape["half"] else escape[0]


def repaired_pieces(chunks: Iterable[str]) -> Iterator[str]:
    """Yield a document's text in pieces that a strict parser accepts, after one line feed."""
    rest, in_string = "\n", False
    for chunk in chain(filter(None, chunks), [""]):
        text = rest + chunk
        # Hold back what follows the last comma, so that no escape is cut in two.
        cut = text.rfind(",") + 1 if chunk and len(text) <= limits.RECORD_LENGTH else len(text)
        text, rest = repair(text[:cut]), text[cut:]
        if "NaN" in text or "Infinity" in text:
            text = _STRING_OR_NAN.sub(_strict, '"' * in_string + text)[in_string:]
        in_string ^= text.replace("\\\\", "").replace('\\"', "").count('"') % 2 == 1
        if text:
            yield _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def _strict(found: re.Match[str]) -> str:
    return "null" if found["number"] else found[0]


def loads(text: str) -> Any:
    """Return the value of a JSON text. Raises `RecordError`."""
    try:
        value = _decoded(text)
    except RecursionError:
        raise RecordError(limits.too_deep()) from None
    except ValueError as error:
        reason = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
        raise RecordError(f"not valid JSON ({reason!s:.80})") from None
    if text.count("{") + text.count("[") > limits.NESTING and _too_deep(value):
        raise RecordError(limits.too_deep())
    return value


def _decoded(text: str) -> Any:
    """The quick parser is strict. The other takes more, and says better what is wrong."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError):
        return _DECODER.decode(repair(text))


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        level = [
            child for parent in level for child in as_list(parent) or as_record(parent).values()
        ]
    return any(isinstance(value, dict | list) for value in level)


def as_record(value: object) -> Record:
    """Return `value` if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """Return `value` if it is an array, else an empty one."""
    return value if isinstance(value, list) else []


def records_in(value: object) -> Iterator[Record]:
    """Yield the objects in an array."""
    return (item for item in as_list(value) if isinstance(item, dict))


def each(items: object, *fields: str) -> list[str]:
    """Return, for each object in an array, the first of its `fields` that has a text."""
    return list(filter(None, (as_text(*map(item.get, fields)) for item in records_in(items))))


def dig(value: object, *keys: str) -> Any:
    """Return `value[keys[0]][keys[1]]...`, or None if any step is missing."""
    for key in keys:
        value = as_record(value).get(key)
    return value


def as_text(*values: object) -> str:
    """Return the first value that is a number or a string with something in it, as a string."""
    for value in values:
        if isinstance(value, str):
            if value:
                return value
        elif isinstance(value, int | float) and not isinstance(value, bool):
            return str(int(value) if value % 1 == 0 else value)
    return ""


def as_label(*values: object) -> str | None:
    """Like `as_text`, with None for nothing."""
    return as_text(*values) or None


def body(value: object) -> str:
    """Return a message's text, which may be absent but must not be of another type."""
    if isinstance(value, dict | list):
        raise RecordError("the text is not a string")
    return str(value).lower() if isinstance(value, bool) else as_text(value)
