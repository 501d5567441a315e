"""Read an IRC log line by line."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from unbraid.chat.message import Message, Moment
from unbraid.readers.formats.irc import days, speech
from unbraid.readers.parsing import entries, languages, stamps
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File, tidy_name

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:\s?[AaPp][Mm]\b)?"
# In any language: `Mar`, `févr.`, `3月`.
_MONTH = r"(?:[^\W\d_][^\s\d:]{1,11}| ?\d\d?[月월])"
_STAMP = re.compile(
    r"(?:(?P<channel>[^\s\[<]\S{0,99})\s(?P<day>\d{4}-\d\d-\d\d)\s(?=\[|===))?"
    r"(?:(?P<bracket>[\[(])?"
    rf"(?P<stamp>(?:(?:(?P<date>{stamps.NUMERIC_DATE}|{stamps.NAMED_DATE})"
    rf"|(?P<month>{_MONTH} [ \d]?\d|\d\d?\.? {_MONTH}))(?:,?\s|T|-|\] ?\[))?"
    rf"(?P<clock>{_CLOCK})(?: ?(?P<zone>{stamps.ZONE})(?=[\]\s]))?)"
    r"(?(bracket)[\])]|(?=[\s<])(?: ?\|(?= ))?)(?P<gap>\t|[ \xa0]*)"
    r"|(?P<epoch>\d{9,10}(?:\.\d{1,6})?)\s|(?====))"
)
# The Lounge stamps each further line of a message, and marks it with a bar.
_BAR = re.compile(r"\|(?: |$)")
# WeeChat gives each further line the message's time, and leaves the nick's column empty.
_NO_NICK = re.compile(r"(?<=\t) *\t")
_BARE = re.compile(r"<[^<>/!?=]{1,50}> |\* \S|\*\*\* |-!- ")
_MARKUP = re.compile(r"\s*<(?:!doctype|html|\?xml|head|body)", re.IGNORECASE)


def recognises(sample: Sample) -> bool:
    """Most lines of a log are marked as IRC. In a Gitter dump, only the first may be."""
    lines = [line for line in map(_clean, sample.lines) if not days.is_marker(line)]
    if not lines or _MARKUP.match(lines[0]):
        return False
    found = [(_STAMP.match(line), line) for line in lines]
    texts = [line[stamp.end() :] for stamp, line in found if stamp and _has_time(stamp)]
    marked = sum(map(speech.is_marked, texts))
    old_events = sum(bool(stamp and not _has_time(stamp) and "@" in line) for stamp, line in found)
    if (marked and found[0][0]) or 3 * (marked + old_events) >= len(lines):
        return True
    bare = sum(bool(_BARE.match(line)) for line in lines)
    if 5 * bare >= 4 * len(lines) and any(line[0] == "<" for line in lines if line):
        return True
    return 2 * (marked + sum(map(speech.is_plain, texts))) > len(lines)


def opens(sample: Sample) -> bool:
    line = _clean(sample.lines[0])
    stamp = _STAMP.match(line)
    return speech.is_marked(line[stamp.end() :]) if stamp else days.is_marker(line)


def _has_time(stamp: re.Match[str]) -> bool:
    return bool(stamp["clock"] or stamp["epoch"])


def read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Yield the messages of one log, or of the days of one channel."""
    first, day = files[0], days.day_of(files[0])
    # A lone file in a folder such as Downloads is better known by its own name.
    if day and (len(files) > 1 or not first.named or day.channel.startswith("#")):
        channel = reading.channel(day.channel or first.stem, f"{day.folder}/{day.name}/")
    else:
        # ii calls every log `out`, in a folder for each channel.
        folder = tidy_name(first.path.parent.name)
        name = folder if first.stem == "out" and folder.startswith("#") else first.stem
        channel = reading.channel(name, first.path)
    for file in files:
        log = _Log(file, reading, channel, whole=True)
        yield from entries.joined(log.entries(reading.lines(file, keepends=True)), file)


def follow(lines: Iterable[str], file: File, reading: Reading) -> Iterator[Message]:
    """Yield at once. A further line of a message therefore becomes a message of its own."""
    day = days.day_of(file)
    channel = day.channel if day and day.channel.startswith("#") else file.stem
    last = None
    for _, entry in _Log(file, reading, channel, whole=reading.can_reread).entries(lines):
        if isinstance(entry, Message):
            last = replace(entry, meta={})
            yield entry
        elif last and entry.strip():
            yield replace(last, text=entry.rstrip(), meta={})


def _interrupts(stamp: re.Match[str] | None, line: str) -> bool:
    """Tell whether a line with another kind of stamp, or none, is surely not part of a message."""
    if stamp and _has_time(stamp):
        return speech.is_marked(line[stamp.end() :])
    return days.is_marker(line)


def _clean(line: str) -> str:
    line = line.rstrip("\r\n")
    if not line.isprintable():
        line = speech.FORMATTING.sub("", line)
    return line if line.isascii() else unicodedata.normalize("NFC", line)


class _Log:
    """One file. `whole` says that it can be read ahead, to settle its dates and its clock."""

    def __init__(self, file: File, reading: Reading, channel: str, *, whole: bool) -> None:
        self._file, self._reading, self._channel, self._whole = file, reading, channel, whole
        self._dates = Dates(file, reading, self._all_dates if whole else None)
        day = days.day_of(file)
        self._calendar = days.Calendar(day.date if day else None, self._has_twelve_hours)
        self._channels: dict[str, str] = {}

    def entries(self, lines: Iterable[str]) -> Iterator[tuple[int, Message | str]]:
        """Yield (line number, a message or a further line of the one before)."""
        # A Gitter message may run over many lines, and those can look like anything.
        started = in_gitter = False
        ended, last_stamp = "", None
        for number, whole in enumerate(lines, 1):
            # A client writes a carriage return in pasted text as it came.
            is_pasted, ended = ended == "\r", whole[-1:]
            stamp = _STAMP.match(line := _clean(whole))
            dated = bool(stamp and stamp["bracket"] and stamp["date"])
            if in_gitter and not dated and not _interrupts(stamp, line):
                yield number, line
            elif stamp and started and _BAR.match(line, stamp.end()):
                yield number, line[stamp.end() + 2 :]
            elif (
                stamp
                and stamp[0].rstrip() == last_stamp
                and (more := _NO_NICK.match(line, stamp.end()))
            ):
                yield number, line[more.end() :]
            elif stamp:
                message = self._message(stamp, line, number)
                started, in_gitter = True, dated
                last_stamp = stamp[0].rstrip() if message.kind == "message" else None
                yield number, message
            elif days.is_marker(line):
                self._calendar.mark(line, self._dates)
            elif _BARE.match(line.lstrip()) and not (is_pasted and last_stamp):
                message, started = speech.message(line.lstrip()), True
                message.channel = self._channel
                yield number, message
            elif started and (is_pasted or line[:1].isspace()) and line.strip():
                yield number, line
            elif line.strip().strip("\x1a"):
                self._reading.broken(self._file, f"line {number}", "not a line of an IRC log")

    def _message(self, stamp: re.Match[str], line: str, number: int) -> Message:
        text = line[stamp.end() :]
        message = speech.message(text, columns=stamp["gap"] == "\t" or text.startswith("*\t"))
        message.channel = self._named(stamp["channel"]) if stamp["channel"] else self._channel
        if message.kind == "system" and self._reading.options.pseudonymise:
            for nick in speech.others_named(message.text):
                self._reading.add_aliases(nick, nick)
        if stamp["clock"]:
            message.time = self._time(stamp, number)
        elif stamp["epoch"]:
            message.time = self._dates.read(stamp["epoch"], f"line {number}")
        return message

    def _named(self, name: str) -> str:
        if name not in self._channels:
            self._channels[name] = self._reading.channel(name, f"irc {name}")
        return self._channels[name]

    def _time(self, stamp: re.Match[str], number: int) -> Moment | None:
        date, clock, zone = stamp["date"] or stamp["day"], stamp["clock"], stamp["zone"]
        if not date:
            try:
                time = stamps.time_of_day(clock, zone)
                if not stamp["month"]:
                    return self._calendar.place(time)
                first, second = stamp["month"].split()
                day, month = (second, first) if second.isdecimal() else (first, second)
                return self._calendar.in_year(languages.months(month), int(day.rstrip(".")), time)
            except ValueError:
                pass
        text = f"{date or stamp['month'] or ''} {clock}{zone or ''}".lstrip()
        if isinstance(moment := self._dates.read(text, f"line {number}"), dt.datetime):
            self._calendar.saw(moment)
        return moment

    def _all_stamps(self) -> Iterator[re.Match[str]]:
        lines = map(_clean, self._reading.ahead().lines(self._file))
        return (stamp for stamp in map(_STAMP.match, lines) if stamp and stamp["clock"])

    def _all_dates(self) -> Iterator[str]:
        return (stamp["date"] for stamp in self._all_stamps())

    def _all_times(self) -> Iterator[dt.time]:
        for stamp in self._all_stamps():
            with suppress(ValueError):
                yield stamps.time_of_day(stamp["clock"])

    def _has_twelve_hours(self) -> bool:
        if twelve := self._whole and days.has_twelve_hours(self._all_times()):
            self._reading.warn(self._file, "assumed a 12-hour clock that starts before noon")
        return twelve
