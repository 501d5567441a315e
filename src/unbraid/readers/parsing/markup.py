"""Stream the messages out of an HTML page, and turn HTML into text. lxml does the parsing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from unbraid.errors import InputError
from unbraid.readers import limits
from unbraid.readers.parsing.content import linked, quoted
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

#: An element of lxml.
Element = Any
#: Gives the text of an element that is special on a platform, and None for any other.
Special = Callable[[Element], str | None]

_LONGEST_TAG = 300
# Stands between blocks. `fragment` lets none through from the input.
_BREAK = "\0"
_BLOCKS = frozenset(
    {"p", "div", "li", "tr", "hr", "blockquote", "pre", "codeblock", "dt", "dd", "caption"}
    | {"figcaption", "summary", "section", *(f"h{n}" for n in "123456")}
)
_MARKS = {"strong": "**", "b": "**", "em": "*", "i": "*", "s": "~~", "del": "~~", "code": "`"}
_LINE_ENDS = re.compile(r"[\r\n]+")


def elements(file: File, reading: Reading, mark: str) -> Iterator[tuple[str, Element]]:
    """Yield (place, the page's head), and then (place, element) for each message.

    A message is a `div` whose attributes match the pattern `mark`. Each is parsed alone: libxml2
    keeps all of a page that it is fed, and one unclosed tag would swallow the later messages.
    """
    line = 1
    for index, (piece, is_last) in enumerate(_pieces(reading.text(file), mark)):
        place = f"line {line}"
        line += piece.count("\n")
        if len(piece) > limits.RECORD_LENGTH:
            raise InputError(f"{file.label}, {place}: {limits.too_long('message')}")
        root = fragment(piece)
        if root.xpath("*/" * limits.NESTING + "*"):
            raise InputError(f"{file.label}, {place}: {limits.too_deep('HTML')}")
        # The last message is followed by the end of the list that it is in.
        closed = piece.count("</div") - piece.count("<div")
        if not (is_last and index and closed < 0):
            yield place, next(root.iter("div"), root) if index else root
        if is_last and closed < min(index, 1):
            reading.broken(file, place, "the HTML is cut short", "the rest is missing")


def _pieces(chunks: Iterable[str], mark: str) -> Iterator[tuple[str, bool]]:
    """Yield (text, whether it is the last), cutting before each message."""
    opening, text = re.compile(rf"<div\s[^<>]{{0,{_LONGEST_TAG}}}?{mark}"), ""
    for chunk in chunks:
        searched, start = max(1, len(text) - 2 * _LONGEST_TAG), 0
        text += chunk
        for found in opening.finditer(text, searched):
            yield text[start : found.start()], False
            start = found.start()
        if len(text := text[start:]) > limits.RECORD_LENGTH:
            break
    yield text, True


def fragment(html: str) -> Element:
    """Return an element that holds a piece of HTML."""
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    return etree.fromstring(b"<body>" + html.replace("\0", "").encode(errors="replace"), parser)


def classes(element: Element) -> list[str]:
    """Return the names in an element's `class`."""
    return element.get("class", "").split()


def by_class(element: Element) -> defaultdict[str, list[Element]]:
    """Return the elements inside one, itself too, by each of their classes."""
    found = defaultdict(list)
    for each in element.iter():
        for name in classes(each):
            found[name].append(each)
    return found


def plain(element: Element) -> str:
    """Return all the text inside an element, with each run of white space as one space."""
    pieces = element.xpath(".//text() | .//br")
    return " ".join("".join(piece if isinstance(piece, str) else " " for piece in pieces).split())


def text_of(
    element: Element, special: Special, *, markdown: bool = True, keep_lines: bool = False
) -> str:
    """Return what was typed. Raises `RecordError`.

    Args:
        element: The message's body.
        special: Handles mentions, emoji and the like.
        markdown: Whether emphasis, code and quotes get their marks back.
        keep_lines: Whether a line feed in the HTML is one in the text.
    """

    def inside(parent: Element, depth: int, keep: bool) -> str:
        if depth > limits.NESTING:
            raise RecordError(limits.too_deep("HTML"))
        pieces = [spaced(parent.text, keep)]
        for child in parent:
            if (text := special(child)) is None:
                text = inside(child, depth + 1, keep or child.tag == "pre")
                text = _marked(child, text) if markdown else _unmarked(child, text)
            tail = (child.tail or "").lstrip("\r\n") if child.tag == "br" else child.tail
            pieces += text, spaced(tail, keep)
        return "".join(pieces)

    def spaced(text: str | None, keep: bool) -> str:
        return (text or "") if keep else _LINE_ENDS.sub(" ", text or "").replace("\xa0", " ")

    return _lines(inside(element, 0, keep_lines))


def _lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.split(_BREAK))))


def _unmarked(element: Element, text: str) -> str:
    if element.tag == "a":
        return linked(text, element.get("href", ""))
    if element.tag in ("script", "style"):
        return ""
    if element.tag in ("td", "th"):
        return f"{_lines(text)} "
    if element.tag in _BLOCKS:
        return f"{_BREAK}{text}{_BREAK}"
    return "\n" if element.tag == "br" else text


def _marked(element: Element, text: str) -> str:
    tag = element.tag
    if tag in _MARKS and text.strip() and not any(True for _ in element.iterancestors("pre")):
        return f"{_MARKS[tag]}{text}{_MARKS[tag]}"
    if tag == "pre":
        text = f"```\n{text.strip(chr(10))}\n```"
    elif tag == "blockquote":
        text = quoted(_lines(text))
    elif tag == "li":
        text = f"- {_lines(text)}"
    return _unmarked(element, text)
