"""One self-contained HTML page. Its markup, styles and scripts are the files beside this one."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from typing import TextIO
from urllib.parse import unquote

from unbraid.chat import Message
from unbraid.chat.identity import DEFAULT_CHANNEL, is_corrected, key
from unbraid.chat.store import DiskCache
from unbraid.insights import Question, questions, repeated
from unbraid.readers.parsing.json_values import as_record, as_text
from unbraid.writers.escapes import one_line, to_json, visible
from unbraid.writers.transcript import UNCERTAIN

_STYLES = ("theme", "frame", "lists", "overview")
# Joined into one module in this order, so each may use at once what those before it declare.
_SCRIPTS = (
    *("dom", "time", "search", "chat", "questions", "threads", "placing", "view", "address"),
    *("list", "text", "rows", "arcs", "overview", "transcript", "memory", "corrections", "saving"),
    *("app", "controls", "dates", "keys", "start"),
)
_ROWS_PER_BLOCK = 2_000
_WEB_ADDRESS = re.compile(r"https?://", re.I)


def write(messages: Iterable[Message], stream: TextIO) -> None:
    """Write the page, with the messages and then their questions streamed in as blocks of JSON."""
    from jinja2 import Template

    style, script = _source(_STYLES, "css"), _source(_SCRIPTS, "js")
    template = Template(_source(["page"], "html"), autoescape=True, keep_trailing_newline=True)
    head, tail = template.render(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        uncertain=UNCERTAIN,
    ).split("<!-- rows -->\n")
    stream.write(head)
    found = list(questions(map(_unmarked, _in_threads(_written(messages, stream)))))
    groups = {(each.channel, each.id): each.group for each in repeated(found)}
    rows = (_question_row(each, groups.get((each.channel, each.id))) for each in found)
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        stream.write(_element("questions", block))
    stream.write(tail)


def _written(messages: Iterable[Message], stream: TextIO) -> Iterator[Message]:
    """Write the messages, and pass them on."""
    remaining = iter(messages)
    while block := list(islice(remaining, _ROWS_PER_BLOCK)):
        stream.write(_element("messages", list(map(_message_row, block))))
        yield from block


def _in_threads(messages: Iterable[Message]) -> Iterator[Message]:
    """Where only replies are known they make the threads, as in threads.js."""
    threads = DiskCache()
    for message in messages:
        if message.thread is None:
            thread = threads.get(key(message.channel, message.reply_to)) or message.id
            message = replace(message, thread=thread)
        if message.id is not None:
            threads[key(message.channel, message.id)] = message.thread
        yield message


def _unmarked(message: Message) -> Message:
    """The page applies a reader's mark itself, so that it can be undone there."""
    if "marked" not in message.meta:
        return message
    return replace(message, meta={k: v for k, v in message.meta.items() if k != "marked"})


def _message_row(message: Message) -> list[object]:
    """Return the values that `loadChat` in chat.js unpacks."""
    permalink, attachments = message.meta.get("permalink"), message.meta.get("attachments") or []
    more = {
        # An address of any other kind could run a script.
        "permalink": isinstance(permalink, str) and _WEB_ADDRESS.match(permalink) and permalink,
        "files": list(map(_file_name, attachments if type(attachments) is list else [attachments])),
        "bot": bool(message.meta.get("bot")),
        "corrected": _correction(message),
        "marked": _mark(message),
        "thread_given": int(message.thread_source == "given"),
    }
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
        {name: value for name, value in more.items() if value},
    ]


def _correction(message: Message) -> dict[str, object] | None:
    """Return when a reader corrected the message's link, and the link that undoing it restores."""
    if not is_corrected(message):
        return None
    before = as_record(message.meta.get("uncorrected"))
    return {
        "made": as_text(message.meta.get("corrected_at")),
        "given": before.get("reply_source") == "given",
        **{name: before.get(name) for name in ("reply_to", "confidence", "follows")},
    }


def _mark(message: Message) -> dict[str, str] | None:
    mark, made = message.meta.get("marked"), as_text(message.meta.get("marked_at"))
    return {"mark": mark, "made": made} if mark in ("resolved", "no question") else None


def _file_name(attachment: object) -> str:
    """Return the last part of a path or a web address."""
    name = str(attachment)
    if _WEB_ADDRESS.match(name):
        name = unquote(name.partition("?")[0])
    return one_line(re.split(r"[/\\]", name)[-1] or name)


def _question_row(question: Question, group: int | None) -> list[object]:
    """Return the values that `loadQuestions` in questions.js unpacks."""
    place = [question.channel or DEFAULT_CHANNEL, question.id]
    outcome = [question.status, question.answer_id, question.first_response_seconds]
    return [*place, *outcome, group]


def _element(kind: str, rows: list[list[object]]) -> str:
    # With no `<`, nothing in the data can end its script element or open a comment.
    data = to_json(rows).replace("<", "\\u003c")
    return f'<script type="application/json" data-rows="{kind}">{data}</script>\n'


def _source(names: Iterable[str], extension: str) -> str:
    paths = (files(__name__) / f"{name}.{extension}" for name in names)
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
