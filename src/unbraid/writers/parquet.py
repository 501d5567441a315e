"""Parquet, in which ids and times are strings, so that no tool rounds or shifts them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TextIO

from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.errors import needs_extra
from unbraid.writers.escapes import encodable, to_json
from unbraid.writers.table import with_columns

_ROW_GROUP = 5_000


def write(messages: Iterable[Message], stream: TextIO) -> None:
    """Write a row for each message. `meta` is a JSON text."""
    write_records(map(Message.to_record, messages), stream, RECORD_FIELDS)


def write_records(
    records: Iterable[dict[str, Any]], stream: TextIO, first: Iterable[str] = ()
) -> None:
    """Write any objects as rows, to the bytes under `stream`. `first` are columns to start with."""
    with needs_extra("Parquet output", "tables"):
        import pyarrow as pa
        from pyarrow import parquet

    def column_type(name: str, types: set[Any]) -> Any:
        # A number that is null in every row must not change its column's type between runs.
        if name.endswith(("confidence", "_seconds", "asks")) or types in ({float}, {int, float}):
            return pa.float64()
        if name == "group":
            return pa.int64()
        if types == {list[str]}:
            return pa.list_(pa.string())
        return pa.int64() if types == {int} else pa.bool_() if types == {bool} else pa.string()

    with with_columns(records, first) as (columns, rows):
        schema = pa.schema([(name, column_type(name, types)) for name, types in columns.items()])
        as_text = {field.name for field in schema if field.type == pa.string()}
        with parquet.ParquetWriter(stream.buffer, schema, compression="zstd") as writer:
            while group := list(islice(rows, _ROW_GROUP)):
                cells = {n: [_cell(row.get(n), n in as_text) for row in group] for n in columns}
                writer.write_table(pa.table(cells, schema=schema))


def _cell(value: Any, as_text: bool) -> Any:
    if isinstance(value, str):
        return encodable(value)
    if as_text and value is not None:
        return to_json(value)
    return list(map(encodable, value)) if isinstance(value, list) else value
