"""JSON Lines, the native format, and JSON arrays of the same records."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import columns, json_records
from unbraid.readers.parsing.rows import RowReader
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File


def _recognises(sample: Sample) -> bool:
    chosen = sample.reading.options.columns
    return any(not columns.missing(columns.match(r, chosen), chosen) for r in sample.records)


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    rows = partial(json_records.records, file)
    return RowReader(file, reading, rows).messages(rows(reading))


def _follow(lines: Iterable[str], file: File, reading: Reading) -> Iterator[Message]:
    rows = partial(json_records.records, file) if reading.can_reread else None
    return RowReader(file, reading, rows).messages(json_records.on_lines(lines, file, reading))


FORMAT = Format(
    recognises=_recognises,
    opens=lambda sample: sample.json is not None,
    read=_read,
    follow=_follow,
    is_table=True,
)
