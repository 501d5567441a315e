"""Index an export in the background, in steps, each of which can be searched once it is done."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from itertools import islice

from unbraid.chat import Message
from unbraid.chat.store import DiskSequence
from unbraid.search import Index

_FIRST_STEP = 1_000
# Until so long after the start a request waits, so that a small export is only ever seen whole.
_GRACE_SECONDS = 3


class Indexing:
    """Starts at once, on a thread that does not keep the process alive."""

    def __init__(self, index: Index, messages: Iterable[Message]) -> None:
        self._count, self._done = 0, Future[None]()
        self._patient_until = time.monotonic() + _GRACE_SECONDS
        threading.Thread(target=self._run, args=(index, messages), daemon=True).start()

    def so_far(self) -> int | None:
        """Return how many messages can be searched, or None once all can. Raise what stopped it."""
        wait([self._done], max(self._patient_until - time.monotonic(), 0))
        return self._done.result() if self._done.done() else self._count

    def _run(self, index: Index, messages: Iterable[Message]) -> None:
        try:
            chat, size = DiskSequence(messages), _FIRST_STEP
            # A step threads its channels from their start, so only steps that grow are worth it.
            while size < len(chat) / 2:
                index.add(islice(chat, size))
                self._count, size = size, size * 3
            index.add(chat)
        except Exception as error:
            self._done.set_exception(error)
        else:
            self._done.set_result(None)
