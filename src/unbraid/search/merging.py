"""Fit a channel's messages from a new export among those that the index has.

The export is the truth for the stretch of the channel that it covers, and says nothing of the rest.
"""

import heapq
import json
import logging
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import NamedTuple

from unbraid.errors import InputError
from unbraid.search.entries import Entry

_DAY = 86_400
# So many missing messages, in a silence of over a day, are a file left out and not a deletion.
_LEFT_OUT = 10
# With no dates, so many messages in a row must agree, since "ok" at noon comes every day.
_RUN = 3

logger = logging.getLogger("unbraid")


class Merged(NamedTuple):
    """A channel's messages, how many are new, and how many earlier texts have gone."""

    entries: list[Entry]
    added: int
    removed: int


def merged(old: list[Entry], new: list[Entry], channel: str) -> Merged:
    """Return the channel after an export.

    Raises:
        InputError: If the export would delete messages, and seems to be of another chat.
    """
    pairs = _pairs(old, new)
    start, stop = _covered(old, new, pairs)
    absent = [place for place in range(start, stop) if place not in pairs]
    kept = _left_out(old, new, absent, channel)
    deleted = len(absent) - len(kept)
    if deleted and not pairs and {*map(_turn, old[start:stop])}.isdisjoint(map(_turn, new)):
        raise InputError(
            f"the input shares no message with the index's channel {channel!r}, and would delete "
            f"{deleted:,}; if it is another chat, rename it or give it an index of its own"
        )
    latest = list(new)
    for place, position in pairs.items():
        if _revision(old[place]) > _revision(new[position]):
            latest[position] = old[place]
    edited = sum(old[place].text != latest[position].text for place, position in pairs.items())
    inside = heapq.merge(kept, latest, key=_clock)
    entries = _with_roots([*old[:start], *inside, *old[stop:]])
    return Merged(entries, len(new) - len(pairs) + edited, deleted + edited)


def _pairs(old: list[Entry], new: list[Entry]) -> dict[int, int]:
    """Map the place of each stored message that the export repeats to its place there."""
    pairs: dict[int, int] = {}
    # The time must agree too, since tables number their rows afresh each day.
    _match(old, new, pairs, lambda e: (e.key, e.clock) if e.has_id else None)
    if new[-1].clock is not None:
        _match(old, new, pairs, lambda e: (e.clock, e.speaker, e.text))
    elif not pairs:
        stored, given = ([entry.content for entry in each] for each in (old, new))
        matcher = SequenceMatcher(None, stored, given, autojunk=False)
        for first, other, size in matcher.get_matching_blocks():
            if size >= min(_RUN, len(old), len(new)):
                pairs.update((first + n, other + n) for n in range(size))
    return pairs


def _match(
    old: list[Entry], new: list[Entry], pairs: dict[int, int], key: Callable[[Entry], Hashable]
) -> None:
    """Pair, in order, the messages that are still single and have the same key."""
    taken = set(pairs.values())
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for place, entry in enumerate(old):
        if place not in pairs and (name := key(entry)) is not None:
            waiting[name].append(place)
    for position, entry in enumerate(new):
        if position not in taken and (places := waiting.get(key(entry))):
            pairs[places.popleft()] = position


def _covered(old: list[Entry], new: list[Entry], pairs: dict[int, int]) -> tuple[int, int]:
    """Return the slice of the stored messages that the export covers.

    Many apps give only the minute. A stored message of the export's first or last minute may lie
    just outside it, and so counts only if an edit of it stands in its place.
    """
    if new[-1].clock is None:
        start, stop = (min(pairs), max(pairs) + 1) if pairs else (len(old), len(old))
    else:
        clocks = list(accumulate(map(_clock, old), max))
        opening = next(entry.clock for entry in new if entry.clock is not None)
        start = min(bisect_right(clocks, opening), min(pairs, default=len(old)))
        stop = max(bisect_left(clocks, new[-1].clock), max(pairs, default=-1) + 1, start)
    if pairs:
        start -= _n_edited(old[:start][::-1], new[: min(pairs.values())][::-1])
        stop += _n_edited(old[stop:], new[max(pairs.values()) + 1 :])
    return start, stop


def _n_edited(outside: Sequence[Entry], unpaired: Sequence[Entry]) -> int:
    """Count the next stored messages whose speaker and time an unpaired message has."""
    turns = [_turn(entry) for entry in unpaired if not entry.has_id]
    for count, entry in enumerate(outside):
        if _turn(entry) not in turns:
            return count
        turns.remove(_turn(entry))
    return len(outside)


def _left_out(old: list[Entry], new: list[Entry], absent: list[int], channel: str) -> list[Entry]:
    """Return those absent messages that are of another topic, or of days that the export skips."""
    topics = {*map(_topic, new)} if absent else set()
    clocks = sorted(map(_clock, new))
    kept = []
    for gap, places in groupby(absent, lambda place: bisect_left(clocks, _clock(old[place]))):
        entries = [old[place] for place in places]
        silence = clocks[gap] - clocks[gap - 1] if 0 < gap < len(clocks) else 0
        if silence > _DAY and len(entries) >= _LEFT_OUT:
            span = f"{len(entries):,} messages from {entries[0].time} to {entries[-1].time}"
            logger.warning("channel %r: the input skips %s, which were kept", channel, span)
            kept += entries
        else:
            kept += (entry for entry in entries if _topic(entry) not in topics)
    return kept


def _with_roots(entries: list[Entry]) -> list[Entry]:
    """Label each thread's first message, which a platform does only once it has a reply."""
    labels = {entry.thread_label for entry in entries}
    return [
        e._replace(thread_label=e.key) if e.key in labels and not e.thread_label else e
        for e in entries
    ]


def _revision(entry: Entry) -> tuple[bool, bool]:
    """Order the copies of a message, so that an older export brings no removed text back."""
    if '"deleted"' not in entry.meta and '"edited"' not in entry.meta:
        return False, False
    meta = json.loads(entry.meta)
    return bool(meta.get("deleted")), bool(meta.get("edited"))


def _topic(entry: Entry) -> str:
    return str(json.loads(entry.meta).get("topic"))


def _turn(entry: Entry) -> tuple[str | None, str]:
    return entry.time, entry.speaker


def _clock(entry: Entry) -> float:
    return -math.inf if entry.clock is None else entry.clock
