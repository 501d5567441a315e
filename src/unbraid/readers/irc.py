"""IRC logs."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator

from unbraid.chat.message import Message, Moment

_LINE = re.compile(
    r"(?:(\S+) (\d{4}-\d\d-\d\d) )?(?:\[(?:(\d{4}-\d\d-\d\d) )?(\d\d:\d\d(?::\d\d)?)\]\s+|(?====))(.*)",
    re.DOTALL,
)
_SPEECH = re.compile(r"<([^>]+)>(.*)|\* ?(\S+)(.*)|-([^\s:]+)(?::\S+)?- (.*)", re.DOTALL)
_EVENT = re.compile(
    r"(\S+) +(?:\[.*\] +has |has (?:joined|left|quit)\b|entered the room|left the room"
    r"|is now known as (\S+)|was kicked)"
)


def parse(lines: Iterable[str], name: str) -> Iterator[Message]:
    """Yield a message for each entry of a log."""
    last = None
    for line in lines:
        if not (found := _LINE.match(line)):
            if last:
                last.text += "\n" + line.rstrip()
            continue
        if last:
            yield last
        channel, day, inner_day, clock, body = found.groups()
        last = _message(body.strip())
        last.channel = channel or name
        if clock:
            time: Moment = dt.time.fromisoformat(clock)
            last.time = (
                dt.datetime.fromisoformat(f"{day or inner_day} {clock}")
                if day or inner_day
                else time
            )
    if last:
        yield last


def _message(body: str) -> Message:
    if found := _SPEECH.match(body):
        nick, text = (group.strip() for group in found.groups() if group is not None)
        return Message(nick, text, meta={"action": True} if found[3] else {})
    body = body.removeprefix("===").strip()
    if found := _EVENT.match(body):
        return Message(
            found[1], body, kind="system", meta={"new_nick": found[2]} if found[2] else {}
        )
    if body.startswith(("mode/", "..[topic")):
        return Message("", body, kind="system")
    nick, _, text = body.partition(" ")
    return Message(nick, text.strip(), meta={"action": True})
