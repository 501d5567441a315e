"""Markdown, with a thread to a section."""

import re
from collections.abc import Iterable
from typing import TextIO

from unbraid.chat import Message
from unbraid.writers.escapes import one_line, shorten
from unbraid.writers.sections import sections
from unbraid.writers.transcript import Entry, channel_name, entries, extent, heading

_TITLE_LENGTH = 72
_INLINE = re.compile(r"(?P<address>(?:https?://|ftp://|www\.)[^\s`<>]+)|[\\`*_\[\]{}#|~$<>&]", re.I)
# Not every renderer takes a backslash before these.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_BLOCK_MARK = re.compile(r"^(\d+(?=[.)])|(?=[-+=:]))")


def write(messages: Iterable[Message], stream: TextIO) -> None:
    """Write a heading for each channel and each thread, and a list item for each message."""
    with sections(messages, gather_notices=True) as found:
        for section in found:
            if section.opens_channel:
                stream.write(f"# {escape(channel_name(section.opening))}\n\n")
            title = heading(section)
            if section.kind == "thread" and (opening := one_line(section.opening.text)):
                title += f": {shorten(opening, _TITLE_LENGTH)}"
            stream.write(f"## {escape(title)}\n\n{extent(section)}\n\n")
            for entry in entries(section):
                stream.write(_item(entry))
            stream.write("\n")


def _item(entry: Entry) -> str:
    head = [
        f"**{escape(entry.speaker)}**" if entry.speaker else "*(no name)*",
        entry.to and f"→ {escape(entry.to)}",
        entry.clock and f"({f'{entry.day} {entry.clock}'.strip()})",
    ]
    if entry.message.kind == "system" and not entry.speaker:
        head[0] = "*Notice*"
    first, *later = entry.lines
    body = "  \n  ".join([escape(first), *map(_later_line, later)])
    doubt = entry.doubt and f" *({entry.doubt})*"
    return f"- {' '.join(filter(None, head))}: {body}{doubt}\n"


def _later_line(line: str) -> str:
    """Keep a line's indentation, and keep it from ending the item or starting a block."""
    content = line.strip()
    indent = "&nbsp;" * (len(line) - len(line.lstrip()) if content else 1)
    return indent + _BLOCK_MARK.sub(r"\1\\", escape(content))


def escape(text: str) -> str:
    """Keep a line of text from acting as inline Markdown."""
    return _INLINE.sub(_literal, text)


def _literal(match: re.Match[str]) -> str:
    # A renderer that links bare addresses would take backslashes in them literally.
    if match["address"]:
        return f"`{match[0]}`"
    return _ENTITIES.get(match[0], "\\" + match[0])
