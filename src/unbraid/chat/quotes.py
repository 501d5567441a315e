"""Find the earlier message that a text quotes, as in `> what they said`."""

import re
from collections.abc import Sequence
from os.path import commonprefix

_QUOTE = re.compile(r"(?:^|\s)(?:>|&gt;) ?(?=[^\s>])")
_TELLING = 20
_MOST_CHARACTERS = 4_000


def find_quote(text: str, earlier: Sequence[str]) -> tuple[int, str] | None:
    """Return which of the earlier texts is quoted first, and the text without that quote.

    Exports may flatten lines, so a quote ends where it stops matching its source. Of several
    sources the first is taken, since the others only quote it too.
    """
    if (mark := _QUOTE.search(text, 0, _MOST_CHARACTERS)) is None:
        return None
    rest = text[mark.end() :]
    if len(opening := rest[:_TELLING]) < _TELLING:
        return None
    for index, source in enumerate(earlier):
        if (start := source.find(opening, 0, _MOST_CHARACTERS)) >= 0:
            quoted = commonprefix([rest, source[start:]])  # noqa: RUF071
            return index, f"{text[: mark.start()]} {rest[len(quoted) :]}".strip()
    return None
