"""A Parquet table, our own or anybody's."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import IO, Any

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
        largest = _check_size(file, stream, table.metadata)
        # No value is larger than its chunk, so a batch of this many rows has a bounded size.
        rows = min(_BATCH, max(1, limits.most_unpacked(size) // (8 * largest or 1)))
        for batch in table.iter_batches(rows, columns=names, use_threads=False):
            limits.check_expansion(file.label, size, unpacked := unpacked + batch.nbytes)
            for row in batch.to_pylist():
                place = f"row {(number := number + 1)}"
                if any(isinstance(v, str) and len(v) > limits.RECORD_LENGTH for v in row.values()):
                    raise InputError(f"{file.label}, {place}: {limits.too_long('message')}")
                yield place, as_json(row)


def _check_size(file: File, stream: IO[bytes], metadata: Any) -> int:
    """Refuse a file that unpacks enormously, and return the size of its largest chunk.

    A text that repeats is stored once, so the stated size can be far too small. Such columns are
    measured as the dictionaries that they are, without unpacking them.
    """
    from pyarrow import compute, parquet

    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [(n, g.column(c)) for n, g in enumerate(groups) for c in range(g.num_columns)]
    size = file.stored_size()
    unpacked = sum(chunk.total_uncompressed_size + chunk.num_values for _, chunk in chunks)
    limits.check_expansion(file.label, size, unpacked)
    for group, chunk in chunks:
        repeats = chunk.has_dictionary_page and "DELTA" not in " ".join(chunk.encodings)
        if repeats and chunk.physical_type == "BYTE_ARRAY":
            path = chunk.path_in_schema
            table = parquet.ParquetFile(stream, metadata=metadata, read_dictionary=[path])
            columns = table.read_row_group(group, [path], use_threads=False).columns
            for texts in (found for column in columns for found in _dictionaries(column.chunks)):
                lengths = compute.binary_length(texts.dictionary).take(texts.indices)
                unpacked += compute.sum(lengths).as_py() or 0
            limits.check_expansion(file.label, size, unpacked)
    return max((chunk.total_uncompressed_size for _, chunk in chunks), default=0)


def _dictionaries(arrays: Iterable[Any]) -> Iterator[Any]:
    """Yield the dictionary arrays among these, and inside their lists and structs."""
    for array in arrays:
        if hasattr(array, "dictionary"):
            yield array
        elif array.type.num_fields:
            yield from _dictionaries(
                [array.values] if hasattr(array, "values") else array.flatten()
            )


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
