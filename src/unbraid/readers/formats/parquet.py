"""A Parquet table, our own or anybody's."""

import datetime as dt
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from unbraid.chat.message import Message
from unbraid.errors import InputError, needs_extra
from unbraid.readers import limits
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import columns
from unbraid.readers.parsing.rows import RowReader, Rows
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File
from unbraid.readers.storage.unpacking import explained

_BATCH = 256


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    rows = partial(_rows, file)
    return RowReader(file, reading, rows).messages(rows(reading))


def _rows(file: File, reading: Reading) -> Rows:
    with needs_extra(f"{file.label}, a Parquet file,", "tables"):
        import pyarrow as pa
        from pyarrow import parquet

    size, unpacked, number = file.stored_size(), 0, 0
    with explained(file.label, pa.ArrowException), file.open() as stream:
        table, chosen = parquet.ParquetFile(stream), reading.options.columns
        names = [name for name in table.schema_arrow.names if not name.startswith("__index")]
        if columns.missing(columns.match(names, chosen), chosen):
            raise InputError(f"{file.label}: {columns.complaint(names, chosen)}")
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        limits.check_expansion(file.label, size, sum(group.total_byte_size for group in groups))
        for batch in table.iter_batches(_BATCH, columns=names, use_threads=False):
            # A value that repeats is stored once, so the stated size can be far too small.
            limits.check_expansion(file.label, size, unpacked := unpacked + batch.nbytes)
            for row in batch.to_pylist():
                place = f"row {(number := number + 1)}"
                if any(isinstance(v, str) and len(v) > limits.RECORD_LENGTH for v in row.values()):
                    raise InputError(f"{file.label}, {place}: {limits.too_long('message')}")
                yield place, as_json(row)


def as_json(value: Any) -> Any:
    """Return a value of an Arrow table as JSON would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {name: as_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return str(value).removeprefix("0 days ")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and math.isnan(value):
        return None
    return str(value) if isinstance(value, Decimal) else value


FORMAT = Format(
    recognises=lambda sample: sample.start.startswith(b"PAR1"),
    read=_read,
    binary=True,
    is_table=True,
)
