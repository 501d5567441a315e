"""Keep a spreadsheet from running chat text as a formula, with an apostrophe that comes off again.

A spreadsheet that expects another separator than the file's ignores its quotation marks. Any
semicolon, tab or line break in a text can then start a cell, and in TSV any comma.
"""

import re

# The apostrophe is guarded too, so that a reader can always take one off.
_FIRST = ("=", "+", "-", "@", "＝", "＋", "－", "＠", "\t", "\r", "\n", "'")
_FORMULA = r"""(?='*+"*+(?:[=+\-@＝＋－＠]| +=))"""


def _cell_start(separator: str) -> str:
    return r"(?<=[;\t\r\n,])" if separator == "\t" else r"(?<=[;\t\r\n])"


def guarded(text: str, separator: str) -> str:
    """Return the text with an apostrophe wherever a formula could start."""
    text = re.sub(_cell_start(separator) + _FORMULA, "'", text)
    return f"'{text}" if text.startswith(_FIRST) else text


def unguarded(cell: str, separator: str) -> str:
    """Undo `guarded`."""
    if "'" not in cell:
        return cell
    return re.sub(f"{_cell_start(separator)}'{_FORMULA}", "", cell.removeprefix("'"))
