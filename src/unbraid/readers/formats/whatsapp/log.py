"""Split an export into messages and notices."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import NamedTuple

from unbraid.chat.message import Message
from unbraid.readers.formats.whatsapp import stand_ins
from unbraid.readers.formats.whatsapp.stand_ins import APP_MARK
from unbraid.readers.parsing import entries, stamps
from unbraid.readers.parsing.content import without_colours
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File, tidy_name

_MARKS = "\ufeff\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_MARK = re.compile(f"[{_MARKS}]")
_OTHER_MARK = re.compile(f"[{_MARKS.replace(APP_MARK, '')}]")
_DATE = rf"(?P<date>{stamps.NUMERIC_DATE}|{stamps.NAMED_DATE})"
_CLOCK = rf"(?P<clock>{stamps.CLOCK})"
# The space after the colon can be missing, but a link or a time in a notice is no sender.
_AUTHORED = re.compile(r"(.{1,100}?)(?::(?!//|(?<=\d:)(?<!\d{3}:)\d\d\b)|：)(.*)", re.DOTALL)
# A notice can have a colon in or before a group's name.
_NO_SENDER = re.compile(
    r'[^"]*\s"[^"]*|.*\s[“„«][^”“»]*|.* (?:changed (?:the|this|their) |created (?:the )?group'
    r"|pinned a |hat (?:den|die|das) |cambió (?:el|la) "
    r"|a (?:modifié|changé) l|(?:mudou|alterou) [oa] ).*"
)
_ENCRYPTION = re.compile(r"Messages (?:and calls are|to this \w+ are now secured with) end-to-end")
_MEMBERS = re.compile(r"(.+?) (?:(?:added|removed) (.+?)\.?$|left$|joined |created |changed )")
_COPIED = 3
_IRC = re.compile(r"<[^<>]+>|\*|[-=]{3}|-!-|•")


class _Header(NamedTuple):
    """The start of a message. `layout` is 1 for brackets, plus 2 if the clock comes first."""

    layout: int
    stamp: str
    rest: str


@cache
def _headers() -> list[re.Pattern[str]]:
    """iOS brackets the stamp, Android puts a dash after it, and old versions a colon."""
    return [
        re.compile(rf"\s?(?P<ios>\[)?{stamp}(?(ios)\]:?|(?:\s[-–]|:))(?:\s|$)")
        for stamp in (_DATE + stamps.JOINT + _CLOCK, _CLOCK + stamps.JOINT + _DATE)
    ]


def _header(line: str) -> _Header | None:
    plain = line if line.isascii() else _MARK.sub("", line)
    for index, header in enumerate(_headers()):
        if found := header.match(plain):
            layout = 2 * index + bool(found["ios"])
            return _Header(layout, f"{found['date']} {found['clock']}", plain[found.end() :])
    return None


def recognises(sample: Sample) -> bool:
    """Some IRC clients write the same stamps, so what follows them decides."""
    found = [_header(line) for line in sample.lines]
    rests = [header.rest for header in found if header]
    if not any(found[:20]) or 2 * sum(bool(_IRC.match(rest)) for rest in rests) >= len(rests):
        return False
    return any(map(_AUTHORED.match, rests)) or "whatsapp" in str(sample.file.path).lower()


def opens(sample: Sample) -> bool:
    return _header(sample.lines[0]) is not None


def read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Yield the messages of one export."""
    (file,) = files
    for message in entries.joined(_entries(file, reading), file):
        if message.kind == "message":
            stand_ins.take_out(message, has_file=message.meta.pop("has_file"))
        if message.kind == "system":
            message.text = message.text.replace(APP_MARK, "")
            _note_members(message.text, reading)
        yield message


def _lines(file: File, reading: Reading) -> Iterator[tuple[int, str, _Header | None]]:
    for number, line in enumerate(reading.lines(file), 1):
        line = unicodedata.normalize("NFC", without_colours(line))
        yield number, line, _header(line)


class _Layouts:
    """Tells the header of another export, joined to this one, from chat pasted into a message."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._last: _Header | None = None
        # Each phone has its own order of day and month.
        self.dates = [Dates(file, reading, partial(self._stamps, layout)) for layout in range(4)]

    def _headers(self) -> Iterator[tuple[int, _Header]]:
        lines = _lines(self._file, self._reading.ahead())
        return ((number, header) for number, _, header in lines if header)

    def _stamps(self, layout: int) -> Iterator[str]:
        return (header.stamp for _, header in self._headers() if header.layout == layout)

    @cached_property
    def _last_lines(self) -> dict[int, int]:
        return {header.layout: number for number, header in self._headers()}

    def starts_message(self, header: _Header, number: int) -> bool:
        if (last := self._last) and last.layout != header.layout:
            # Copying from the app puts the clock first, which exports seldom do.
            copied = header.layout == _COPIED
            if copied or self._is_older(header, last):
                pasted = copied or self._last_lines[last.layout] > number
                taken = "pasted chat, and part of a message" if pasted else "another export"
                self._reading.warn(
                    self._file, f"lines with another kind of date were taken for {taken}"
                )
                if pasted:
                    return False
        self._last = header
        return True

    def _is_older(self, header: _Header, last: _Header) -> bool:
        with suppress(ValueError):
            new, old = (self.dates[each.layout].parse(each.stamp) for each in (header, last))
            return new.isoformat()[:16] < old.isoformat()[:16]
        return True


def _entries(file: File, reading: Reading) -> Iterator[tuple[int, Message | str]]:
    # iOS calls every export _chat.txt, and names the archive around it.
    name = tidy_name(file.path.parent.name) if file.stem == "_chat" and not file.named else ""
    channel = reading.channel(name or file.stem, file.path)
    layouts, started = _Layouts(file, reading), False
    for number, line, header in _lines(file, reading):
        if header and layouts.starts_message(header, number):
            message, started = _message(header.rest, line), True
            message.channel = channel
            message.time = layouts.dates[header.layout].read(header.stamp, f"line {number}")
            yield number, message
        elif started:
            yield number, _OTHER_MARK.sub("", line)
        elif line.strip():
            reading.broken(file, f"line {number}", "it comes before the first message")


def _message(rest: str, line: str) -> Message:
    """Return a message whose text still has the marks that iOS puts before the app's words."""
    authored = _AUTHORED.match(rest)
    if authored is None or _NO_SENDER.fullmatch(authored[1]):
        return Message("", rest.strip(), kind="system")
    # A tilde marks a name that is not from the address book.
    speaker, text = " ".join(authored[1].removeprefix("~").split()), authored[2].strip()
    if _ENCRYPTION.match(text.replace("\xa0", " ")):
        return Message("", text, kind="system", meta={"filed_under": speaker})
    marked = _OTHER_MARK.sub("", line).partition(": ")[2].strip()
    if marked.replace(APP_MARK, "").strip() == text:
        text = marked
    meta = {"has_file": line.lstrip("\ufeff").startswith(APP_MARK)}
    return Message(speaker, re.sub(r"@~\s?", "@", text), meta=meta)


def _note_members(notice: str, reading: Reading) -> None:
    if members := _MEMBERS.match(notice[:1000]):
        for name in (members[1], *re.split(r", (?:and )?| and ", members[2] or "")):
            if (name := name.removeprefix("~").strip()).lower() != "you":
                reading.add_aliases(name, name)
