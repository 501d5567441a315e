"""What a format provides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from unbraid.chat.message import Message
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File


@dataclass(frozen=True, kw_only=True)
class Format:
    """One kind of chat file.

    Attributes:
        recognises: Tells from the start of a file whether it is in this format.
        read: Yields the messages of files that belong together.
        part_of: Returns (whole, order) for a file that is part of something, such as one day of
            a channel. The parts of a whole are read together; any other file is read alone.
        companions: Names of files that come with such an export and hold no messages.
        follow: Yields a message as soon as its line arrives, if the format allows that.
    """

    recognises: Callable[[Sample], bool]
    read: Callable[[Sequence[File], Reading], Iterator[Message]]
    part_of: Callable[[File], tuple[str, str] | None] = lambda file: None
    companions: frozenset[str] = frozenset()
    follow: Callable[[Iterable[str], File, Reading], Iterator[Message]] | None = None
