"""The lines of a text export with their neighbours, which tell a header from text like one."""

import unicodedata
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from unbraid.readers.parsing.content import without_colours
from unbraid.readers.reading import Reading
from unbraid.readers.storage.decoding import split_lines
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
    """Undo what copying does: letters taken apart, spaces that do not break, and colours."""
    return unicodedata.normalize("NFC", without_colours(line).replace("\xa0", " "))


def lines_of(file: File, reading: Reading) -> Iterator[Line]:
    """Yield the lines of an export, which is UTF-8 unless an editor has clearly saved it anew."""
    name, is_sure = file.encoding
    lines = map(tidy, split_lines(reading.text(file, name if is_sure else None), file.label))
    before, text = "", next(lines, "")
    for number, after in enumerate(chain(lines, [""]), 1):
        yield Line(number, before, text, after)
        before, text = text, after
