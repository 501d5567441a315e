"""Questions and their answers: as records, or as text or Markdown to read."""

import datetime as dt
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TextIO

from unbraid.chat.identity import DEFAULT_CHANNEL
from unbraid.errors import OutputError
from unbraid.insights.finding import QUESTION_FIELDS, Question
from unbraid.writers import jsonl, parquet, table
from unbraid.writers.destinations import is_special, open_file, open_stdout
from unbraid.writers.escapes import one_line, shorten
from unbraid.writers.formats import FORMATS
from unbraid.writers.markdown import escape

Writer = Callable[[Iterable[Question], TextIO], None]

_LONGEST_TEXT, _LONGEST_TITLE = 600, 160
_OTHERS_SHOWN = 5
# An address of any other kind could run a script, and these characters could end the link.
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\\]+", re.I)


def write_questions(questions: Iterable[Question], output: str | None, format: str | None) -> None:
    """Write to a file, whole or not at all, or to standard output if `output` is None or `-`.

    Args:
        format: A name in `QUESTION_FORMATS`. By default the extension of `output` decides; on
            standard output, a terminal gets `text` and a pipe gets `jsonl`.
    """
    path = None if output in (None, "-", "/dev/stdout") else Path(output)
    name = format or _default_format(path)
    if FORMATS[name].binary and path is None:
        raise OutputError(f"{name} output is binary, so it needs a file: name one with -o")
    with open_stdout() if path is None else open_file(path, direct=False) as stream:
        QUESTION_FORMATS[name](questions, stream)


def _default_format(path: Path | None) -> str:
    if path is None:
        return "text" if sys.stdout.isatty() else "jsonl"
    for name in QUESTION_FORMATS:
        if path.suffix.lower() in FORMATS[name].extensions:
            return name
    if is_special(path):
        return "jsonl"
    endings = ", ".join(FORMATS[name].extensions[0] for name in QUESTION_FORMATS)
    raise OutputError(
        f"cannot write questions to {path}: end its name with one of {endings}, or give --format"
    )


@dataclass(frozen=True)
class _Style:
    """How a format for people shows each part. It is given text with no control characters.

    Attributes:
        heading, item, detail: Templates for a line. A detail belongs to the item above it.
        escape: Keeps chat text from acting as markup.
        link: A template of a `label` and its `address`.
    """

    heading: str
    item: str
    detail: str
    escape: Callable[[str], str]
    link: str

    def show(self, text: str | None, length: int = _LONGEST_TEXT) -> str:
        return self.escape(shorten(one_line(text or ""), length))

    def linked(self, label: str, address: str | None) -> str:
        if isinstance(address, str) and _WEB_ADDRESS.fullmatch(one_line(address)):
            return self.link.format(label=label, address=one_line(address))
        return label


_TEXT = _Style("{}\n", "• {}", "    {}", str, "{label} <{address}>")
_MARKDOWN = _Style("## {}\n", "- {}", "  - {}", escape, "[{label}](<{address}>)")


def _write_readable(questions: Iterable[Question], stream: TextIO, style: _Style) -> None:
    """Write a section for each channel, or for each group of repeated questions."""
    empty = True
    for group, members in groupby(questions, lambda each: each.group or (each.channel,)):
        section = _listed if isinstance(group, tuple) else _faq
        for line in section(members, style):
            stream.write(f"{line}\n")
        stream.write("\n")
        empty = False
    if empty:
        stream.write("No questions found.\n")


def _listed(questions: Iterable[Question], style: _Style) -> Iterator[str]:
    for at, question in enumerate(questions):
        if not at:
            yield style.heading.format(style.show(question.channel or DEFAULT_CHANNEL))
        yield style.item.format(_asking(question, style, _LONGEST_TEXT))
        yield style.detail.format(_answering(question, style))


def _faq(members: Iterable[Question], style: _Style) -> Iterator[str]:
    """Show the group's first question, which has its best answer, and then a few of the others."""
    best, *others = group = list(members)
    yield style.heading.format(f"{best.group}. {style.show(best.text, _LONGEST_TITLE)}")
    yield style.item.format(_answering(best, style))
    n_open = sum(each.status == "unanswered" for each in group)
    yield style.item.format(f"Asked {len(group):,} times, with {n_open:,} left unanswered:")
    for question in [best, *others[:_OTHERS_SHOWN]]:
        yield style.detail.format(_asking(question, style, _LONGEST_TITLE))
    if len(others) > _OTHERS_SHOWN:
        yield style.detail.format(f"and {len(others) - _OTHERS_SHOWN:,} more")


def _asking(question: Question, style: _Style, length: int) -> str:
    time = question.time
    when = f"{time:%Y-%m-%d %H:%M}" if isinstance(time, dt.datetime) else time and f"{time:%H:%M}"
    # The line starts with words of ours, so that no name can start a block of Markdown.
    label = style.linked(when or "Asked", question.permalink)
    return f"{label} {style.show(question.speaker)}: {style.show(question.text, length)}"


def _answering(question: Question, style: _Style) -> str:
    if question.answer_id is None:
        return question.status.capitalize()
    label = style.linked(question.status.capitalize(), question.answer_permalink)
    return f"{label} by {style.show(question.answer_speaker)}: {style.show(question.answer_text)}"


def _as_records(write: Callable[..., None], **settings: object) -> Writer:
    return lambda questions, stream: write(map(Question.to_record, questions), stream, **settings)


QUESTION_FORMATS: dict[str, Writer] = {
    "text": partial(_write_readable, style=_TEXT),
    "markdown": partial(_write_readable, style=_MARKDOWN),
    "jsonl": _as_records(jsonl.lines),
    "json": _as_records(jsonl.array),
    "csv": _as_records(table.write_records, first=QUESTION_FIELDS, delimiter=","),
    "tsv": _as_records(table.write_records, first=QUESTION_FIELDS, delimiter="\t"),
    "parquet": _as_records(parquet.write_records, first=QUESTION_FIELDS),
}
