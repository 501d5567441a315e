"""What the formats for people say about a message or a section, before any markup."""

import datetime as dt
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from unbraid.chat import Message
from unbraid.chat.identity import DEFAULT_CHANNEL
from unbraid.writers.escapes import one_line, visible
from unbraid.writers.sections import Section

#: A link with a confidence under this is shown as uncertain: it is more probably wrong than right.
UNCERTAIN = 0.5
_PARENTS_REMEMBERED = 2_000


@dataclass(frozen=True, slots=True)
class Entry:
    """A message as it is shown. Every string is free of control characters, and may be empty.

    Attributes:
        day: The date, where it differs from that of the entry before.
        to: Whom the message is for, unless its text already says so.
        doubt: A remark on an uncertain link.
    """

    message: Message
    day: str
    clock: str
    speaker: str
    to: str
    lines: list[str]
    doubt: str


def entries(messages: Iterable[Message]) -> Iterator[Entry]:
    """Yield an entry for each message, without reading ahead."""
    speakers: OrderedDict[tuple[str | None, str | None], str] = OrderedDict()
    today = ""
    for message in messages:
        to = message.addressee or ""
        if not to and message.reply_to is not None:
            to = speakers.get((message.channel, message.reply_to), "")
        if to == message.speaker or to.casefold() in message.text[: len(to) + 1].casefold():
            to = ""
        speakers[message.channel, message.id] = message.speaker
        if len(speakers) > _PARENTS_REMEMBERED:
            speakers.popitem(last=False)

        day = message.time.date().isoformat() if isinstance(message.time, dt.datetime) else today
        yield Entry(
            message,
            day="" if day == today else day,
            clock="" if message.time is None else f"{message.time:%H:%M}",
            speaker=one_line(message.speaker),
            to=one_line(to),
            lines=visible(message.text).expandtabs(4).split("\n"),
            doubt=_doubt(message),
        )
        today = day


def channel_name(message: Message) -> str:
    """Return the name to show for the message's channel."""
    return one_line(message.channel or "") or DEFAULT_CHANNEL


def heading(section: Section) -> str:
    """Return what the section is, such as `Thread 12`."""
    if section.kind == "thread":
        return f"Thread {one_line(section.opening.thread or '')}"
    return "Joins and notices" if section.kind == "notices" else "Messages"


def extent(section: Section) -> str:
    """Return the size of the section, such as `6 messages, 2 speakers`."""
    counts = {"message": section.n_messages}
    if section.kind != "notices":
        counts["speaker"] = section.n_speakers
    return ", ".join(f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in counts.items())


def _doubt(message: Message) -> str:
    if message.confidence is None or message.confidence >= UNCERTAIN:
        return ""
    return f"uncertain {'start' if message.reply_to is None else 'link'}, {message.confidence:.0%}"
