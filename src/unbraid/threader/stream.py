"""Link a stream of messages from any number of channels, and keep their order.

Batches go through four steps: describe, draft, refine and score. Each step ends by starting work
for the next, and the steps hold all the state. A batch is the same whoever does that work and
however far the steps run ahead of each other, and so is the result. Messages are then resolved in
their first order, since a given reply may point into another topic of its channel.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Generic, Protocol, TypeVar

from unbraid.chat.identity import scope
from unbraid.features.rows import EncodedText, MessageRows
from unbraid.features.table import Table
from unbraid.models.config import ModelConfig
from unbraid.threader import passes
from unbraid.threader.batching import Batch, Block, InOrder, batches
from unbraid.threader.batching import Slot as Slot
from unbraid.threader.channel import Channel
from unbraid.threader.options import LinkOptions
from unbraid.threader.passes import Drafted, ScoredPairs
from unbraid.threader.resolver import Resolver
from unbraid.threader.workers import Promise, Workers

# A candidate that is less probable than this is not offered to the resolver.
_LEAST_PROBABILITY = 1e-4

T = TypeVar("T")
Result = TypeVar("Result", bound=Table)


class Channels(Protocol):
    """Holds the channels that have no block under way."""

    def take(self, name: str) -> Channel:
        """Remove and return a channel, or a new one."""
        ...

    def put(self, name: str, channel: Channel) -> None: ...


@dataclass(slots=True)
class _Part:
    """A block with its channel. `size` counts the rows that the next step gets for it."""

    block: Block
    channel: Channel
    size: int
    rows: MessageRows


@dataclass(slots=True)
class _Started(Generic[Result]):
    """A batch, and the `work` that the last step started for it."""

    parts: list[_Part]
    settled: list[Slot]
    work: Promise[Result]

    def results(self) -> Iterator[tuple[_Part, Result]]:
        tables = self.work().split(part.size for part in self.parts)
        return zip(self.parts, tables, strict=True)


class Stream:
    """Takes identified messages, and fills them in. One that waited on disk comes back as a copy.

    Args:
        lookahead: How many later messages of its channel a link may depend on.
    """

    def __init__(
        self,
        config: ModelConfig,
        workers: Workers,
        resolver: Resolver,
        idle: Channels,
        *,
        lookahead: int,
        options: LinkOptions,
    ) -> None:
        self._config, self._workers, self._resolver, self._idle = config, workers, resolver, idle
        self._lookahead, self._options = lookahead, options
        # By scope: the channels in use, and how many blocks each has under way.
        self._active: dict[str, Channel] = {}
        self._under_way: Counter[str] = Counter()

    def link(self, slots: Iterable[Slot]) -> Iterator[Slot]:
        """Yield each slot once it is final."""
        if not self._options.infer:
            yield from map(self._keep_given, slots)
            return
        embedding, passing = (worker.depth for worker in self._workers)
        described = map(self._describe, batches(slots, self._lookahead))
        drafted = map(self._draft, _prefetched(described, embedding))
        refined = map(self._refine, _prefetched(drafted, passing))
        order = InOrder()
        for batch in _prefetched(refined, passing if self._config.refine else 0):
            order.add(self._score(batch))
            for run in order.runs():
                yield from self._resolve(run)
            self._set_aside()
        for run in order.runs(last=True):
            yield from self._resolve(run)

    def _keep_given(self, slot: Slot) -> Slot:
        """Fill a message in with no model. The roster still finds whom it addresses."""
        channel = self._idle.take(name := scope(slot.message))
        person, named = channel.history.roster.read(slot.message)
        self._idle.put(name, channel)
        slot.result = self._resolver.resolve(slot.message, person, [], named)
        return slot

    def _describe(self, batch: Batch) -> _Started[EncodedText]:
        started = _Started([], batch.settled, EncodedText.empty)
        texts, bodies = list[str](), list[str]()
        for block in batch.blocks:
            channel = self._channel(block.scope)
            self._under_way[block.scope] += 1
            new = [slot for slot in block.slots if not slot.described]
            described = channel.history.describe([s.message for s in new], self._config.features)
            spoken = [slot for slot in new if slot.message.kind != "system"]
            people = described.rows.person.tolist()
            for slot, person, named in zip(spoken, people, described.addressees, strict=True):
                slot.person, slot.named = person, named
            for slot in block.slots[block.n_due :]:
                slot.described = True
            started.parts.append(_Part(block, channel, len(spoken), described.rows))
            texts += described.texts
            bodies += described.bodies
        if texts:
            started.work = self._workers.embedding.start(passes.encode, texts, bodies)
        return started

    def _draft(self, batch: _Started[EncodedText]) -> _Started[Drafted]:
        windows = [
            part.channel.extend(self._config, part.rows.with_text(text))
            for part, text in batch.results()
            if part.size
        ]
        work = self._workers.passes.start(passes.draft, windows, self._options)
        return _Started(batch.parts, batch.settled, work)

    def _refine(self, batch: _Started[Drafted]) -> _Started[ScoredPairs]:
        started, windows = _Started(batch.parts, batch.settled, ScoredPairs.empty), []
        for part, found in list(batch.results()):
            if part.size:
                part.channel.record(self._config, found)
            if self._config.refine:
                ahead = _look_ahead(part.block, self._lookahead)
                part.size = len(ahead)
                windows += [part.channel.reconsider(self._config, ahead)] if ahead else []
        if windows:
            started.work = self._workers.passes.start(passes.refine, windows)
        return started

    def _score(self, batch: _Started[ScoredPairs]) -> list[Slot]:
        """Give the batch's due messages their possible parents, and return all that it ends."""
        scored = list(batch.settled)
        for part, refined in batch.results():
            due = part.block.slots[: part.block.n_due]
            if part.size:
                lags, probabilities = part.channel.score(self._config, part.size, refined)
                likely = probabilities > _LEAST_PROBABILITY
                pairs = zip(lags[likely].tolist(), probabilities[likely].tolist(), strict=True)
                spoken = (slot for slot in due if slot.person)
                for slot, count in zip(spoken, likely.sum(1).tolist(), strict=True):
                    slot.parents = list(islice(pairs, count))
            self._under_way[part.block.scope] -= 1
            scored += due
        return scored

    def _resolve(self, run: list[Slot]) -> list[Slot]:
        resolve = self._resolver.resolve
        for slot in run:
            if slot.result:
                continue
            linked = self._channel(slot.scope).linked
            options = [(linked[-lag] if lag else None, chance) for lag, chance in slot.parents]
            slot.result = resolve(slot.message, slot.person, options, slot.named)
            if slot.person:
                linked.append(slot.result)
        self._set_aside()
        return run

    def _channel(self, name: str) -> Channel:
        if name not in self._active:
            self._active[name] = self._idle.take(name)
        return self._active[name]

    def _set_aside(self) -> None:
        for name, channel in list(self._active.items()):
            channel.trim_linked(self._config)
            if not self._under_way[name]:
                del self._under_way[name], self._active[name]
                self._idle.put(name, channel)


def _prefetched(batches: Iterator[T], depth: int) -> Iterator[T]:
    """Yield each batch once `depth` more have been pulled, so that their work has begun."""
    pulled = deque(islice(batches, depth))
    for batch in batches:
        pulled.append(batch)
        yield pulled.popleft()
    yield from pulled


def _look_ahead(block: Block, most: int) -> list[int]:
    """For each spoken message that is due, count the later spoken ones that it may see."""
    spoken, last = list(accumulate(slot.person > 0 for slot in block.slots)), len(block.slots) - 1
    due = enumerate(block.slots[: block.n_due])
    return [spoken[min(index + most, last)] - spoken[index] for index, slot in due if slot.person]
