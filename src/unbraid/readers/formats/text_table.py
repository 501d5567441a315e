"""CSV and TSV, our own and anybody's."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from unbraid.chat.message import Message
from unbraid.errors import InputError
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import columns, delimited
from unbraid.readers.parsing.json_values import Record
from unbraid.readers.parsing.rows import RowReader, Rows
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_LABELS = ("id", "reply_to", "thread", "speaker_id")
_NULLS = frozenset({"nan", "nat", "null", "none", "n/a", "na", "<na>", "#n/a", "\\n"})
# pandas writes 12 as 12.0 in a column with gaps, and spreadsheets as 1.2E+01.
_WHOLE_NUMBER = re.compile(r"\d{1,15}\.0|\d(?:\.\d{1,15})?E\+\d\d", re.IGNORECASE)
# A spreadsheet shows a long number as 4.58305E+17, and saves it so. Opened again, it gets zeros.
_ROUNDED = re.compile(
    r"\d(?:[.,]\d{1,9})?E\+[12]\d|\d[.,]\d{10,14}E\+1[5-9]|\d{6}0{10,14}", re.IGNORECASE
)
_ROUNDABLE = (*_LABELS, "speaker", "channel", "time")


def header_of(sample: Sample) -> delimited.Header | None:
    """Return the file's header, if it has one with a speaker and a text."""
    return delimited.find_header(sample.lines, sample.reading.options.columns)


def _opens(sample: Sample) -> bool:
    return delimited.find_header(sample.lines[:1], sample.reading.options.columns) is not None


def read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Yield the messages of one table."""
    (file,) = files
    chosen = reading.options.columns
    if (header := delimited.find_header(reading.lines(file), chosen)) is None:
        guess = delimited.likeliest_header(reading.lines(file))
        problem = columns.complaint(guess.names, chosen) if guess else "no header row was found"
        raise InputError(f"{file.label}: {problem}")

    return messages(partial(delimited.split, file, header=header), header, file, reading)


def messages(
    split: Callable[[Reading], Iterable[tuple[int, list[str]]]],
    header: delimited.Header,
    file: File,
    reading: Reading,
    sheet: str | None = None,
) -> Iterator[Message]:
    """Yield the messages of a table of texts. `split` yields (line number, cells) for each row."""

    def rows(reading: Reading) -> Rows:
        found = delimited.rows(split(reading), file, reading, header)
        names = columns.match(header.names, reading.options.columns)
        return found if header.is_ours else _typed(found, names, file, reading)

    return RowReader(file, reading, rows, sheet=sheet).messages(rows(reading))


def _typed(rows: Rows, names: dict[str, str], file: File, reading: Reading) -> Rows:
    """Undo what spreadsheets and data frames do to ids and gaps."""
    labels = [
        names[field] for field in _LABELS if names.get(field, "") not in ("", names["speaker"])
    ]
    time = names.get("time", "")
    for place, row in rows:
        for field in _ROUNDABLE:
            if field in names and _ROUNDED.fullmatch(row.get(names[field]) or ""):
                _distrust(field, row, names, file, reading)
        for name in (*labels, time, names.get("date", "")):
            _mend(row, name)
        if not row.get(names["text"]) and not _says_who_or_when(row, names):
            reading.broken(file, place, "the row has no speaker and no text")
            continue
        yield place, row


def _distrust(field: str, row: Record, names: dict[str, str], file: File, reading: Reading) -> None:
    """Keep a number that has lost its last digits from joining people or messages."""
    column, outcome = names[field], "so different values may look alike"
    if field == "speaker_id" and column != names["speaker"]:
        row[column], outcome = (
            f"{row[column]} {row[names['speaker']]}",
            "so names tell people apart",
        )
    elif field in ("id", "reply_to", "thread"):
        row[column], outcome = None, "so they are not used"
    reading.warn(
        file,
        f"a spreadsheet has rounded the numbers in {column!r}, {outcome}; "
        "use the file as it was exported",
    )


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


FORMAT = Format(
    recognises=lambda sample: header_of(sample) is not None, opens=_opens, read=read, is_table=True
)
