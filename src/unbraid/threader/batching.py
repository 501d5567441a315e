"""Cut a stream of messages into the blocks that a model takes, and put it back in order.

With look-ahead, a channel is cut where its own count of messages says, and never where other
channels happen to end a batch. So the model gets the same arrays whatever is beside the channel.
A quiet channel's last messages then wait for the end of the stream, and so does all that follows
them, on disk.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.identity import scope
from unbraid.chat.mentions import Speaker
from unbraid.chat.store import DiskCache, DiskLists
from unbraid.threader.resolver import LinkedMessage

BATCH = 256
_MOST_PULLED = 4_096
_SLOTS_IN_MEMORY = 8_192


@dataclass(slots=True)
class Slot:
    """A message on its way through a stream, with what has been found out about it.

    Attributes:
        person: Its speaker's number in the channel; 0 for a system line.
        named: The speaker that its text addresses outright.
        described: Whether those two are set, and its channel has its row.
        scored: Whether it came with its `parents`, from an earlier run, and so skips the model.
        result: Set once the message is filled in.
        serial: Its place in the whole stream, from 0.
        scope: The channel, or the topic of one, within which it is linked.
        parents: The lag and the probability of each parent that the model finds possible.
    """

    message: Message
    person: int = 0
    named: Speaker | None = None
    described: bool = False
    scored: bool = False
    result: LinkedMessage | None = None
    serial: int = 0
    scope: str = ""
    parents: list[tuple[int, float]] = field(default_factory=list)


class Block(NamedTuple):
    """Consecutive messages of one scope. The first `n_due` are linked, and the rest looked at."""

    scope: str
    slots: list[Slot]
    n_due: int


class Batch(NamedTuple):
    """Blocks of different scopes, and the slots that came scored."""

    blocks: list[Block]
    scored: list[Slot]


def batches(slots: Iterable[Slot], lookahead: int) -> Iterator[Batch]:
    """Number the slots, and yield each once as due or as scored."""
    numbered = _numbered(slots)
    return _with_look_ahead(numbered, lookahead) if lookahead else _as_they_come(numbered)


class InOrder:
    """Takes numbered slots in any order, and gives them back in runs."""

    def __init__(self) -> None:
        self._later = DiskLists[Slot](_SLOTS_IN_MEMORY)
        self._number, self._run = 0, list[Slot]()

    def add(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            if (number := slot.serial // BATCH) == self._number:
                self._run.append(slot)
            else:
                self._later.add(str(number), slot)

    def runs(self, *, last: bool = False) -> Iterator[list[Slot]]:
        """Yield the next runs that are whole. The stream's `last` one may be shorter."""
        while len(self._run) >= (1 if last else BATCH):
            self._number += 1
            run, self._run = self._run, self._later.pop(str(self._number))
            yield sorted(run, key=attrgetter("serial"))


def _numbered(slots: Iterable[Slot]) -> Iterator[Slot]:
    for serial, slot in enumerate(slots):
        slot.serial, slot.scope = serial, scope(slot.message)
        yield slot


def _as_they_come(slots: Iterator[Slot]) -> Iterator[Batch]:
    """Pull slots until a channel has a full block or there are many, and yield them all.

    Each block costs a window of context, so more are pulled where channels take turns.
    """
    while True:
        groups, scored = dict[str, list[Slot]](), list[Slot]()
        for slot in islice(slots, _MOST_PULLED):
            (group := scored if slot.scored else groups.setdefault(slot.scope, [])).append(slot)
            if len(group) == BATCH or len(groups) == BATCH:
                break
        if not (groups or scored):
            return
        yield from _all_due(groups.items(), scored)


def _with_look_ahead(slots: Iterator[Slot], lookahead: int) -> Iterator[Batch]:
    """Yield each block once its look-ahead has come too, and every channel's rest at the end."""
    waiting, scored = DiskLists[Slot](_SLOTS_IN_MEMORY), list[Slot]()
    # How many slots each scope has waiting, and the scopes by their number in order of arrival.
    sizes, scopes, n_scopes = DiskCache(), DiskCache(), 0
    for slot in slots:
        if slot.scored:
            scored.append(slot)
            if len(scored) == BATCH:
                yield Batch([], scored)
                scored = []
            continue
        if (size := sizes.get(name := slot.scope)) is None:
            scopes[str(n_scopes)], n_scopes, size = name, n_scopes + 1, 0
        waiting.add(name, slot)
        sizes[name] = size + 1
        if size + 1 == BATCH + lookahead:
            block = Block(name, waiting.pop(name), BATCH)
            yield Batch([block], scored)
            # The look-ahead opens the next block. Had it gone to disk before the batch was
            # described, the copies would lack what that sets.
            for later in block.slots[BATCH:]:
                waiting.add(name, later)
            sizes[name], scored = lookahead, []
    names = map(scopes.get, map(str, range(n_scopes)))
    yield from _all_due(((name, waiting.pop(name)) for name in names), scored)


def _all_due(groups: Iterable[tuple[str, list[Slot]]], scored: list[Slot]) -> Iterator[Batch]:
    """Make a block of each scope's slots, in batches that are small enough to share out evenly."""
    blocks, size = list[Block](), 0
    for name, slots in groups:
        blocks.append(Block(name, slots, len(slots)))
        if (size := size + len(slots)) >= BATCH:
            yield Batch(blocks, scored)
            blocks, scored, size = [], [], 0
    if blocks or scored:
        yield Batch(blocks, scored)
