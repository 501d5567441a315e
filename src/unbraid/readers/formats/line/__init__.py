"""LINE's text export. A phone parts time, name and text by tabs, and the desktop by spaces."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, tee

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.line.speakers import Speakers
from unbraid.readers.parsing import entries, stamps
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.neighbours import Line, lines_of, tidy
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

# What stands around the chat's name in a title or a file's name.
_TITLE_WORDS = re.compile(
    r'^\ufeff?(?:\[LINE\]\s?)?(?:Chat (?:history )?(?:in|with) "?|[與与](?=.*聊天))?'
    r'|(?:"|と?のトーク(?:履歴)?|的聊天(?:[記记紀][錄录])?)$'
)
_TITLE = re.compile(r"\ufeff?\[LINE\]|\ufeff?Chat history (?:in|with) ")
_SAVED = re.compile(rf"\D{{1,30}}[:：]\s?{stamps.NUMERIC_DATE}")
# In any other language, a title and when it was saved are known only by coming first.
_TITLE_LINES = 2
_WEEKDAY = r"[^\s\d,()（）]{1,12}"
# The weekday comes before or after the date. Thai may name the era.
_DAY = re.compile(
    rf"(?:(?P<before>{_WEEKDAY}),?\s)?"
    rf"(?P<date>\d{{4}}년\s\d\d?월\s\d\d?일|{stamps.NUMERIC_DATE})(?:\sBE)?"
    rf"(?(before)|,?\s?[(（]?{_WEEKDAY}[)）]?)\s*"
)
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_PERIOD = rf"(?:{stamps.PERIOD_IN_SENTENCE}\.?)"
_TIMED = re.compile(
    rf"(?P<clock>(?:{_PERIOD}\s?)?\d\d?[:.]\d\d(?: ?\u202f?{_PERIOD})?)"
    r"(?P<gap>[\t ]) *(?P<rest>.*)",
    re.DOTALL,
)
# The inside of a quoted text, in which a quotation mark is doubled.
_QUOTED = re.compile(r'(?:[^"]|"")*+')
_LONGEST_MESSAGE = 10_000
_NOTICE = re.compile(
    r".*(?:unsent a message|(?:joined|left) the (?:group|chat)|invited .{1,200} to (?:a|the) group"
    r"|added a note|shared .{1,100}'s post)\.?|(?:.* )?☎ .*"
    r"|.*(?:送信を取り消し|グループ[にを](?:参加|退会|招待|追加)し|トークを退出し)ました(?:。.*)?"
    r"|.*(?:已收回訊息|已?(?:加入|退出|離開)(?:群組|聊天))。?"
)
# A phone has a word or two in brackets, in the app's language. The desktop has bare words.
_PHONE_MEDIA = re.compile(r"\[(?![a-z]|[A-Z ]+\])([^\s\d\[\]!?]{2,16}(?: [^\s\d\[\]!?]{2,16})?)\]")
_DESKTOP_MEDIA = re.compile(r"(Photos|Stickers|Videos|画像|スタンプ|動画|圖片|貼圖|影片)")


def _recognises(sample: Sample) -> bool:
    opening = [*map(tidy, sample.lines[:4]), "", "", "", ""]
    # Without a title it must start with a day, since other chat may have this pasted in it.
    has_title = _TITLE.match(opening[0]) or _SAVED.match(opening[1])
    days = (n for n in range(_TITLE_LINES + 1 if has_title else 1) if _DAY.fullmatch(opening[n]))
    timed = next((_TIMED.match(opening[n + 1]) for n in days), None)
    # An IRC log may have a day's line too, and then a nick in angle brackets or a mark.
    return timed is not None and (timed["gap"] == "\t" or not re.match(r"[<*=-]", timed["rest"]))


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    log = _Log(file, reading)
    return map(log.finished, entries.joined(log.entries(), file))


class _Log:
    """Reads one file, whose first message shows which app wrote it."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._dates = Dates(file, reading, lambda: (day["date"] for day in self._days()))
        first = next(filter(None, (_TIMED.match(line.text) for line in self._ahead())), None)
        self._gap = first["gap"] if first else "\t"
        self._title = file.stem
        self._speakers = None
        if self._gap == " ":
            timed = filter(None, (self._timed(line.text) for line in self._ahead()))
            self._speakers = Speakers(t["rest"] for t in timed if not _is_notice(t["rest"]))
            reading.warn(
                file,
                "only a space follows a name, so each was taken to be the words that its owner's "
                "lines open with; a phone's export leaves no doubt",
            )

    def entries(self) -> Iterator[tuple[int, Message | str]]:
        lines = lines_of(self._file, self._reading)
        day, has_blanks, n_titles = None, False, 0
        while line := next(lines, None):
            found = _DAY.fullmatch(line.text)
            if _TITLE.match(line.text) and (day is None or _SAVED.match(line.after)):
                self._title, day, n_titles = line.text.strip()[:300], None, 1
            elif found and self._timed(line.after) and (line.follows_blank or not has_blanks):
                # If a phone has put a blank line before the first day, it does so before each.
                has_blanks = has_blanks or (day is None and n_titles > 0 and line.follows_blank)
                day = self._date(found, line.number)
            elif day is not None and (timed := self._timed(line.text)):
                yield line.number, self._message(timed, day, line.number)
                text = timed["rest"].partition("\t")[2]
                if text.startswith('"') and _QUOTED.fullmatch(text, 1):
                    lines, ahead = tee(lines)
                    count = self._count_quoted(ahead)
                    del ahead  # It would keep every further line in memory.
                    yield from ((n, inside.rstrip(" ")) for n, _, inside, _ in islice(lines, count))
            elif day is not None:
                yield line.number, line.text.rstrip(" ")
            elif line.text.strip() and (n_titles := n_titles + 1) > _TITLE_LINES:
                problem = "it comes before the first day"
                self._reading.broken(self._file, f"line {line.number}", problem)

    def finished(self, message: Message) -> Message:
        """Take off the quotation marks around several lines, and the word that stands for media."""
        text = message.text.strip()
        if "\n" in text and text[0] == text[-1] == '"':
            text = text[1:-1]
            text = text.replace('""', '"') if _QUOTED.fullmatch(text) else text
        elif media := (_DESKTOP_MEDIA.fullmatch(text) if self._speakers else None) or (
            _PHONE_MEDIA.fullmatch(text)
        ):
            text, message.meta["attachments"] = "", [media[1]]
        message.text = text.strip()
        return message

    def _ahead(self) -> Iterator[Line]:
        return lines_of(self._file, self._reading.ahead())

    def _days(self) -> Iterator[re.Match[str]]:
        return filter(None, (_DAY.fullmatch(line.text) for line in self._ahead()))

    def _timed(self, text: str) -> re.Match[str] | None:
        """Match a message's first line. A time with one word after it is a line of a timetable."""
        timed = _TIMED.match(text)
        if timed is None or timed["gap"] != self._gap:
            return None
        is_whole = self._gap == "\t" or " " in timed["rest"] or _is_notice(timed["rest"])
        return timed if is_whole else None

    def _date(self, day: re.Match[str], number: int) -> str:
        """Return the date as text for `Dates`. A weekday in English settles its order."""
        date, fitting = re.sub(r"[년월]\s", ".", day["date"]).rstrip("일"), set()
        for order in () if self._reading.options.date_order else ("dmy", "mdy"):
            with suppress(ValueError):
                candidate = stamps.numeric_date(date, order)
                if _WEEKDAYS[candidate.weekday()] == day["before"]:
                    fitting.add(candidate.isoformat())
        return fitting.pop() if len(fitting) == 1 else date

    def _message(self, timed: re.Match[str], day: str, number: int) -> Message:
        # Android may call the hour after midnight 24.
        clock = re.sub(r"^24\b", "0", timed["clock"])
        time, rest = self._dates.read(f"{day} {clock}", f"line {number}"), timed["rest"]
        if self._speakers:
            name, text = ("", rest) if _is_notice(rest) else self._speakers.split(rest)
        else:
            name, text = rest.split("\t", 1) if "\t" in rest else ("", rest)
        # A phone files some notices under the person whom they are about.
        is_notice = not name or (text.startswith((name, "☎")) and _is_notice(text))
        chat = _TITLE_WORDS.sub("", self._title) or self._file.stem
        channel = self._reading.channel(chat, (self._file.path, chat))
        return Message(
            name.strip(),
            text.rstrip(" "),
            channel=channel,
            time=time,
            kind="system" if is_notice else "message",
        )

    def _count_quoted(self, lines: Iterator[Line]) -> int:
        """Return how many of these lines lie inside a quotation mark that has just opened.

        Only iOS quotes a text of several lines, so the mark may also be one that never closes.
        """
        size, has_header = 0, False
        for count, (_, _, text, _) in enumerate(lines, 1):
            size, has_header = size + len(text) + 1, has_header or bool(self._timed(text))
            if text.rstrip().endswith('"') and _QUOTED.fullmatch(text.rstrip()[:-1]):
                if has_header:
                    warning = "messages inside quotation marks were taken for pasted chat"
                    self._reading.warn(self._file, warning)
                return count
            if size > _LONGEST_MESSAGE or not _QUOTED.fullmatch(text):
                break
        return 0


def _is_notice(text: str) -> bool:
    return len(text) < 1_000 and _NOTICE.fullmatch(text.strip()) is not None


FORMAT = Format(recognises=_recognises, read=_read, overlaps=True)
