"""QQ's text export, of one chat or of all."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import entries, stamps
from unbraid.readers.parsing.content import filled
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.neighbours import Line, lines_of
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_TITLE = "消息记录（此消息记录为文本格式"
_RULE = re.compile(r"={20,}\s*")
# The folder that a chat is filed in, or the chat's own name.
_LABEL = re.compile(r"消息(?:(?P<folder>分组)|对象)[:：](?P<name>.*)")
# A chat between two people has names alone.
_HEADER = (
    rf"(?P<stamp>\d{{4}}[-/]\d\d?[-/]\d\d?\s{stamps.CLOCK})(?:\s(?P<name>.{{0,200}}?))??"
    r"(?:\((?P<number>\d{5,12})\)|<(?P<address>[^\s<>]{5,100})>)?\s*+"
)
_NOTICE_NUMBERS = ("10000", "1000000")
# Everybody who posts anonymously has this number, and a name that QQ makes up.
_ANONYMOUS = "80000000"
_MEDIA = re.compile(r"\[(图片|表情|语音|视频|文件|闪照)\]")


def _recognises(sample: Sample) -> bool:
    opening = sample.lines[:3]
    if any(map(_RULE.fullmatch, opening[:2])) and any(map(_LABEL.fullmatch, opening)):
        return True
    # Part of an export. Logs can have a number in brackets too, but not on every second line.
    headers = [re.fullmatch(_HEADER, line) for line in opening]
    return [bool(header and _account(header)) for header in headers] == [True, False, True]


def _account(header: re.Match[str]) -> str | None:
    return header["number"] or header["address"]


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    return map(_without_media, entries.joined(_Export(file, reading).entries(), file))


class _Export:
    """Follows the chats of one file. The first header of each shows what the others look like."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading, self._dates = file, reading, Dates(file, reading)
        self._folder, self._chats = "", Counter[tuple[str, str]]()
        self._channel: str | None = None
        self._is_started = self._has_accounts = self._has_blanks = False
        self._names: dict[str, str] = {}

    def entries(self) -> Iterator[tuple[int, Message | str]]:
        for line in lines_of(self._file, self._reading):
            if _RULE.fullmatch(line.before) and (label := _LABEL.fullmatch(line.text)):
                self._enter(label)
            elif _RULE.fullmatch(line.text) and any(map(_LABEL.match, (line.before, line.after))):
                continue
            elif line.text.startswith(_TITLE):
                self._is_started = False
            elif header := self._header(line):
                yield line.number, self._message(header, line.number)
            elif self._is_started:
                yield line.number, line.text.rstrip(" ")
            elif line.text.strip():
                problem = "it comes before the first message"
                self._reading.broken(self._file, f"line {line.number}", problem)

    def _enter(self, label: re.Match[str]) -> None:
        name, self._is_started = label["name"].strip(), False
        if label["folder"]:
            self._folder = name
            return
        # A chat has no id, so that of another export is the same if it is filed in the same place.
        self._chats[chat := (self._folder, name)] += 1
        self._channel = self._reading.channel(name, ("qq", chat, self._chats[chat]))

    def _header(self, line: Line) -> re.Match[str] | None:
        if (header := re.fullmatch(_HEADER, line.text)) is None:
            return None
        if not self._is_started:
            self._is_started, self._has_blanks = True, line.follows_blank
            self._has_accounts = _account(header) not in (None, *_NOTICE_NUMBERS)
        if self._has_blanks and not line.follows_blank:
            return None
        return header if _account(header) or not self._has_accounts else None

    def _message(self, header: re.Match[str], number: int) -> Message:
        name, account = (header["name"] or "").strip(), _account(header)
        channel = self._channel or self._reading.channel(self._file.stem, self._file.path)
        time = self._dates.read(header["stamp"], f"line {number}")
        if account in _NOTICE_NUMBERS or name == "系统消息":
            return Message("", "", channel=channel, time=time, kind="system")
        if account == _ANONYMOUS:
            account = self._reading.persona(account, name)
        if account:
            # QQ leaves out a name that it has not loaded, or writes the number for it.
            if name not in ("", account):
                self._names[account] = name
            name = self._names.get(account, account)
        return Message(name, "", channel=channel, speaker_id=account, time=time)


def _without_media(message: Message) -> Message:
    message.meta = filled(attachments=_MEDIA.findall(message.text))
    message.text = _MEDIA.sub(" ", message.text).strip() if message.meta else message.text
    return message


FORMAT = Format(recognises=_recognises, read=_read, platform="qq")
