"""Thread a grown chat again, and run the model only where a channel has new messages.

The whole chat is read first, to learn which channels begin exactly as they did before. The links
of those come from the notes of the earlier run, and the model goes on from its saved window.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from unbraid import progress
from unbraid.chat import Message
from unbraid.chat.identity import scope
from unbraid.chat.store import DiskCache, DiskSequence
from unbraid.threader.batching import BATCH
from unbraid.threader.idle import IdleChannels
from unbraid.threader.resolver import Resolver, SavedLink
from unbraid.threader.reuse_file import ChannelDigest, ReuseFile
from unbraid.threader.stream import Slot, Stream

# A window takes kilobytes a row. A shorter channel is threaded again from its start if it grows.
_WORTH_SAVING = 200

logger = logging.getLogger("unbraid")


class _ChannelSoFar(NamedTuple):
    """One channel's messages so far.

    Attributes:
        digest: A hash of all that their links depend on.
        serial: The latest one's place in the whole chat.
        noted: How many messages the notes have of the channel.
        same: Whether it begins with exactly those.
    """

    size: int
    digest: bytes
    serial: int
    noted: int
    same: bool


class Reuse:
    """Runs a `Stream` on what the notes lack. `idle` holds that stream's idle channels."""

    def __init__(
        self,
        notes: ReuseFile,
        resolver: Resolver,
        idle: IdleChannels,
        *,
        lookahead: int,
        sees_bots: bool,
    ) -> None:
        self._sees_bots = sees_bots
        self._notes, self._resolver, self._lookahead = notes, resolver, lookahead
        self._idle, self._surveys = idle, DiskCache()
        self._reused = 0

    def link(self, messages: Iterable[Message], linker: Stream) -> Iterator[Slot]:
        """Yield what `linker` alone would, and bring the notes up to date."""
        total = len(surveyed := DiskSequence(self._surveyed(messages)))
        places = DiskCache()
        for done, slot in enumerate(linker.link(self._slots(surveyed)), 1):
            name = scope(slot.message)
            position = places.get(name) or 0
            places[name] = position + 1
            self._note(name, position, slot)
            if done % BATCH == 0:
                progress.report("threading", done / total)
            yield slot
        self._notes.keep_only(lambda name: self._surveys.get(name) is not None)
        if self._notes.earlier:
            logger.info("reused the links of %s of %s messages", f"{self._reused:,}", f"{total:,}")

    def _surveyed(self, messages: Iterable[Message]) -> Iterator[tuple[int, Message]]:
        """Yield each message with its position in its channel."""
        for serial, message in enumerate(messages):
            name = scope(message)
            if (survey := self._surveys.get(name)) is None:
                noted = self._notes.channel(name)
                survey = _ChannelSoFar(0, b"", serial, noted.size if noted else 0, False)
            # No link depends on this, but the digests in stored notes do.
            gap = min(serial - survey.serial, 2_049) if self._lookahead else 0
            is_bot = self._sees_bots and bool(message.meta.get("bot"))
            digest, same = _chained(survey.digest, gap, message, is_bot), survey.same
            if survey.size + 1 == survey.noted and (noted := self._notes.channel(name)):
                same = digest == noted.digest
            self._surveys[name] = _ChannelSoFar(survey.size + 1, digest, serial, survey.noted, same)
            yield survey.size, message

    def _known(self, survey: _ChannelSoFar) -> tuple[int, int]:
        """Return how many of a channel's first messages keep their link, and how many their row.

        In a channel that grew, the last few are linked again: they now have messages ahead.
        """
        if survey.same and survey.size == survey.noted:
            return survey.noted, survey.noted
        if survey.same and survey.noted >= _WORTH_SAVING:
            return survey.noted - self._lookahead, survey.noted
        return 0, 0

    def _slots(self, surveyed: Iterable[tuple[int, Message]]) -> Iterator[Slot]:
        for position, message in surveyed:
            name = scope(message)
            final, described = self._known(self._surveys.get(name))
            if position == final:
                self._resume(name, final, described)
            if position >= described:
                yield Slot(message)
                continue
            link = self._notes.link(name, position)
            if position < final:
                self._reused += 1
                yield Slot(message, result=self._resolver.replay(message, link))
            else:
                yield Slot(message, link.person, link.named, described=True)

    def _resume(self, name: str, final: int, described: int) -> None:
        if not described:
            self._notes.forget(name)
            return
        channel = self._notes.window(name)
        channel.rewind(sum(self._notes.link(name, n).person > 0 for n in range(final, described)))
        self._idle.put(name, channel)

    def _note(self, name: str, position: int, slot: Slot) -> None:
        survey = self._surveys.get(name)
        if position < self._known(survey)[0] or slot.result is None:
            return
        self._notes.add(name, position, SavedLink.of(slot.message, slot.result, slot.named))
        if position + 1 == survey.size:
            channel = self._idle.take(name)
            window = channel if survey.size >= _WORTH_SAVING else None
            self._notes.close_channel(name, ChannelDigest(survey.size, survey.digest), window)


def _chained(digest: bytes, gap: int, message: Message, is_bot: bool) -> bytes:
    """Extend a channel's digest with all that the threader reads of its next message."""
    nick = message.meta.get("new_nick")
    read = (
        gap,
        message.id,
        message.speaker,
        message.speaker_id,
        message.text,
        message.time and message.time.isoformat(),
        message.kind,
        message.reply_to,
        message.reply_source,
        message.thread,
        bool(message.meta.get("action")),
        nick if isinstance(nick, str) else None,
    )
    return hashlib.blake2b(digest + ascii(read).encode() + b"bot" * is_bot, digest_size=16).digest()
