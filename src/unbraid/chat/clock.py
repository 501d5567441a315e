"""Elapsed time in a channel whose times may lack dates, wrap, or run backwards."""

import datetime as dt
from dataclasses import dataclass

from unbraid.chat.message import Moment

_HOUR = 3_600
_DAY = 24 * _HOUR


@dataclass
class Clock:
    """Counts seconds from the first time that it is shown. It never runs backwards."""

    elapsed: float = 0.0
    latest: float | None = None

    def advance(self, time: Moment | None) -> float:
        """Move to `time`, if there is one, and return the seconds elapsed in all."""
        if time is None:
            return self.elapsed
        before, now = self.latest, in_seconds(time)
        self.latest = now
        if before is None or (before < _DAY) != (now < _DAY):
            return self.elapsed
        gap = now - before
        if isinstance(time, dt.time) and gap < -600:
            # Such logs wrap at midnight, or at one o'clock on a 12-hour clock.
            gap += _DAY / 2 if _HOUR <= now <= before < 13 * _HOUR else _DAY
        elif -_HOUR / 2 < gap < 0:
            self.latest = before  # A late arrival, and not a clock that was set back.
        if gap > 0:
            self.elapsed += gap
        return self.elapsed


def in_seconds(time: Moment) -> float:
    """Return seconds since midnight, or for a dated time since some days before year 1."""
    seconds = time.hour * _HOUR + time.minute * 60 + time.second + time.microsecond / 1e6
    if isinstance(time, dt.time):
        return seconds
    offset = None if time.tzinfo is dt.UTC else time.utcoffset()
    return (time.toordinal() + 2) * _DAY + seconds - (offset.total_seconds() if offset else 0)
