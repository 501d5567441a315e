"""One self-contained HTML page. Its markup, styles and scripts are the files beside this one."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import islice
from typing import TextIO

from unbraid.chat import Message
from unbraid.chat.identity import DEFAULT_CHANNEL
from unbraid.writers.escapes import to_json, visible
from unbraid.writers.transcript import UNCERTAIN

_STYLES = ("theme.css", "frame.css", "lists.css")
# Joined into one module in this order, so each may use what those before it declare.
_SCRIPTS = ("dom.js", "chat.js", "view.js", "list.js", "rows.js", "arcs.js", "app.js", "keys.js")
_ROWS_PER_BLOCK = 2_000


def write(messages: Iterable[Message], stream: TextIO) -> None:
    """Write the page, with the messages streamed into it as blocks of JSON."""
    from jinja2 import Template

    style, script = _source(*_STYLES), _source(*_SCRIPTS)
    pieces = Template(_source("page.html"), autoescape=True, keep_trailing_newline=True).generate(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        uncertain=UNCERTAIN,
        blocks=_blocks(map(_row, messages)),
    )
    for piece in pieces:
        stream.write(piece)


def _row(message: Message) -> list[object]:
    """Return the values that `loadChat` in chat.js unpacks."""
    return [
        message.channel or DEFAULT_CHANNEL,
        message.id,
        visible(message.speaker),
        None if message.speaker_id == message.speaker else message.speaker_id,
        message.time and message.time.isoformat(timespec="seconds"),
        visible(message.text),
        int(message.kind == "system"),
        message.reply_to,
        message.thread,
        int(message.reply_source == "given"),
        message.confidence,
        message.addressee and visible(message.addressee),
    ]


def _blocks(rows: Iterator[list[object]]) -> Iterator[str]:
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        # With no `<`, nothing in the data can end its script element or open a comment.
        yield to_json(block).replace("<", "\\u003c")


def _source(*names: str) -> str:
    return "\n".join((files(__name__) / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
