"""Link a stream of messages from any number of channels, and keep their order."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from unbraid.chat import Message
from unbraid.chat.mentions import Face
from unbraid.threader.channel import Channel
from unbraid.threader.model import Model
from unbraid.threader.resolver import Option, Resolver
from unbraid.threader.table import take

#: A message waits for look-ahead until this many more have come from all channels together.
PATIENCE = 2_048
_FAINT = 1e-4


class Channels(Protocol):
    """Holds the channels that have no message waiting."""

    def take(self, name: str) -> Channel:
        """Remove and return a channel, or a new one."""
        ...

    def put(self, name: str, channel: Channel) -> None: ...


@dataclass(slots=True)
class _Slot:
    message: Message
    serial: int
    person: int = 0
    named: Face | None = None
    done: bool = False


class Stream:
    """Takes identified messages, and fills them in place.

    Args:
        lookahead: How many later messages of its channel a link may depend on.
    """

    def __init__(
        self, model: Model, resolver: Resolver, idle: Channels, *, lookahead: int, single: bool
    ) -> None:
        self._model, self._resolver, self._idle = model, resolver, idle
        self._lookahead, self._single = lookahead, single
        self._active: dict[str, tuple[Channel, deque[_Slot]]] = {}
        self._order: deque[_Slot] = deque()
        self._serial = 0

    def feed(self, messages: Sequence[Message], *, last: bool = False) -> Iterator[Message]:
        """Take more messages, and yield those that are now final. With `last`, all are."""
        self._draft(messages)
        for name, (channel, slots) in list(self._active.items()):
            ready = len(slots) if last else max(len(slots) - self._lookahead, 0)
            while ready < len(slots) and self._serial - slots[ready].serial >= PATIENCE:
                ready += 1
            self._settle(channel, slots, ready)
            if not slots:
                self._idle.put(name, self._active.pop(name)[0])
        while self._order and self._order[0].done:
            yield self._order.popleft().message

    def _draft(self, messages: Sequence[Message]) -> None:
        groups: dict[str, list[_Slot]] = defaultdict(list)
        for message in messages:
            self._serial += 1
            self._order.append(slot := _Slot(message, self._serial))
            groups[message.channel or ""].append(slot)

        described = {}
        for name, slots in groups.items():
            if name not in self._active:
                self._active[name] = self._idle.take(name), deque()
            channel, waiting = self._active[name]
            waiting += slots
            described[name] = channel.describer.describe(slot.message for slot in slots)
        columns = self._model.columns(
            [text for part in described.values() for text in part.texts],
            [body for part in described.values() for body in part.bodies],
        )

        for name, (rows, _, bodies, addressees) in described.items():
            if not bodies:
                continue
            rows |= take(columns, slice(len(bodies)))
            columns = take(columns, slice(len(bodies), None))
            spoken = [slot for slot in groups[name] if slot.message.kind != "system"]
            for slot, person, named in zip(
                spoken, rows["person"].tolist(), addressees, strict=True
            ):
                slot.person, slot.named = person, named
            channel = self._active[name][0]
            channel.draft(self._model, [slot.message for slot in spoken], rows, self._single)

    def _settle(self, channel: Channel, slots: deque[_Slot], count: int) -> None:
        waiting = list(slots) if count else []
        ahead = [
            sum(
                later.person > 0 and later.serial - slot.serial <= PATIENCE
                for later in waiting[index + 1 : index + 1 + self._lookahead]
            )
            for index, slot in enumerate(islice(slots, count))
            if slot.person
        ]
        scores: Iterator[tuple[list[int], list[float]]] = iter(())
        if ahead:
            lags, probabilities = channel.score(self._model, ahead)
            scores = zip(lags.tolist(), probabilities.tolist(), strict=True)

        for _ in range(count):
            slot = slots.popleft()
            options: list[Option] = [
                (channel.precedents[-lag] if lag else None, probability)
                for lag, probability in (zip(*next(scores), strict=True) if slot.person else ())
                if probability > _FAINT
            ]
            precedent = self._resolver.resolve(slot.message, slot.person, options, slot.named)
            if slot.person:
                channel.precedents.append(precedent)
            slot.done = True
