"""Find the passages of a chat that a question may be about, cut to what a reader can take."""

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.errors import InputError
from unbraid.search import Index

_HITS = 6


class Passage(NamedTuple):
    """A run of one thread's messages, and the score of the hit that it comes from.

    Attributes:
        pieces: What the reader sees. A long message becomes several pieces that share its id.
        whole: The messages themselves, by id.
    """

    pieces: list[Message]
    whole: dict[str | None, Message]
    score: float


@contextmanager
def indexed(chat: Iterable[Message] | Index) -> Iterator[Index]:
    """Yield an index as it is, and for messages a temporary one."""
    if isinstance(chat, Index):
        yield chat
        return
    with TemporaryDirectory(prefix="unbraid-") as folder:
        index = Index(Path(folder, "chat.db"))
        if not index.add(chat).added:
            raise InputError("the chat has no messages")
        yield index


def found_passages(
    index: Index, question: str, *, most_pieces: int, piece_chars: int, passage_chars: int
) -> Iterator[Passage]:
    """Yield what a search for the question finds, which may be nothing."""
    for hit in index.search(question, _HITS):
        whole = {message.id: message for message in index.messages(hit)}
        shown, pieces = " ".join(hit.text.split()), list[Message]()
        for message in whole.values():
            first, *rest = textwrap.wrap(" ".join(message.text.split()), piece_chars) or [""]
            # Of a very long message, only the part that the hit shows is worth reading.
            rest = [text for text in rest if text[:40] in shown or text[-40:] in shown]
            pieces += (replace(message, text=text) for text in (first, *rest))
        for run in _runs(pieces, most_pieces, passage_chars):
            yield Passage(run, whole, hit.score)


def _runs(pieces: list[Message], most_pieces: int, chars: int) -> Iterator[list[Message]]:
    """Yield runs of pieces that overlap by half."""
    start = stop = 0
    while stop < len(pieces):
        stop, size = start, 0
        while stop < min(start + most_pieces, len(pieces)) and size < chars:
            size, stop = size + len(pieces[stop].speaker) + len(pieces[stop].text), stop + 1
        yield pieces[start:stop]
        start += max((stop - start) // 2, 1)
