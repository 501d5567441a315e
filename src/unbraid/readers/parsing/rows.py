"""Turn the rows of a table, from JSON or CSV, into messages."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from unbraid.chat.message import Message, Moment
from unbraid.readers.parsing import columns
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import Record, as_label, as_text, body, loads
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

Rows = Iterator[tuple[str, Record]]

_REQUIRED = frozenset({"speaker", "text"})
_NATIVE = frozenset({*columns.FIELDS, *columns.INFERRED})
_NAME_KEYS = ("display_name", "displayName", "nickname", "global_name", "name", "username")


class Table:
    """Converts the rows of one file. `scan` reads them all again, for the order of dates."""

    def __init__(
        self, file: File, reading: Reading, scan: Callable[[Reading], Rows] | None = None
    ) -> None:
        self._file, self._reading, self._scan = file, reading, scan
        self._dates = Dates(file, reading, self._all_times if scan else None)
        self._layout = lru_cache(maxsize=256)(self._find_layout)
        self._channel = lru_cache(maxsize=4096)(self._name_channel)

    def messages(self, rows: Iterable[tuple[str, Record]]) -> Iterator[Message]:
        """Yield a message for each row, and report those that are broken."""
        return self._reading.convert(self._file, rows, self.message)

    def message(self, row: Record) -> Message:
        """Return the message of one row. Raises `RecordError`."""
        fields, extras = self._fields(row)
        if "speaker" not in fields or "text" not in fields:
            raise RecordError(columns.complaint(row, self._reading.options.columns))
        get = fields.get
        speaker, speaker_id = fields["speaker"], _label(get("speaker_id"))
        if isinstance(speaker, dict):
            speaker_id = as_label(speaker_id, speaker.get("id"))
            speaker = as_text(*map(speaker.get, _NAME_KEYS), speaker_id)
        elif isinstance(speaker, list):
            raise RecordError("the speaker is not a string")
        meta = _meta(fields["meta"]) if "meta" in fields else {}
        for name in extras:
            if row[name] not in (None, ""):
                meta.setdefault(name, row[name])
        kind = get("kind")
        if kind and (kind := str(kind).lower()) not in ("message", "system"):
            meta.setdefault("kind", fields["kind"])
        reply_source = get("reply_source")
        return Message(
            _composed(as_text(speaker)),
            body(fields["text"]),
            channel=self._channel(_label(get("channel"))),
            id=_label(get("id")),
            speaker_id=None if speaker_id is None else _composed(speaker_id),
            time=self._time(fields),
            kind="system" if kind == "system" else "message",
            reply_to=None if reply_source == "inferred" else _label(get("reply_to")),
            thread=None if get("thread_source") == "inferred" else _label(get("thread")),
            reply_source="given" if reply_source == "given" else None,
            meta=meta,
        )

    def _fields(self, row: Record) -> tuple[Record, list[str]]:
        if not self._reading.options.columns and _REQUIRED <= row.keys() <= _NATIVE:
            return row, []
        found, extras = self._layout(tuple(row))
        return {f: row[name] if name in row else _nested(row, name) for f, name in found}, extras

    def _find_layout(self, names: tuple[str, ...]) -> tuple[list[tuple[str, str]], list[str]]:
        found = columns.match(names, self._reading.options.columns)
        used = {*found.values(), *columns.INFERRED}
        return list(found.items()), [name for name in names if name not in used]

    def _name_channel(self, given: str | None) -> str:
        if given is None:
            return self._reading.channel(self._file.stem, self._file.path)
        return self._reading.channel(given, f"table {given}")

    def _time(self, fields: Record) -> Moment | None:
        time = self._dates.read(fields.get("time"))
        if "date" not in fields or isinstance(time, dt.datetime):
            return time
        date = self._dates.read(fields["date"])
        if isinstance(date, dt.datetime) and time is not None:
            return dt.datetime.combine(date, time)
        return date or time

    def _all_times(self) -> Iterator[object]:
        for _, row in self._scan(self._reading.ahead()) if self._scan else ():
            fields, _ = self._fields(row)
            yield from (fields.get("time"), fields.get("date"))


def _nested(row: Record, name: str) -> Any:
    value: Any = row
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _composed(name: str) -> str:
    """An accent may be a character of its own, which must not make a second person."""
    return unicodedata.normalize("NFC", name)


def _label(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, dict):
        value = as_label(value.get("id"), value.get("name"))
    elif isinstance(value, list) and value:
        raise RecordError(f"an id or a label must be one value, not {value!r:.40}")
    return as_label(value)


def _meta(value: object) -> Record:
    if isinstance(value, str) and re.match(r'\s*\{\s*["}]', value):
        value = loads(value)
    if isinstance(value, dict):
        return value
    return {} if value in (None, "") else {"meta": value}
