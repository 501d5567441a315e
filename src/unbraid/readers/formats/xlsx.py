"""An Excel workbook. Each sheet that has a speaker and a text column is a table."""

import datetime as dt
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from unbraid.chat.message import Message
from unbraid.errors import InputError, needs_extra
from unbraid.readers import limits
from unbraid.readers.formats import text_table
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import columns, delimited
from unbraid.readers.parsing.json_values import body
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage import archives
from unbraid.readers.storage.inputs import File
from unbraid.readers.storage.unpacking import explained

# openpyxl passes on whatever a missing part or a wrong attribute raises.
_DAMAGE = (SyntaxError, LookupError, TypeError, AttributeError)


def _recognises(sample: Sample) -> bool:
    return archives.is_office_document(sample.start) and b"xl/" in sample.start


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    with explained(file.label, *_DAMAGE), file.open() as stream, file.open() as again:
        archives.members(stream, file.label)  # Checks the unpacked size.
        book = _Workbook(file, stream, again)
        headers = {name: book.header(name, reading) for name in book.names}
        chosen = reading.options.columns
        tables = {
            name: header
            for name, header in headers.items()
            if not columns.missing(columns.match(header.names, chosen), chosen)
        }
        if not tables:
            names = max((header.names for header in headers.values()), key=len, default=[])
            raise InputError(f"{file.label}: {columns.complaint(names, chosen)}")
        for name, header in headers.items():
            if name in tables:
                rows = partial(book.rows, name, header.lines_above + 1, len(header.names))
                sheet = name if len(tables) > 1 else None
                yield from text_table.messages(rows, header, file, reading, sheet)
            elif header.names:
                reading.warn(
                    file, f"the sheet {name!r} has no speaker and text, and is passed over"
                )


class _Workbook:
    def __init__(self, file: File, stream: Any, again: Any) -> None:
        with needs_extra(f"{file.label}, an Excel workbook,", "tables"):
            from openpyxl import load_workbook

        self._file = file
        with warnings.catch_warnings(action="ignore"):
            self._typed = load_workbook(stream, read_only=True)
        self._load_results = partial(load_workbook, again, read_only=True, data_only=True)
        self._results: Any = None
        self.names: list[str] = [sheet.title for sheet in self._typed.worksheets]

    def header(self, name: str, reading: Reading) -> delimited.Header:
        """Return the first of the rows that name the most fields."""
        rows = islice(self.rows(name, 0, 0, reading), delimited.TITLE_LINES)
        found = (delimited.Header(n - 1, ",", [*map(str.strip, cells)]) for n, cells in rows)
        return max(
            found,
            key=lambda header: len(columns.match(header.names, reading.options.columns)),
            default=delimited.Header(0, ",", []),
        )

    def rows(
        self, name: str, skipped: int, width: int, reading: Reading
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield (row number, cells as text). A formula gives its saved result, if it has one."""
        results, size, unpacked = None, self._file.stored_size(), 0
        for number, row in islice(_numbered(self._typed[name]), skipped, None):
            if any(isinstance(cell, str) and cell.startswith("=") for cell in row):
                self._results = self._results or self._load_results()
                results = results or _numbered(self._results[name])
                saved = next(cells for index, cells in results if index == number)
                row = [typed if r is None else r for typed, r in zip(row, saved, strict=True)]
            cells = list(map(_text, row))
            # A text that repeats is stored once, so the archive's sizes can be far too small.
            unpacked += (length := sum(map(len, cells)))
            limits.check_expansion(self._file.label, size, unpacked)
            if length > limits.RECORD_LENGTH:
                raise InputError(f"{self._file.label}, row {number}: {limits.too_long('message')}")
            yield number, cells + [""] * (width - len(cells))


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    return enumerate(sheet.iter_rows(values_only=True), 1)


def _text(cell: object) -> str:
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    return str(cell) if isinstance(cell, dt.timedelta) else body(cell)


FORMAT = Format(recognises=_recognises, read=_read, binary=True, is_table=True)
