"""Read the time of a table's row, from one column or two, typed or as a spreadsheet's numbers."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

from unbraid.chat.message import Moment
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import Record, as_text
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

# A spreadsheet's count of days, for the years 1982 to 2064. As seconds it would be 1 January 1970.
_DAY_COUNT = re.compile(r"[345]\d{4}(?:[.,]\d+)?")
_DAY_ZERO = dt.datetime(1899, 12, 30)
_FRACTION = re.compile(r"0?[.,]\d+|0|\d(?:\.\d+)?[eE]-\d\d?")
# 9.15, 9h15, 0915, 091500, 9 and 9 PM.
_SHORT_CLOCK = re.compile(r"(\d\d??)(?:[.,h](\d\d?)|(\d\d)(\d\d)?|h)?(\s?[AaPp]\.?[Mm]\.?)?")


class Times:
    """Reads the fields `time` and `date` of one table. `scan` yields the fields of every row."""

    def __init__(
        self, file: File, reading: Reading, scan: Callable[[], Iterable[Record]] | None
    ) -> None:
        self._file, self._reading, self._scan = file, reading, scan or list
        self._dates = Dates(file, reading, self._all_values if scan else None)
        self._counts_days: bool | None = None

    def read(self, fields: Record, *, native: bool) -> Moment | None:
        """Return the row's moment. In a `native` record, a number is always an epoch time."""
        value = fields.get("time")
        if "date" not in fields:
            if native and not isinstance(value, str):
                return self._dates.read(value)
            # The first value decides, since seconds from a start also pass through five digits.
            if self._counts_days is None and (text := as_text(value)):
                self._counts_days = _DAY_COUNT.fullmatch(text) is not None
            return self._dates.read(self._day(value) if self._counts_days else _as_typed(value))
        chosen, clock = self._reading.options.columns, self._clock(_with_minutes(fields))
        if "date" not in chosen or "time" in chosen:
            with suppress(ValueError):
                if isinstance(time := self._dates.parse(clock), dt.datetime) and time.year > 1970:
                    return time
        date = self._dates.read(self._day(_with_month(fields)))
        # Beside a full time, a column such as `hour` is only derived from it.
        if isinstance(date, dt.datetime) and date.time() != dt.time() and "time" not in chosen:
            return date
        moment = self._dates.read(clock)
        # A spreadsheet puts a bare time on its day zero.
        time_of_day = moment.timetz() if isinstance(moment, dt.datetime) else moment
        if isinstance(date, dt.datetime) and time_of_day is not None:
            return dt.datetime.combine(date, time_of_day, time_of_day.tzinfo or date.tzinfo)
        return date or time_of_day

    def _all_values(self) -> Iterable[object]:
        return (fields.get(name) for fields in self._scan() for name in ("time", "date"))

    def _day(self, value: object) -> object:
        if not _DAY_COUNT.fullmatch(text := as_text(value)):
            return _as_typed(value)
        self._reading.warn(self._file, "numbers of five digits were read as spreadsheet dates")
        return str(_DAY_ZERO + _days(text))

    def _clock(self, value: object) -> object:
        text = as_text(value).strip()
        if _FRACTION.fullmatch(text) and not self._has_typed_hours:
            return (_DAY_ZERO + _days(text)).time().isoformat()
        if "." in text and _DAY_COUNT.fullmatch(text):
            return str(_DAY_ZERO + _days(text))
        if clock := _SHORT_CLOCK.fullmatch(text):
            hour, decimals, minute, second, period = clock.groups("")
            return f"{hour}:{decimals or minute:0<2}:{second:0<2}{period}"
        return value

    @cached_property
    def _has_typed_hours(self) -> bool:
        """0.25 is a quarter of a day, unless other rows have such times as 9.15."""
        texts = (as_text(fields.get("time")) for fields in self._scan())
        return any(re.fullmatch(r"(?:[1-9]|\d\d)[.,]\d\d?", text) for text in texts)


def _with_minutes(fields: Record) -> object:
    parts = [as_text(fields.get(name)) for name in ("time", "minute", "second")]
    if parts[0].isdecimal() and parts[1].isdecimal():
        return ":".join(part.zfill(2) for part in parts)
    return fields.get("time")


def _with_month(fields: Record) -> object:
    day, month, year = (as_text(fields.get(name)) for name in ("date", "month", "year"))
    if day.isdecimal() and len(day) <= 2 and month and year:
        return f"{year}-{month}-{day}" if month.isdecimal() else f"{day} {month} {year}"
    return fields["date"]


def _as_typed(value: object) -> object:
    """As a number, 20240314 would be a moment in 1970."""
    return str(value) if type(value) is int else value


def _days(number: str) -> dt.timedelta:
    return dt.timedelta(seconds=round(float(number.replace(",", ".")) * 86_400))
