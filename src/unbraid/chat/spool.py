"""Set any number of items aside, to go through them once they have all been seen."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
_BLOCK = 256


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[tuple[int, Iterator[T]]]:
    """Pull all the items into a temporary file. Yield their number, and an iterator over them."""
    items, count, blocks = iter(items), 0, 0
    # The pickles never leave a nameless file that this call makes and deletes.
    with tempfile.TemporaryFile() as file:
        while block := list(islice(items, _BLOCK)):
            pickle.dump(block, file)
            count, blocks = count + len(block), blocks + 1
        file.seek(0)
        yield count, chain.from_iterable(pickle.load(file) for _ in range(blocks))
