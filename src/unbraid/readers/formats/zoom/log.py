"""Split a saved chat into messages, in the language of whoever saved it."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise

from unbraid.chat.message import Message
from unbraid.readers.formats.irc.days import Calendar
from unbraid.readers.parsing import content, entries
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File, tidy_name

# The words before the sender, and those before the recipient. Chinese may leave the first out.
_FROM_AND_TO = {
    "From": "to|To",
    "Von": "an",
    "De": "à|a|para",
    "Da": "a",
    "Van": "aan|naar",
    "Från": "till",
    "Od": "do",
    "Dari": "ke|kepada",
    "Từ": "đến|Đến|tới",
    "От|Від": "кому|к|до|для",
    "開始|送信元": "終了|送信先|宛先",
    "발신자|시작": "수신자|종료",
    "從|从|来自|发件人|": "對|对|至|到|发给|发送给|收件人",
}
_STAMP = re.compile(r"(?P<stamp>(?:\d{4}-\d\d-\d\d )?\d\d?:\d\d:\d\d)")
_RECORDING = re.compile(r"\t(?P<name>[^\t]{1,200}):(?P<text>\t.*)")
_OTHER_LANGUAGE = re.compile(
    r" {1,3}[^\W\d]+ {1,3}(?P<name>[^:]{1,200}) [^\W\d]+ {1,3}"
    r"(?P<to>[^\s:(]+(?: ?\([^()]*\))?)[:：](?P<text>)"
)
# A tab, which an editor may have turned into spaces.
_INDENT = re.compile(r"^(?:\t| {4})")
# "(Direct Message)", "(Privately)", and the same in any language.
_PRIVATE = re.compile(r" ?[(（][^()（）]*[)）]$")
# Since 2026: `Ana Silva, Bo:👍` under the message, with no space.
_REACTORS = re.compile(rf"(\S.{{0,2000}}):({content.EMOJI})")


@cache
def _layouts() -> list[re.Pattern[str]]:
    """Return the patterns for what follows a stamp, the surest first."""

    def addressed(name: str, end: str) -> Iterator[str]:
        for sender, recipient in _FROM_AND_TO.items():
            yield (
                rf"\s{{1,3}}(?:{sender})\s{{0,3}}(?<=\s)(?P<name>{name})"
                rf"\s{{1,3}}(?:{recipient})\s{{1,3}}(?P<to>[^:]{{1,200}}?){end}"
            )

    words, senders = r" {0,2}[:：](?P<text>\s.*|)", "|".join(_FROM_AND_TO).rstrip("|")
    patterns = (
        # `From A to B:`, with the words after it or indented below it.
        *addressed("[^:]{1,200}", words),
        *addressed("(?:(?! :).){1,200}", "[:：](?P<text>)"),
        # The oldest is `From A : words`.
        rf"\s{{1,3}}(?:{senders})\s{{1,3}}(?P<name>.{{1,200}}?){words}",
    )
    return [*map(re.compile, patterns), _RECORDING, _OTHER_LANGUAGE]


def _header(line: str) -> re.Match[str] | None:
    """Return the match of what follows the line's stamp."""
    if (stamp := _STAMP.match(line)) is None:
        return None
    return next(filter(None, (layout.fullmatch(line, stamp.end()) for layout in _layouts())), None)


def recognises(sample: Sample) -> bool:
    """In a language that is not known, only the indented words below it show a header."""
    return any(
        (header := _header(line)) and (header.re is not _OTHER_LANGUAGE or below[:1] == "\t")
        for line, below in pairwise([*sample.lines[:4], ""])
    )


def opens(sample: Sample) -> bool:
    return _header(sample.lines[0]) is not None


def read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Yield the messages of one meeting, with their quotes still in them."""
    (file,) = files
    messages = entries.joined(_entries(file, reading), file)
    if not _is_new(Sample(file, reading)):
        return messages
    return (_without_reactors(message, reading) for message in messages)


def _is_new(sample: Sample) -> bool:
    """Only the newer chat lists reactions under a message. It has dates, or a name of its own."""
    return "new_chat" in sample.file.stem or sample.text.lstrip()[4:5] == "-"


def _entries(file: File, reading: Reading) -> Iterator[tuple[int, Message | str]]:
    # Every file has the same name, in a folder such as `2024-03-14 09.00.00 Topic`.
    folder, day, name = tidy_name(file.path.parent.name), None, file.stem
    with suppress(ValueError):
        day, name = dt.datetime.strptime(folder[:19], "%Y-%m-%d %H.%M.%S").date(), folder
    channel, dates = reading.channel(name, file.path), Dates(file, reading)
    calendar = Calendar(day, lambda: False)
    end = header_end = ""
    for number, whole in enumerate(reading.lines(file, keepends=True), 1):
        # Zoom does not indent after a carriage return in pasted text, which can look like a header.
        is_pasted, end = end == "\r" and header_end == "\n", whole[-1]
        line = content.without_colours(whole.rstrip("\r\n"))
        if (header := _header(line)) and not is_pasted:
            if header.re is _OTHER_LANGUAGE:
                reading.warn(file, "the app's language is not known, so names may be cut wrongly")
            message, header_end = _message(header, reading), end
            message.channel = channel
            message.time = dates.read(line[: header.start()], f"line {number}")
            # A recording counts from its own start.
            if isinstance(message.time, dt.time) and header.re is not _RECORDING:
                message.time = calendar.place(message.time)
            yield number, message
        elif header_end:
            yield number, line if is_pasted else _INDENT.sub("", line)
        elif line.strip():
            reading.broken(file, f"line {number}", "it comes before the first message")


def _message(header: re.Match[str], reading: Reading) -> Message:
    to, is_private = _PRIVATE.subn("", (header.groupdict().get("to") or "").strip())
    if is_private:
        reading.add_aliases(to, to)
    meta = {"to": to} if is_private else {}
    return Message(header["name"].strip(), header["text"].strip(), meta=meta)


def _without_reactors(message: Message, reading: Reading) -> Message:
    """Move the lines that list who reacted from the end of the text to `meta`."""
    lines, counts = message.text.split("\n"), list[tuple[str, int]]()
    while len(lines) > 1 and (found := _REACTORS.fullmatch(lines[-1])):
        names = found[1].split(", ")
        for name in names:
            reading.add_aliases(name, name)
        counts.append((found[2], len(names)))
        lines.pop()
    if counts:
        message.text = "\n".join(lines).rstrip()
        message.meta["reactions"] = content.reactions(reversed(counts))
    return message
