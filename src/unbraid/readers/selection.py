"""Choose messages by channel and time, and place their times in a zone."""

import datetime as dt
import logging
from collections.abc import Iterable, Iterator

from unbraid.chat.message import Message
from unbraid.errors import InputError
from unbraid.readers.options import Options

_CHANNELS_LISTED = 10

logger = logging.getLogger("unbraid")


class Selection:
    """Applies `--channel`, `--since` and `--until`, and can say why nothing was left.

    Attributes:
        passed_over: How many messages were of other channels.
    """

    def __init__(self, options: Options | None) -> None:
        self._wanted = {_plain(name): name for name in options.channels} if options else {}
        self._since = options.since if options else None
        self._until = options.until if options else None
        self._found: set[str] = set()
        self._others: dict[str, None] = {}
        self._days: tuple[dt.date, dt.date] | None = None
        self._undated = 0
        self.passed_over = 0

    @property
    def has_period(self) -> bool:
        """Whether `--since` or `--until` is set."""
        return bool(self._since or self._until)

    def wants(self, channel: str | None) -> bool:
        """Tell whether a channel is asked for. Case and a leading `#` do not matter."""
        if not self._wanted:
            return True
        if (name := _plain(channel or "")) in self._wanted:
            self._found.add(name)
            return True
        self.passed_over += 1
        if len(self._others) <= _CHANNELS_LISTED:
            self._others[channel or ""] = None
        return False

    def in_period(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield the messages in the period. One with no date goes with the one before it."""
        channel, inside = None, False
        for message in messages:
            if isinstance(time := message.time, dt.datetime):
                channel, day = message.channel, time.date()
                first, last = self._days or (day, day)
                self._days = min(first, day), max(last, day)
                inside = not (self._since and _before(time, self._since)) and (
                    not self._until or _before(time, self._until)
                )
            elif message.channel != channel:
                self._undated += 1
                continue
            if inside:
                yield message

    def conclude(self, anything_left: bool) -> None:
        """Raise `InputError` if the selection left nothing, and warn of parts that missed."""
        if missing := [name for plain, name in self._wanted.items() if plain not in self._found]:
            others = [*map(repr, self._others)]
            others[_CHANNELS_LISTED:] = ["..."] if others[_CHANNELS_LISTED:] else []
            problem = f"--channel {', '.join(map(repr, missing))} matches no channel"
            if not self._found:
                raise InputError(f"{problem}; the input has {', '.join(others)}")
            logger.warning("%s", problem)
        if not anything_left:
            span = "run from {} to {}".format(*self._days) if self._days else "have no dates"
            raise InputError(f"--since and --until select nothing: the messages {span}")
        if self._undated:
            count = f"{self._undated:,}"
            logger.warning("--since and --until left out messages with no date: %s", count)


def placed(messages: Iterable[Message], zone: dt.tzinfo) -> Iterator[Message]:
    """Take times with no offset to be in `zone`, and show the others in it."""
    for message in messages:
        if isinstance(time := message.time, dt.datetime) and dt.MINYEAR < time.year < dt.MAXYEAR:
            time = time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
            # Python subtracts times in one named zone by the wall clock, even across a change.
            message.time = time.replace(tzinfo=dt.timezone(time.utcoffset() or dt.timedelta()))
        yield message


def _plain(channel: str) -> str:
    return channel.lstrip("#").casefold()


def _before(time: dt.datetime, bound: dt.datetime) -> bool:
    if time.tzinfo and bound.tzinfo:
        return time < bound
    return time.replace(tzinfo=None) < bound.replace(tzinfo=None)
