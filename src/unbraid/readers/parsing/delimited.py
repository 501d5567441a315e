"""Find the header of a CSV or TSV file, and split its rows, as spreadsheets really save them."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from unbraid.chat.cells import unguarded
from unbraid.errors import InputError
from unbraid.readers import limits
from unbraid.readers.parsing import columns
from unbraid.readers.parsing.json_values import Record
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_SEPARATORS = ",\t;|"
TITLE_LINES = 30
_OUR_OWN = frozenset({"reply_source", "thread_source", "addressee_id"})
# After a stray quote its lines are read again. Without a bound that could take quadratic time.
_MOST_REREAD = 2_000_000


class Header(NamedTuple):
    """The row that names the columns."""

    lines_above: int
    separator: str
    names: list[str]

    @property
    def is_ours(self) -> bool:
        """Whether unbraid wrote the table, though columns may have been added or removed since."""
        return len(_OUR_OWN.intersection(self.names)) > 1


def _candidates(lines: Iterable[str]) -> Iterator[Header]:
    """Yield each way to read one of the first lines as two or more column names."""
    for index, line in enumerate(islice(lines, TITLE_LINES)):
        if index == 0 and re.match(r"\W{0,3}\d.*\d:\d\d", line[:40]):
            return  # A log, in which somebody may write "name, text".
        if len(line) < 10_000 and not re.search(r'\d:\d\d|^\s*(?:[<{]|\[["{])', line):
            for separator in filter(line.__contains__, _SEPARATORS):
                names = [name.strip() for name in _split_leniently(line, separator)]
                if len(names) > 1:
                    yield Header(index, separator, names)


def find_header(lines: Iterable[str], chosen: Mapping[str, str]) -> Header | None:
    """Return the first row that names the speaker and the text."""
    for header in _candidates(lines):
        if not columns.missing(columns.match(header.names, chosen), chosen):
            return header
    return None


def likeliest_header(lines: Iterable[str]) -> Header | None:
    """Return the row that looks most like a header, to say what is missing from it."""
    lines = list(islice(lines, TITLE_LINES))

    def merit(header: Header) -> tuple[int, int]:
        below = [_split_leniently(line, header.separator) for line in lines[header.lines_above :]]
        alike = sum(len(cells) == len(header.names) for cells in below)
        return len(columns.match(header.names, {})), alike if 2 * alike > len(lines) else 0

    best = max(_candidates(lines), key=merit, default=None)
    return best if best and (merit(best)[0] > 1 or merit(best)[1] > 1) else None


def rows(
    split: Iterable[tuple[int, list[str]]], file: File, reading: Reading, header: Header
) -> Iterator[tuple[str, Record]]:
    """Yield (place, row) for each (line number, cells). An empty cell is None."""
    names = _distinct(header.names)
    tidy = partial(_unguarded, header.separator) if header.is_ours else _tidied
    found = columns.match(names, reading.options.columns)
    needed = 1 + max(names.index(found[field]) for field in ("speaker", "text"))
    for number, cells in split:
        if not any(map(str.strip, cells)) or (cells[0].startswith("```") and len(cells) == 1):
            continue
        if [cell.strip("\ufeff ") for cell in cells] == header.names:
            continue  # Files that were joined repeat their header.
        if len(cells) < needed or any(map(str.strip, cells[len(names) :])):
            problem = f"{len(cells)} cells, but the header has {len(names)}"
            reading.broken(file, f"line {number}", problem)
            continue
        cells += [""] * (len(names) - len(cells))
        yield f"line {number}", dict(zip(names, map(tidy, cells), strict=False))


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for index, name in enumerate(names, 1):
        seen[name if name and name not in seen else f"{name or 'column'} {index}"] = None
    return list(seen)


def _unguarded(separator: str, cell: str) -> str | None:
    return unguarded(cell, separator) or None


def _tidied(cell: str) -> str | None:
    return unicodedata.normalize("NFC", cell.strip(" \t\r\n\0").replace("\r\n", "\n")) or None


def split(file: File, reading: Reading, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells) below the header. A stray quote costs its own row and no other."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_LENGTH))
    numbered = enumerate(reading.lines(file, keepends=True), 1)
    lines = islice(numbered, header.lines_above + 1, None)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    reread = 0

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, None):
            size = len(line[1]) + (size if taken else 0)
            taken.append(line)
            if size > limits.RECORD_LENGTH:
                return
            yield line[1]

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=header.separator, skipinitialspace=not header.is_ours, strict=True
            ):
                if len(taken) > 1 and _are_plain_rows(taken, header):
                    reading.warn(
                        file, "a quotation mark that runs over several rows is read as text"
                    )
                    yield from ((n, line.split("\t")) for n, line in taken)
                else:
                    yield taken[0][0], cells
                taken.clear()
            if not taken:
                return
        except csv.Error:
            pass
        (number, line), *others = taken
        taken.clear()
        again.extendleft(reversed(others))
        if (reread := reread + len(others)) > _MOST_REREAD:
            raise InputError(f"{file.label}, line {number}: too many quotes are never closed")
        if (mended := _without_quoting(line.rstrip("\r\n"), header)) is not None:
            yield number, mended
        else:
            reading.broken(file, f"line {number}", "a quote is out of place or never closed")


def _are_plain_rows(lines: list[tuple[int, str]], header: Header) -> bool:
    """In most TSV a quote is text, so lines that each have every column are rows of their own."""
    tabs = {line.count("\t") for _, line in lines if line.strip()}
    return header.separator == "\t" and not header.is_ours and tabs == {len(header.names) - 1}


def _without_quoting(line: str, header: Header) -> list[str] | None:
    """Split a line whose quotes are plain text, as in most TSV, or have spaces around them."""
    if line.count('"') % 2 and header.separator != "\t":
        return None
    plain = [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in line.split(header.separator)]
    for cells in (plain, _split_leniently(line, header.separator)):
        if len(cells) == len(header.names):
            return cells
    return None


def _split_leniently(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []
