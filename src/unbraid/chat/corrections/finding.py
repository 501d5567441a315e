"""Find the messages that corrections name, in an export that may have changed since.

An id counts only where it is the platform's, and not a position. Otherwise a message is known by
its time, speaker and text, whatever `--timezone`, `--date-order` and `--pseudonymise` made of them.
"""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from unbraid.chat.corrections.records import Correction, Reference, is_earlier_form
from unbraid.chat.corrections.words import Words
from unbraid.chat.message import Message
from unbraid.errors import InputError

# After `--skip` or `--since`, nothing tells such an id from a position.
_MAYBE_POSITION = re.compile(r"\d{1,7}")


class Fit(NamedTuple):
    """How well a message fits a reference. Of two, the greater is the better."""

    same_content: bool
    same_id: bool
    same_repeat: bool


class Finder:
    """Compares each message of a chat, in order, with the references of some corrections."""

    def __init__(self, corrections: Iterable[Correction]) -> None:
        self._by_time: defaultdict[object, list[Reference]] = defaultdict(list)
        self._by_id: defaultdict[str | None, list[Reference]] = defaultdict(list)
        self._wanted: dict[Reference, tuple[str, Words]] = {}
        for correction in corrections:
            for each in correction.references():
                self._wanted[each] = str(correction.channel), Words.of(each.speaker, each.text)
                self._by_id[str(each.id)].append(each)
                for reading in _readings(each.time):
                    self._by_time[reading].append(each)
        self._lengths: Counter[str | None] = Counter()
        self._repeats: Counter[tuple[Reference, str | None]] = Counter()
        self._previous: dict[str | None, Message] = {}

    def fits(self, message: Message) -> Iterator[tuple[Reference, Fit]]:
        """Take the next message, and yield each reference that it may be."""
        channel, time = message.channel, message.time
        position, previous = self._lengths[channel], self._previous.get(channel)
        self._lengths[channel] += 1
        # `--skip` may leave out any other message.
        if message.kind == "message" and not message.meta.get("bot"):
            self._previous[channel] = message
        at_time = {each for name in _names(time) for each in self._by_time.get(name, ())}
        near = at_time.union(self._by_id.get(message.id, ()))
        if not near:
            return
        words, is_dated = Words.said(message), isinstance(time, dt.datetime)
        before = previous and Words.said(previous)
        # With no date, nothing would give away a position that has moved.
        is_position = message.id == str(position) or not is_dated
        is_platforms = not (is_position and str(message.id).isdecimal())
        for reference in near:
            its_channel, wanted = self._wanted[reference]
            same_time, same_text = reference in at_time, wanted.fits_text(words)
            same_speaker = wanted.fits_speaker(words)
            repeat = self._repeats[reference, channel]
            if same_time and same_text:
                self._repeats[reference, channel] += 1
            has_id = str(reference.id) == message.id
            if reference.text is None:
                if has_id and its_channel == channel:
                    yield reference, Fit(True, True, True)
                continue
            same_id = has_id and is_platforms and (its_channel == channel or same_time)
            after = reference.after and Words.of(reference.speaker, reference.after)
            in_place = not (after and before) or after.fits_text(before)
            same_content = same_time and same_speaker and same_text and (in_place or same_id)
            # Its text may have been edited, or its speaker renamed.
            if same_content or (same_id and same_time and (same_speaker or same_text)):
                is_sure = same_id and not _MAYBE_POSITION.fullmatch(str(message.id))
                # Of twins, a record of the earlier form tells its own by the id alone.
                same_repeat = has_id if is_earlier_form(reference) else repeat == reference.repeat
                yield reference, Fit(same_content, is_sure, is_sure or (in_place and same_repeat))


class Matches:
    """The messages of a whole chat that fit each reference best."""

    def __init__(self, corrections: Iterable[Correction]) -> None:
        self._finder = Finder(corrections)
        self._best: defaultdict[Reference, dict[str | None, tuple[Fit, list[str | None]]]]
        self._best = defaultdict(dict)

    def see(self, message: Message) -> Message:
        """Take the next message, and pass it on."""
        for reference, fit in self._finder.fits(message):
            best, ids = self._best[reference].setdefault(message.channel, (fit, []))
            if fit == best:
                ids.append(message.id)
            elif fit > best:
                self._best[reference][message.channel] = fit, [message.id]
        return message

    def channels(self, correction: Correction) -> list[str | None]:
        """Return where its message is: in the channel that it names, or else in a renamed one."""
        found, named = self._best[correction], str(correction.channel)
        return [named] if named in found else list(found)

    def ids(self, reference: Reference, channel: str | None) -> list[str | None]:
        return self._best[reference][channel][1] if channel in self._best[reference] else []


def _names(time: dt.datetime | dt.time | None) -> list[object]:
    """Return what `--timezone` keeps of a time: its instant, or else what the clock said."""
    if time is None:
        return [None]
    time = time.replace(microsecond=0)
    is_instant = isinstance(time, dt.datetime) and time.tzinfo
    return [time.replace(tzinfo=None), *([time] if is_instant else [])]


def _readings(text: str | None) -> set[object]:
    """Return the names of a reference's time, also with its day and month read the other way."""
    names: set[object] = set()
    with suppress(ValueError, InputError):
        time = Message("", "", time=text).time  # type: ignore[arg-type]
        names.update(_names(time))
        if isinstance(time, dt.datetime):
            names.add(time.replace(day=time.month, month=time.day, tzinfo=None))
    return names
