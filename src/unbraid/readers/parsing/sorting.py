"""Sort more messages than fit in memory."""

import datetime as dt
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from operator import itemgetter
from typing import TypeVar

from unbraid import progress
from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache

T = TypeVar("T")
Key = tuple[float, ...]

IN_MEMORY = 20_000
ORDER_SAMPLE = 50
_BLOCK = 50
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def seconds(message: Message) -> float:
    """Return a number that sorts like the message's time. No date counts as 0."""
    if not isinstance(time := message.time, dt.datetime):
        return 0.0
    return (time.replace(tzinfo=time.tzinfo or dt.UTC) - _EPOCH).total_seconds()


def runs_backwards(times: Sequence[float]) -> bool:
    """Tell whether most steps go back in time. A time of 0 is none."""
    steps = _steps(times)
    return steps.count(-1) > 2 * steps.count(1)


def is_newest_first(start: Sequence[Message]) -> bool:
    """Tell from the first messages of a table or a log, by their times and their given replies.

    One step back in time is not enough, since a clock may have been wrong.
    """
    times: defaultdict[str | None, list[float]] = defaultdict(list)
    places = {(message.channel, message.id): place for place, message in enumerate(start)}
    replies = []
    for place, message in enumerate(start):
        time = message.time
        clock = 1 + 3600 * time.hour + 60 * time.minute + time.second if time else 0
        times[message.channel].append(seconds(message) or clock)
        if message.reply_to:
            replies += _steps(
                [places.get((message.channel, message.reply_to), place) + 1, place + 1]
            )
    steps = [step for each in times.values() for step in _steps(each)] + replies
    return steps.count(-1) > 1 + 2 * steps.count(1)


def _steps(values: Iterable[float]) -> list[int]:
    return [(b > a) - (b < a) for a, b in pairwise(filter(None, values))]


def oldest_first(items: Iterable[T], time_of: Callable[[T], float]) -> Iterator[T]:
    """Yield the items as they come, or from the last if the first ones run backwards."""
    start = list(islice(items := iter(items), ORDER_SAMPLE))
    items = chain(start, items)
    yield from from_the_last(items) if runs_backwards([*map(time_of, start)]) else items


def from_the_last(items: Iterable[T]) -> Iterator[T]:
    """Yield the items in reverse."""
    return in_order(((-index,), item) for index, item in enumerate(items))


def in_order(keyed: Iterable[tuple[Key, T]]) -> Iterator[T]:
    """Yield the items by their keys, by merging sorted runs. Ties keep their order."""
    keyed, store, count = iter(keyed), DiskCache(capacity=20), 0
    runs: list[Iterable[tuple[Key, T]]] = []
    while len(run := sorted(islice(keyed, IN_MEMORY), key=itemgetter(0))) == IN_MEMORY:
        for start in range(0, IN_MEMORY, _BLOCK):
            store[str(count + start)] = run[start : start + _BLOCK]
        names = map(str, range(count, count + IN_MEMORY, _BLOCK))
        runs.append(chain.from_iterable(map(store.get, names)))
        count += IN_MEMORY
        run.clear()
    for done, (_, item) in enumerate(heapq.merge(*runs, run, key=itemgetter(0)), 1):
        # The bytes read say nothing about the time left once they have all gone into a sort.
        if done % 1_000 == 0:
            progress.report("reading in order", done / (count + len(run)))
        yield item
