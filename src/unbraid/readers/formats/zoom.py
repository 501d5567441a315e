"""The chat that Zoom saves from a meeting, or with a cloud recording."""

import datetime as dt
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.irc.days import Calendar
from unbraid.readers.parsing import entries
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File, tidy_name

_STAMP = r"(?P<stamp>(?:\d{4}-\d\d-\d\d )?\d\d?:\d\d:\d\d)"
_FROM = r"\s{1,3}(?:From|Von|De|Da|Van)\s{1,3}"
_TO = r"\s{1,3}(?:[Tt]o|an|à|a|para|aan)\s{1,3}"
# `From A to B:` above indented lines; the older `From A : words`; a recording's `A:<tab>words`.
_LAYOUTS = (
    rf"{_STAMP}{_FROM}(?P<name>[^:]{{1,200}}){_TO}(?P<to>[^:]{{1,200}}?) {{0,2}}:(?P<text>\s.*|)",
    rf"{_STAMP}{_FROM}(?P<name>.{{1,200}}?) {{0,2}}:(?P<text>\s.*|)",
    rf"{_STAMP}\t(?P<name>[^\t]{{1,200}}):(?P<text>\t.*)",
)
# A tab, which an editor may have turned into spaces.
_INDENT = re.compile(r"^(?:\t| {4})")
_PRIVATE = re.compile(r" ?\((?:privately|direct message)\)", re.IGNORECASE)
_REPLY = re.compile(r'Replying to "((?s:.{1,40}?))(?:\.\.\.|…)?"(?:\s+|$)')
_REACTION = re.compile(r'Reacted to "((?s:.{1,40}?))(?:\.\.\.|…)?" with (\S+)')
_UNDONE = re.compile(r'Removed a (\S+) reaction from "((?s:.{1,40}?))(?:\.\.\.|…)?"')
# How far back a reply or a reaction is looked for.
_WINDOW = 1_000


def _header(line: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(layout, line) for layout in _LAYOUTS)), None)


def _recognises(sample: Sample) -> bool:
    return any(map(_header, sample.lines[:3]))


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    return entries.joined(_entries(file, reading), file)


def _entries(file: File, reading: Reading) -> Iterator[tuple[int, Message | str]]:
    # Every file has the same name, in a folder such as `2024-03-14 09.00.00 Topic`.
    folder, day, name = tidy_name(file.path.parent.name), None, file.stem
    with suppress(ValueError):
        day, name = dt.datetime.strptime(folder[:19], "%Y-%m-%d %H.%M.%S").date(), folder
    channel, dates = reading.channel(name, file.path), Dates(file, reading)
    calendar, started = Calendar(day, lambda: False), False
    end = header_end = ""
    for number, whole in enumerate(reading.lines(file, keepends=True), 1):
        # Zoom does not indent after a carriage return in pasted text, which can look like a header.
        is_pasted, end = started and end == "\r" != header_end, whole[-1]
        if (header := _header(line := whole.rstrip("\r\n"))) and not is_pasted:
            header_end = end
            time, started = dates.read(header["stamp"], f"line {number}"), True
            to = header.groupdict().get("to") or ""
            meta = {"to": _PRIVATE.sub("", to)} if _PRIVATE.search(to) else {}
            reading.add_aliases(meta.get("to", ""), meta.get("to", ""))
            # A recording counts from its own start.
            if isinstance(time, dt.time) and header.re.pattern != _LAYOUTS[-1]:
                time = calendar.place(time)
            speaker, text = header["name"].strip(), header["text"].strip()
            yield number, Message(speaker, text, channel=channel, time=time, meta=meta)
        elif started:
            yield number, _INDENT.sub("", line)
        elif line.strip():
            reading.broken(file, f"line {number}", "it comes before the first message")


def _linked(messages: Iterator[Message], file: File, reading: Reading) -> Iterator[Message]:
    """A reply or a reaction quotes the first words of its message."""
    recent: deque[Message] = deque()

    def find(opening: str) -> Message | None:
        said = (earlier for earlier in reversed(recent) if earlier.kind == "message")
        return next(
            (earlier for earlier in said if earlier.text.startswith(opening.rstrip())), None
        )

    def count(message: Message, opening: str, emoji: str, step: int) -> None:
        message.kind = "system"
        if target := find(opening):
            counts = target.meta.setdefault("reactions", {})
            counts[emoji] = counts.get(emoji, 0) + step
            if counts[emoji] <= 0:
                del counts[emoji]

    for position, message in enumerate(messages):
        message.id = str(position)
        if (reply := _REPLY.match(message.text)) and (parent := find(reply[1])):
            message.reply_to, message.reply_source = parent.id, "given"
            message.text = message.text[reply.end() :]
        elif reaction := _REACTION.fullmatch(message.text):
            count(message, reaction[1], reaction[2], 1)
        elif undone := _UNDONE.fullmatch(message.text):
            count(message, undone[2], undone[1], -1)
        recent.append(message)
        if len(recent) > _WINDOW:
            yield recent.popleft()
    yield from recent


FORMAT = Format(recognises=_recognises, read=_read, overlaps=True, finish=_linked)
