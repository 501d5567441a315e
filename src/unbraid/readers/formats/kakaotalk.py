"""KakaoTalk's text export, from Android, iOS and Windows. The Mac's is CSV, and read as a table."""

import re
from collections.abc import Iterator, Sequence

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import entries, stamps
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.neighbours import Line, lines_of, tidy
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_SAVED = re.compile(r"(?:저장한 날짜|Date Saved)\s?:")
# What stands around the chat's name in the title. It includes the number of members.
_TITLE_WORDS = re.compile(
    r"^(?:KakaoTalk Chats|Talk)(?: with)? | (?:with )?KakaoTalk Chats$|(?:-\d+)?\.txt$"
    r"|(?: ?\(\d+명?\))?(?: ?님?과)? 카카오톡 대화| \(\d+\)$"
)
# iOS cuts a long chat into files that are numbered.
_PART = re.compile(r"(Talk_.*|.*카카오톡 대화.*)-(\d{1,4})")

_DATE = rf"(?P<date>\d{{4}}년\s\d\d?월\s\d\d?일|{stamps.NUMERIC_DATE}|{stamps.NAMED_DATE})"
_CLOCK = rf"(?P<clock>{stamps.CLOCK})"
# Android opens a day with a stamp alone, and iOS puts a colon between a stamp and a notice.
_REST = r"(?:,\s(?P<name>.{1,100}?)\s:(?:\s|$)|[,:]\s|\s*$)(?P<text>.*)"
_PHONE_HEADERS = (_DATE + stamps.JOINT + _CLOCK + _REST, _CLOCK + stamps.JOINT + _DATE + _REST)
_PHONE_DAY = rf"(?=.*(?:요일|day, )){_DATE}(?:\s.요일)?\s*"
_DESKTOP_HEADER = rf"\[(?P<name>.{{1,100}}?)\]\s\[{_CLOCK}\](?:\s|$)(?P<text>.*)"
_DESKTOP_DAY = rf"-{{3,}}\s{_DATE}(?:\s\S+)?\s-{{3,}}\s*"

# The desktop writes a notice with no time, so only its words tell it from a further line.
_NOTICE = re.compile(
    r".{1,500}님[이을] (?:들어왔|나갔|퇴장했|초대(?:하였|했)|내보냈|부?방장이 되었)습니다\..*"
    r"|(?:채팅방 관리자가 메시지를 가렸|메시지가 삭제되었)습니다\."
    r"|.{1,100} (?:joined|left|has been removed from) this chatroom\."
)
_DELETED = re.compile(r"삭제된 메시지입니다\.|This message (?:has been|was) deleted\.")
_MEDIA = re.compile(
    r"[<(]?(사진(?: \d+장| 읽지 않음)?|동영상|이모티콘|음성메시지|Photo|\d+ photos|Video|Emoticons?"
    r"|Voice Note|[0-9a-f]{32,64}\.\w{3,4})[>)]?|(?:파일|File): (.{1,255}\.\w{2,5})"
)


def _recognises(sample: Sample) -> bool:
    opening = [*map(tidy, sample.lines[:20])]
    if any(map(_SAVED.match, opening[:3])):
        layouts = (*_PHONE_HEADERS, _DESKTOP_DAY)
        return any(re.fullmatch(layout, line) for layout in layouts for line in opening)
    # With no title it must start as KakaoTalk does, since other chat may have this pasted in it.
    if not opening or not re.search("년|오[전후]|^---", opening[0]):
        return False
    if re.fullmatch(_DESKTOP_DAY, opening[0]) or re.fullmatch(_PHONE_DAY, opening[0]):
        opening = opening[1:]
    for line in opening[:2]:
        headers = (re.fullmatch(layout, line) for layout in (*_PHONE_HEADERS, _DESKTOP_HEADER))
        header = next(filter(None, headers), None)
        if header is None or header["name"] or header["text"]:
            return bool(header and header["name"] and "] " not in header["name"])
    return False


def _part_of(file: File) -> tuple[str, str] | None:
    part = _PART.fullmatch(file.stem)
    return (str(file.path.with_name(part[1])), part[2].zfill(4)) if part else None


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    for file in files:
        log = _Log(file, files[0], reading)
        yield from map(_without_stand_in, entries.joined(log.entries(), file))


class _Log:
    """Reads one file. The first header under a title sets the layout; any other is pasted chat."""

    def __init__(self, file: File, first_part: File, reading: Reading) -> None:
        self._file, self._reading, self._dates = file, reading, Dates(file, reading)
        self._first_part = first_part
        self._start_chat("")

    def entries(self) -> Iterator[tuple[int, Message | str]]:
        is_in_message = False
        for line in lines_of(self._file, self._reading):
            if _SAVED.match(line.after) and not self._header(line.text):
                self._start_chat(line.text)
                is_in_message = False
            elif (_SAVED.match(line.text) and not is_in_message) or self._is_day(line):
                is_in_message = False
            elif header := self._header(line.text):
                is_in_message = bool(header["name"] or header["text"])
                if is_in_message:
                    yield line.number, self._message(header, line.number)
            elif is_in_message and not (self._day and _NOTICE.fullmatch(line.text.rstrip())):
                yield line.number, line.text.rstrip(" ")
            elif text := line.text.strip():
                is_in_message = True
                yield line.number, Message("", text, channel=self._channel(), kind="system")

    def _start_chat(self, title: str) -> None:
        self._name = _TITLE_WORDS.sub("", title.strip()[:300]).strip() or self._first_part.stem
        self._layouts: tuple[str, ...] = (*_PHONE_HEADERS, _DESKTOP_HEADER)
        self._day = ""

    def _channel(self) -> str:
        return self._reading.channel(self._name, (self._first_part.path, self._name))

    def _is_day(self, line: Line) -> bool:
        if _DESKTOP_HEADER in self._layouts and (day := re.fullmatch(_DESKTOP_DAY, line.text)):
            self._layouts, self._day = (_DESKTOP_HEADER,), day["date"]
            return True
        # iOS's day is followed by a message of that day. A date that somebody typed seldom is.
        day = None if self._day else re.fullmatch(_PHONE_DAY, line.text)
        if day is None or (header := self._header(line.after)) is None:
            return False
        numbers = re.findall(r"\d+", header.groupdict().get("date", ""))
        return set(re.findall(r"\d+", day["date"])) <= set(numbers)

    def _header(self, text: str) -> re.Match[str] | None:
        for layout in self._layouts:
            if header := re.fullmatch(layout, text, re.DOTALL):
                self._layouts = (layout,)
                return header
        return None

    def _message(self, header: re.Match[str], number: int) -> Message:
        date = re.sub(r"[년월]\s", ".", header.groupdict().get("date", self._day)).rstrip("일")
        time = self._dates.read(f"{date} {header['clock']}".strip(), f"line {number}")
        name, text = (header["name"] or "").strip(), header["text"].strip()
        return Message(
            name, text, channel=self._channel(), time=time, kind="message" if name else "system"
        )


def _without_stand_in(message: Message) -> Message:
    if _DELETED.fullmatch(message.text):
        message.text, message.meta["deleted"] = "", True
    elif media := _MEDIA.fullmatch(message.text):
        message.text, message.meta["attachments"] = "", [media[1] or media[2]]
    return message


FORMAT = Format(recognises=_recognises, read=_read, part_of=_part_of, overlaps=True)
