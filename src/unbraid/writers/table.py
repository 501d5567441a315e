"""CSV and TSV that a spreadsheet opens as text."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from unbraid.chat.cells import guarded
from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.chat.store import DiskSequence
from unbraid.writers.escapes import encodable, to_json, visible

Row = dict[str, Any]


def write(messages: Iterable[Message], stream: TextIO, *, delimiter: str) -> None:
    """Write a header and a row for each message."""
    _write(map(Message.to_record, messages), RECORD_FIELDS, stream, delimiter)


def write_live(messages: Iterable[Message], stream: TextIO, *, delimiter: str) -> None:
    """Write a row for each message, after a header unless the stream already holds some."""
    goes_on = stream.seekable() and stream.tell() > 0
    _write(map(Message.to_record, messages), RECORD_FIELDS, stream, delimiter, header=not goes_on)


def write_records(
    records: Iterable[Row], stream: TextIO, first: Iterable[str] = (), *, delimiter: str
) -> None:
    """Write any objects as rows. A list or an object in a cell is a JSON text."""
    with with_columns(records, first) as (columns, rows):
        _write(rows, list(columns), stream, delimiter)


@contextmanager
def with_columns(
    records: Iterable[Row], first: Iterable[str] = ()
) -> Iterator[tuple[dict[str, set[Any]], Iterator[Row]]]:
    """Yield the types of the values in each column, and then the records.

    The records wait in a temporary file, since the last may be the only one to have some field.
    """
    columns: dict[str, set[Any]] = {name: set() for name in first}

    def noted(record: Row) -> Row:
        for name, value in record.items():
            types = columns.setdefault(name, set())
            if isinstance(value, list) and all(isinstance(item, str) for item in value):
                types.add(list[str])
            elif value is not None:
                types.add(type(value))
        return record

    yield columns, iter(DiskSequence(map(noted, records)))


def _write(
    rows: Iterable[Row],
    columns: Iterable[str],
    stream: TextIO,
    delimiter: str,
    *,
    header: bool = True,
) -> None:
    clean = visible if stream.isatty() else encodable
    writer = csv.writer(stream, delimiter=delimiter)
    if header:
        stream.write("\ufeff")  # Without a byte order mark, Excel assumes a legacy encoding.
        writer.writerow(guarded(name, delimiter) for name in columns)
    for row in rows:
        writer.writerow(guarded(clean(_text(row.get(name))), delimiter) for name in columns)


def _text(value: object) -> str:
    if value is None or value == {}:
        return ""
    return value if isinstance(value, str) else to_json(value)
