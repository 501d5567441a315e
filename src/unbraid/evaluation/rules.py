"""Rules that need no training. Each gives every message a parent, or itself to start a thread."""

from collections.abc import Callable, Sequence
from functools import partial

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.mentions import Roster

Rule = Callable[[Sequence[Message]], list[int]]

_OWN_REACH = 30


def previous_message(messages: Sequence[Message], *, quiet: float = float("inf")) -> list[int]:
    """The previous spoken message, unless more than `quiet` seconds have passed."""
    parents, clock, latest = list(range(len(messages))), Clock(), None
    for position in _spoken(messages):
        gap = -clock.elapsed + clock.advance(messages[position].time)
        if latest is not None and gap <= quiet:
            parents[position] = latest
        latest = position
    return parents


def latest_other_speaker(messages: Sequence[Message]) -> list[int]:
    """The latest message by anyone else; failing that, the previous one."""
    parents, other = previous_message(messages), None
    for position in _spoken(messages):
        if messages[parents[position]].speaker_id != messages[position].speaker_id:
            other = parents[position]
        elif other is not None:
            parents[position] = other
    return parents


def mention_or_own(messages: Sequence[Message]) -> list[int]:
    """The latest message of whoever is named; failing that, one's own if it is recent."""
    parents, roster, latest = list(range(len(messages))), Roster(), dict[int, int]()
    for position, message in enumerate(messages):
        speaker = roster.meet(message)
        if message.kind == "system":
            continue
        addressed = roster.hear(message.text, speaker).addressed
        if addressed in latest:
            parents[position] = latest[addressed]
        elif speaker in latest and position - latest[speaker] <= _OWN_REACH:
            parents[position] = latest[speaker]
        latest[speaker] = position
    return parents


def _spoken(messages: Sequence[Message]) -> list[int]:
    return [position for position, message in enumerate(messages) if message.kind != "system"]


RULES: dict[str, Rule] = {
    "previous message": previous_message,
    "latest other speaker": latest_other_speaker,
    "named speaker, else own latest": mention_or_own,
}

#: Of these, only the one that does best on the scored data is reported.
GAP_RULES: dict[str, Rule] = {
    f"new thread after {name}": partial(previous_message, quiet=minutes * 60)
    for name, minutes in {
        "5 minutes": 5,
        "15 minutes": 15,
        "30 minutes": 30,
        "an hour": 60,
        "3 hours": 180,
        "8 hours": 480,
        "a day": 1_440,
    }.items()
}
