"""CSV and TSV that a spreadsheet opens as text."""

import csv
from collections.abc import Iterable
from typing import TextIO

from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.writers.escapes import encodable, to_json, visible

# The apostrophe is guarded too, so that a reader can always take one off.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def write_csv(messages: Iterable[Message], stream: TextIO) -> None:
    """Write a header and a comma-separated row for each message."""
    _write(messages, stream, ",")


def write_tsv(messages: Iterable[Message], stream: TextIO) -> None:
    """Write a header and a tab-separated row for each message."""
    _write(messages, stream, "\t")


def _write(messages: Iterable[Message], stream: TextIO, delimiter: str) -> None:
    clean = visible if stream.isatty() else encodable
    stream.write("\ufeff")  # Without a byte order mark, Excel assumes a legacy encoding.
    rows = csv.writer(stream, delimiter=delimiter)
    rows.writerow(RECORD_FIELDS)
    for message in messages:
        record = message.to_record()
        record["meta"] = to_json(message.meta) if message.meta else None
        cells = ("" if value is None else clean(str(value)) for value in record.values())
        rows.writerow("'" + cell if cell.startswith(_GUARDED) else cell for cell in cells)
