"""CSV and TSV, our own and anybody's."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence

from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.errors import InputError
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import columns, delimited
from unbraid.readers.parsing.json_values import Record
from unbraid.readers.parsing.rows import Rows, Table
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_LABELS = ("id", "reply_to", "thread", "speaker_id")
_NULLS = frozenset({"nan", "nat", "null", "none", "n/a", "na", "<na>", "#n/a", "\\n"})
# pandas writes 12 as 12.0 in a column with gaps, and spreadsheets as 1.2E+01.
_WHOLE_NUMBER = re.compile(r"\d{1,15}\.0|\d(?:\.\d{1,15})?E\+\d\d", re.IGNORECASE)
# A spreadsheet's count of days, for the years 1982 to 2064. As seconds it would be 1 January 1970.
_SERIAL_DATE = re.compile(r"[345]\d{4}(?:[.,]\d+)?")
_SERIAL_ZERO = dt.datetime(1899, 12, 30)


def header_of(sample: Sample) -> delimited.Header | None:
    """Return the file's header, if it has one with a speaker and a text."""
    return delimited.find_header(sample.lines, sample.reading.options.columns)


def read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Yield the messages of one table."""
    (file,) = files
    chosen = reading.options.columns
    if (header := delimited.find_header(reading.lines(file), chosen)) is None:
        guess = delimited.likeliest_header(reading.lines(file))
        problem = columns.complaint(guess.names, chosen) if guess else "no header row was found"
        raise InputError(f"{file.label}: {problem}")

    def rows(reading: Reading) -> Rows:
        found = delimited.rows(file, reading, header)
        if tuple(header.names) == RECORD_FIELDS:
            return found
        return _typed(found, columns.match(header.names, chosen), file, reading)

    return Table(file, reading, rows).messages(rows(reading))


def _typed(rows: Rows, names: dict[str, str], file: File, reading: Reading) -> Rows:
    """Undo what spreadsheets and data frames do to ids, gaps and dates."""
    labels = [
        names[field] for field in _LABELS if names.get(field, "") not in ("", names["speaker"])
    ]
    time, serial = names.get("time", ""), None
    for place, row in rows:
        for name in (*labels, time):
            _mend(row, name)
        if not row.get(names["text"]) and not _says_who_or_when(row, names):
            reading.broken(file, place, "the row has no speaker and no text")
            continue
        if value := row.get(time):
            is_serial = bool(_SERIAL_DATE.fullmatch(value))
            serial = is_serial if serial is None else serial
            if serial and is_serial:
                reading.warn(file, f"the numbers in {time!r} were read as spreadsheet dates")
                seconds = round(float(value.replace(",", ".")) * 86400)
                row[time] = str(_SERIAL_ZERO + dt.timedelta(seconds=seconds))
        yield place, row


def _says_who_or_when(row: Record, names: dict[str, str]) -> bool:
    """A row of totals or of units does not."""
    speaker, time = (row.get(names.get(field, "")) or "" for field in ("speaker", "time"))
    return speaker.lower().rstrip(":") not in ("", "total", "totals", "sum") or any(
        map(str.isdigit, time)
    )


def _mend(row: Record, name: str) -> None:
    if (value := row.get(name)) is None:
        return
    if value.lower() in _NULLS:
        row[name] = None
    elif _WHOLE_NUMBER.fullmatch(value) and float(value).is_integer():
        row[name] = f"{float(value):.0f}"


FORMAT = Format(recognises=lambda sample: header_of(sample) is not None, read=read)
