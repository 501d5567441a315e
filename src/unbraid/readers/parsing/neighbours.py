"""The lines of a text export with their neighbours, which tell a header from text like one."""

import unicodedata
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File


class Line(NamedTuple):
    """A line without its end. `before` and `after` are empty at the file's edges."""

    number: int
    before: str
    text: str
    after: str

    @property
    def follows_blank(self) -> bool:
        return not self.before.strip()


def tidy(line: str) -> str:
    """Undo what copying does to a line: letters taken apart, and spaces that do not break."""
    return unicodedata.normalize("NFC", line.replace("\xa0", " "))


def lines_of(file: File, reading: Reading) -> Iterator[Line]:
    lines = map(tidy, reading.lines(file))
    before, text = "", next(lines, "")
    for number, after in enumerate(chain(lines, [""]), 1):
        yield Line(number, before, text, after)
        before, text = text, after
