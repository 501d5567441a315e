"""Link a stream of messages from any number of channels, and keep their order.

A batch of messages goes through five steps, which are the methods of `Stream`:

1. `_describe` finds each message's mentions and cues, and has the pool encode its text.
2. `_draft` adds those rows to their channel's window, and has the pool run the first pass.
3. `_refine` extends the channel's draft graph, and has the pool run the second pass.
4. `_score` gives each message its possible parents.
5. `_resolve` picks one, and so its thread and addressee.

With workers, each step runs some batches ahead of the next. A batch is the same whoever works on
it and however far the steps run ahead, and so is the result. Messages are resolved in their first
order, since a given reply may point into another topic of its channel.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Generic, TypeVar

from unbraid.chat import Embedding, Message
from unbraid.chat.identity import scope
from unbraid.features.rows import EncodedText, MessageRows
from unbraid.features.table import Table
from unbraid.models.runner import Model
from unbraid.models.transformer import has_meaning
from unbraid.threader import passes
from unbraid.threader.batching import Batch, Block, InOrder, Slot, batches
from unbraid.threader.channel import Channel, IdleChannels
from unbraid.threader.given import thread_shown
from unbraid.threader.options import LinkOptions
from unbraid.threader.parallel import Pool, Promise
from unbraid.threader.passes import Drafted, ScoredPairs
from unbraid.threader.resolver import Resolver

# A candidate that is less probable than this is not offered to the resolver.
_LEAST_PROBABILITY = 1e-4

T = TypeVar("T")
Result = TypeVar("Result", bound=Table)


@dataclass(slots=True)
class _Part:
    """One channel's part of a batch.

    Attributes:
        rows: Those of the block's messages that had not been described before.
        n_results: How many rows of the pool's next result belong to this part.
    """

    block: Block
    channel: Channel
    rows: MessageRows
    n_results: int


@dataclass(slots=True)
class _Pending(Generic[Result]):
    """A batch between two steps, with the `work` that the pool is doing for it."""

    parts: list[_Part]
    scored: list[Slot]
    work: Promise[Result]

    def results(self) -> list[tuple[_Part, Result]]:
        """Wait for the work, and give each part its share."""
        tables = self.work().split(part.n_results for part in self.parts)
        return list(zip(self.parts, tables, strict=True))


class Stream:
    """Takes identified messages, and fills them in. One that waited on disk comes back as a copy.

    Args:
        pool: Runs the model's steps. By default they run in this process alone.
    """

    def __init__(
        self,
        model: Model,
        resolver: Resolver,
        channels: IdleChannels,
        options: LinkOptions,
        pool: Pool | None = None,
    ) -> None:
        self._config, self._resolver, self._idle = model.config, resolver, channels
        self._options, self._pool = options, pool or Pool(model)
        self._embedder, self._width = model.config.vectors, model.config.vector_width
        # The transformer's vectors cost far more to make again than to carry along.
        self._gives_vectors = options.vectors or has_meaning(self._embedder)
        # By scope: the channels in use, and how many blocks each has under way.
        self._active: dict[str, Channel] = {}
        self._under_way: Counter[str] = Counter()

    def link(self, slots: Iterable[Slot]) -> Iterator[Slot]:
        """Yield each slot once it is final."""
        if not self._options.infer:
            yield from map(self._keep_given, slots)
            return
        depth, lookahead, order = self._pool.depth, self._options.lookahead, InOrder()
        described = map(self._describe, batches(map(self._expect, slots), lookahead))
        drafted = map(self._draft, _ahead(described, depth))
        refined = map(self._refine, _ahead(drafted, depth))
        for batch in _ahead(refined, depth if self._config.refine else 0):
            order.add(self._score(batch))
            for run in order.runs():
                yield from self._resolve(run)
            self._set_aside()
        for run in order.runs(last=True):
            yield from self._resolve(run)

    def _expect(self, slot: Slot) -> Slot:
        """Tell the pool of a slot at once, so that workers load while the first batch fills."""
        if not slot.scored:
            self._pool.expect()
        return slot

    def _describe(self, batch: Batch) -> _Pending[EncodedText]:
        pending = _Pending([], batch.scored, EncodedText.empty)
        texts, bodies = list[str](), list[str]()
        for block in batch.blocks:
            channel = self._channel(block.scope)
            self._under_way[block.scope] += 1
            new = [slot for slot in block.slots if not slot.described]
            shown = [_as_shown(slot.message) for slot in new]
            described = channel.history.describe(shown, self._config.features)
            spoken = [slot for slot in new if slot.message.kind != "system"]
            people = described.rows.person.tolist()
            for slot, person, named in zip(spoken, people, described.addressees, strict=True):
                slot.person, slot.named = person, named
            for slot in block.slots[block.n_due :]:
                slot.described = True
            pending.parts.append(_Part(block, channel, described.rows, len(spoken)))
            texts += described.texts
            bodies += described.bodies
        if texts:
            pending.work = self._pool.start(passes.encode, texts, bodies)
        return pending

    def _draft(self, batch: _Pending[EncodedText]) -> _Pending[Drafted]:
        pending, windows = _Pending(batch.parts, batch.scored, Drafted.empty), []
        for part, text in batch.results():
            if part.n_results:
                windows.append(part.channel.extend(self._config, part.rows.with_text(text)))
                if self._gives_vectors:
                    part.channel.vectors.extend(text.vectors[:, : self._width])
        if windows:
            pending.work = self._pool.start(passes.draft, passes.packed(windows), self._options)
        return pending

    def _refine(self, batch: _Pending[Drafted]) -> _Pending[ScoredPairs]:
        pending, windows = _Pending(batch.parts, batch.scored, ScoredPairs.empty), []
        for part, found in batch.results():
            if part.n_results:
                part.channel.record(self._config, found)
            if self._config.refine:
                ahead = _n_visible_after(part.block, self._options.lookahead)
                part.n_results = len(ahead)
                windows += [part.channel.reconsider(self._config, ahead)] if ahead else []
        if windows:
            pending.work = self._pool.start(passes.refine, passes.packed(windows))
        return pending

    def _score(self, batch: _Pending[ScoredPairs]) -> list[Slot]:
        """Return the batch's slots that are now ready to be resolved."""
        ready = list(batch.scored)
        for part, refined in batch.results():
            due, channel = part.block.slots[: part.block.n_due], part.channel
            if part.n_results:
                lags, probabilities = channel.score(self._config, part.n_results, refined)
                likely = probabilities > _LEAST_PROBABILITY
                pairs = zip(lags[likely].tolist(), probabilities[likely].tolist(), strict=True)
                spoken = (slot for slot in due if slot.person)
                for slot, count in zip(spoken, likely.sum(1).tolist(), strict=True):
                    slot.parents = list(islice(pairs, count))
                    if self._gives_vectors and not slot.message.embedding:
                        vector = channel.vectors.popleft()
                        slot.message.embedding = Embedding(self._embedder, vector)
            self._under_way[part.block.scope] -= 1
            ready += due
        return ready

    def _resolve(self, run: list[Slot]) -> list[Slot]:
        resolve = self._resolver.resolve
        for slot in run:
            linked = self._channel(slot.scope).linked
            options = [(linked[-lag] if lag else None, chance) for lag, chance in slot.parents]
            slot.result = resolve(slot.message, slot.person, options, slot.named)
            if slot.person:
                linked.append(slot.result)
        self._set_aside()
        return run

    def _keep_given(self, slot: Slot) -> Slot:
        """Fill a message in with no model. The roster still finds whom it addresses."""
        channel = self._idle.take(name := scope(slot.message))
        person, named = channel.history.roster.read(slot.message)
        self._idle.put(name, channel)
        slot.result = self._resolver.resolve(slot.message, person, [], named)
        return slot

    def _channel(self, name: str) -> Channel:
        if name not in self._active:
            self._active[name] = self._idle.take(name)
        return self._active[name]

    def _set_aside(self) -> None:
        """Hand back the channels that have no block under way."""
        for name, channel in list(self._active.items()):
            del channel.linked[: -self._config.features.window]
            if not self._under_way[name]:
                del self._under_way[name], self._active[name]
                self._idle.put(name, channel)


def _as_shown(message: Message) -> Message:
    is_hidden = message.thread is not None and thread_shown(message) is None
    return replace(message, thread=None) if is_hidden else message


def _ahead(batches: Iterator[T], depth: int) -> Iterator[T]:
    """Yield each batch once `depth` more have been pulled, so that their work has begun."""
    pulled = deque(islice(batches, depth))
    for batch in batches:
        pulled.append(batch)
        yield pulled.popleft()
    yield from pulled


def _n_visible_after(block: Block, lookahead: int) -> list[int]:
    """For each spoken message that is due, count the later spoken ones that it may see."""
    spoken, last = list(accumulate(slot.person > 0 for slot in block.slots)), len(block.slots) - 1
    due = enumerate(block.slots[: block.n_due])
    return [spoken[min(n + lookahead, last)] - spoken[n] for n, slot in due if slot.person]
