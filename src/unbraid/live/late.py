"""Link a message that arrives after later ones, or after its own replies."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from unbraid.chat import Message
from unbraid.chat.clock import in_seconds
from unbraid.chat.message import Moment
from unbraid.live.store import LiveStore
from unbraid.threader.resolver import LinkedMessage, Option, Resolver, rounded

# A smaller difference may be that between two machines' clocks.
_LATE_SECONDS = 600


def channel_time_if_late(message: Message, recent: Sequence[Moment | None]) -> dt.datetime | None:
    """Return the channel's time if the message is well behind it.

    Args:
        recent: The latest messages' times, with None for each that came late. If they all did,
            then the channel's clock was wrong, and starts again.
    """
    times = (time for time in reversed(recent) if isinstance(time, dt.datetime))
    latest = next(times, None)
    # That one was not late, so neither is a message after it.
    if latest is None or _seconds_after(latest, message.time) <= 0:
        return None
    now = max([latest, *times], key=in_seconds)
    return now if _seconds_after(now, message.time) > _LATE_SECONDS else None


def _seconds_after(time: object, other: object) -> float:
    if not (isinstance(time, dt.datetime) and isinstance(other, dt.datetime)):
        return 0.0
    return in_seconds(time) - in_seconds(other)


class LateResolver(Resolver):
    """Resolves one late message, which cannot answer what was said after it.

    Args:
        message: The message, with its own time.
        answered: Whether replies to it came first. They were told that it opens their thread, so
            it does, unless it has a given parent.
    """

    def __init__(self, inner: Resolver, store: LiveStore, message: Message, answered: bool) -> None:
        self._inner, self._stored, self._time, self._answered = inner, store, message.time, answered

    def resolve(
        self, message: Message, person: int, options: Sequence[Option], *rest: Any
    ) -> LinkedMessage:
        if self._answered and options and message.reply_source is None:
            start = sum(probability for parent, probability in options if parent is None)
            if message.thread is None:
                return self._inner.resolve(message, person, [(None, max(start, 1e-4))], *rest)
            # As a given start, or it would get a parent in its thread, which has only its replies.
            message.reply_source = "given"
            result = self._inner.resolve(message, person, options, *rest)
            message.reply_source, message.confidence = "inferred", rounded(start)
            return result
        possible = [each for each in options if not self._is_later(message.channel, each[0])]
        total = sum(probability for _, probability in possible)
        shares = [(parent, probability / total) for parent, probability in possible]
        return self._inner.resolve(message, person, shares, *rest)

    def _is_later(self, channel: str | None, parent: LinkedMessage | None) -> bool:
        found = self._stored.with_id(channel, parent.id) if parent else []
        return any(_seconds_after(e.message.time, self._time) > _LATE_SECONDS for e in found)
