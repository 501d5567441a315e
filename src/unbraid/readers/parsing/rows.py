"""Turn the rows of a table, from JSON or CSV, into messages."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from unbraid.chat.message import Message
from unbraid.readers.parsing import columns
from unbraid.readers.parsing.json_values import Record, as_label, as_text, body, dig, loads
from unbraid.readers.parsing.placeholders import Placeholders
from unbraid.readers.parsing.table_times import Times
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

Rows = Iterator[tuple[str, Record]]

_REQUIRED = frozenset({"speaker", "text"})
_NATIVE = frozenset({*columns.FIELDS, *columns.INFERRED})
_NAME_KEYS = ("display_name", "displayName", "nickname", "global_name", "name", "username")


class RowReader:
    """Converts the rows of one file. `scan` reads them all again, to settle what one row cannot.

    `sheet` names the channel of rows that have none, in place of the file.
    """

    def __init__(
        self,
        file: File,
        reading: Reading,
        scan: Callable[[Reading], Rows] | None = None,
        *,
        sheet: str | None = None,
    ) -> None:
        self._sheet = sheet
        self._takes_native = not reading.options.columns
        self._file, self._reading, self._scan = file, reading, scan
        self._times = Times(file, reading, self._all_fields if scan else None)
        self._placeholders = Placeholders(self._all_fields if scan else None)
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
        # Our own output has this field, and no placeholders.
        if "reply_source" not in fields:
            self._placeholders.clear(fields)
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
        reply_source, thread = get("reply_source"), get("thread")
        if get("thread_source") == "inferred":
            thread = meta.pop("given_thread", None)
        return Message(
            _composed(as_text(speaker)),
            body(fields["text"]),
            channel=self._channel(_label(get("channel"))),
            id=_label(get("id")),
            speaker_id=None if speaker_id is None else _composed(speaker_id),
            time=self._times.read(fields, native=fields is row),
            kind="system" if kind == "system" else "message",
            reply_to=None if reply_source == "inferred" else _label(get("reply_to")),
            thread=_label(thread),
            reply_source="given" if reply_source == "given" else None,
            meta=meta,
        )

    def _fields(self, row: Record) -> tuple[Record, list[str]]:
        if self._takes_native and _REQUIRED <= row.keys() <= _NATIVE:
            return row, []
        found, extras = self._layout(tuple(row))
        return {
            f: row[name] if name in row else dig(row, *name.split(".")) for f, name in found
        }, extras

    def _find_layout(self, names: tuple[str, ...]) -> tuple[list[tuple[str, str]], list[str]]:
        found = columns.match(names, self._reading.options.columns)
        used = {*found.values(), *columns.INFERRED}
        return list(found.items()), [name for name in names if name not in used]

    def _name_channel(self, given: str | None) -> str:
        if given is None:
            return self._reading.channel(
                self._sheet or self._file.stem, f"{self._file.path} {self._sheet}"
            )
        return self._reading.channel(given, f"table {given}")

    def _all_fields(self) -> Iterator[Record]:
        for _, row in self._scan(self._reading.ahead()) if self._scan else ():
            yield self._fields(row)[0]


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
