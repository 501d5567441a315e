"""Read the times of one file, whose order of day and month is worked out from all of it."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby

from unbraid.chat.message import Moment
from unbraid.errors import InputError
from unbraid.readers.parsing import languages, stamps
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

# Slow to compile, and most files never need it.
_STAMP = (
    rf"(?:(?P<numeric>{stamps.NUMERIC_DATE})|(?P<named>{stamps.NAMED_DATE}))?"
    rf"(?:(?:^|{stamps.JOINT})(?P<clock>{stamps.CLOCK})\s?(?P<zone>{stamps.ZONE})?)?"
)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d*)?(?:[eE][+-]?\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(\d{6})?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# One order is settled once the others have failed on this many more dates.
_DECISIVE = 30


class Dates:
    """Turns a file's time values into moments.

    `scan` yields all the file's time values. It is called only if one is like 01/02/03.
    """

    def __init__(
        self, file: File, reading: Reading, scan: Callable[[], Iterable[object]] | None = None
    ) -> None:
        self._file, self._reading, self._scan = file, reading, scan
        self._order: str | None = reading.options.date_order
        # In a live log: a date such as 03/03/25, which reads alike either way and settles nothing.
        self._alike: str | None = None
        self._is_guess = False

    def read(self, value: object, place: str | None = None) -> Moment | None:
        """Return the moment, or None for no value. An unreadable one is also reported."""
        if value is None or value == "":
            return None
        try:
            return self.parse(value)
        except ValueError:
            problem = f"cannot read the time {value!r:.60}"
            if self._order and _ambiguous_date(value):
                problem += f" {_WORDS[self._order]} (see --date-order)"
                if self._reading.is_live and self._is_guess:
                    raise InputError(f"{self._file.label}: {problem}") from None
            place = place or self._reading.place
            self._reading.broken(self._file, place, problem, "kept without a time")
            return None

    def parse(self, value: object) -> Moment:
        """Return the moment that a number or a text stands for. Raises `ValueError`."""
        if isinstance(value, str):
            if value[4:5] == "-" and value[13:14] == ":":
                try:
                    return dt.datetime.fromisoformat(value)
                except ValueError:
                    pass
            return self._parse_text(value.strip())
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_epoch(value)
        raise ValueError(value)

    def _parse_text(self, text: str) -> Moment:
        if _COMPACT.fullmatch(text):
            return dt.datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
        if _NUMBER.fullmatch(text):
            return _from_epoch(float(text.replace(",", ".")))
        if not text or (stamp := re.fullmatch(_STAMP, text)) is None:
            if re.match(stamps.NUMERIC_DATE, text) and not stamps.starts_with_year(text):
                raise ValueError(text)  # Only the vote may choose between day and month.
            return self.spelled_out(text)
        time = stamps.time_of_day(stamp["clock"], stamp["zone"]) if stamp["clock"] else dt.time()
        if stamp["named"]:
            return dt.datetime.combine(self.spelled_out(stamp["named"]), time)
        if (date := stamp["numeric"]) is None:
            return time
        if self._alike not in (None, date):
            self._order = self._alike = None
        order = "ymd" if stamps.starts_with_year(date) else self._order or self._vote(text)
        return dt.datetime.combine(stamps.numeric_date(date, order), time)

    def spelled_out(self, text: str) -> dt.datetime:
        """Return a moment whose month is a word, in any language. Raises `ValueError`."""
        with suppress(ValueError):
            return stamps.spelled_out(text)
        moment, doubtful = languages.moment(text)
        if doubtful:
            warning = f"{doubtful!r} is a month in several languages; assumed month {moment.month}"
            self._reading.warn(self._file, warning)
        return moment

    def _vote(self, example: str) -> str:
        """Choose the order that makes the most dates valid, and then the smallest steps."""
        american = "/" in example and example.lower().endswith(("am", "pm"))
        orders = ["mdy", "dmy", "ymd"] if american else ["dmy", "mdy", "ymd"]
        invalid, travel = dict.fromkeys(orders, 0), dict.fromkeys(orders, 0)
        last: dict[str, dt.date] = {}
        differing = False
        values = self._scan() if self._scan else [example]
        for text, _ in groupby(filter(None, map(_ambiguous_date, values))):
            for order in orders:
                try:
                    date = stamps.numeric_date(text, order)
                except ValueError:
                    invalid[order] += 1
                    continue
                travel[order] += abs((date - last.get(order, date)).days)
                last[order] = date
            differing = differing or last.get("dmy") != last.get("mdy")
            fewest, next_fewest, _ = sorted(invalid.values())
            if next_fewest - fewest >= _DECISIVE:
                break
        best = min(orders, key=lambda order: (invalid[order], travel[order]))
        rivals = {order for order in orders if order != best and invalid[order] == invalid[best]}
        # A two-digit year hardly ever comes first, so only a tie with hyphens leaves a doubt.
        if travel["ymd"] > travel[best] or "-" not in (_ambiguous_date(example) or ""):
            rivals.discard("ymd")
        if best != "ymd" and not differing:
            rivals &= {"ymd"}
        is_tied = any(travel[order] == travel[best] for order in rivals)
        if (self._reading.is_live and is_tied) or (self._reading.is_sample and rivals):
            raise InputError(
                f"{self._file.label}: the order of day and month in {example!r:.60} is not clear; "
                f"name it with --date-order {' or '.join(sorted({best, *rivals}))}"
            )
        if self._reading.is_live and best != "ymd" and not differing:
            self._alike = _ambiguous_date(example)
        if rivals:
            self._reading.warn(
                self._file,
                f"the order of day and month is ambiguous; assumed {_WORDS[best]} "
                f"(--date-order {best}; use {' or '.join(sorted(rivals))} if that is wrong)",
            )
        self._order, self._is_guess = best, bool(rivals)
        return best


def _ambiguous_date(value: object) -> str | None:
    date = re.match(stamps.NUMERIC_DATE, value.strip()) if isinstance(value, str) else None
    return date[0] if date and not stamps.starts_with_year(date[0]) else None


def _from_epoch(number: float) -> dt.datetime:
    """Tell seconds from milli-, micro- and nanoseconds by their size."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if -1e10 < number < 1e11 * per_second:
            return _EPOCH + dt.timedelta(seconds=number / per_second)
    raise ValueError(number)
