"""Decide which messages take the model's scores from the notes, and which go to the model.

The whole chat is read first, to learn which channels begin exactly as they did before. Only scores
are reused, since those depend on one channel or topic alone. Every message is resolved anew: a
given reply may tie its thread to another topic, which may have changed.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from unbraid import progress
from unbraid.chat import Message
from unbraid.chat.identity import scope
from unbraid.chat.store import DiskCache, DiskSequence
from unbraid.threader.batching import BATCH, Slot
from unbraid.threader.channel import IdleChannels
from unbraid.threader.given import thread_shown
from unbraid.threader.reuse.notes import Notes
from unbraid.threader.stream import Stream

# A window takes kilobytes a row. A shorter channel is threaded again from its start if it grows.
_WORTH_SAVING = 200
_READ = attrgetter("id", "speaker", "speaker_id", "text", "kind", "reply_to", "reply_source")

logger = logging.getLogger("unbraid")


@dataclass(slots=True)
class _Survey:
    """How one channel compares with the notes.

    Attributes:
        n_noted, noted_digest: How many messages the notes have of it, and their digest.
        size, digest: The same for the messages that have been read.
        begins_alike: Whether it begins with exactly the noted messages.
    """

    n_noted: int
    noted_digest: bytes
    size: int = 0
    digest: bytes = b""
    begins_alike: bool = False


class Reuse:
    """Runs a `Stream` on what the notes lack. `channels` and `lookahead` are that stream's."""

    def __init__(self, notes: Notes, channels: IdleChannels, lookahead: int) -> None:
        self._notes, self._channels, self._lookahead = notes, channels, lookahead
        self._surveys = DiskCache()

    def link(self, messages: Iterable[Message], stream: Stream) -> Iterator[Slot]:
        """Yield what `stream` alone would, and bring the notes up to date."""
        chat, n_done, n_reused = DiskSequence(self._surveyed(messages)), DiskCache(), 0
        for slot in stream.link(self._slot(*each) for each in chat):
            position = n_done.get(slot.scope) or 0
            n_done[slot.scope] = position + 1
            n_reused += slot.scored
            self._note(position, slot)
            if slot.serial % BATCH == 0:
                progress.report("threading", slot.serial / len(chat))
            yield slot
        self._notes.keep_only(self._surveys.get)
        if self._notes.earlier:
            logger.info("reused the links of %s of %s messages", f"{n_reused:,}", f"{len(chat):,}")

    def _surveyed(self, messages: Iterable[Message]) -> Iterator[tuple[int, Message]]:
        """Yield each message with its position in its channel."""
        for message in messages:
            name = scope(message)
            survey = self._surveys.get(name) or _Survey(*self._notes.channel(name))
            survey.size, survey.digest = survey.size + 1, _chained(survey.digest, message)
            if survey.size == survey.n_noted:
                survey.begins_alike = survey.digest == survey.noted_digest
            self._surveys[name] = survey
            yield survey.size - 1, message

    def _slot(self, position: int, message: Message) -> Slot:
        name, slot = scope(message), Slot(message)
        n_scored, n_described = self._known(self._surveys.get(name))
        if position == 0 and not n_described:
            self._notes.forget(name)
        elif position == 0 and n_described < self._surveys.get(name).size:
            channel = self._notes.window(name)
            channel.rewind(self._notes.n_spoken(name, n_scored))
            self._channels.put(name, channel)
        if position < n_described:
            self._notes.restore(name, position, slot)
            slot.described, slot.scored = True, position < n_scored
        return slot

    def _known(self, survey: _Survey) -> tuple[int, int]:
        """Return how many of a channel's first messages keep their scores, and how many their row.

        In a channel that grew, the last few are scored again: they now have messages ahead.
        """
        if survey.begins_alike and survey.size == survey.n_noted:
            return survey.n_noted, survey.n_noted
        if survey.begins_alike and survey.n_noted >= max(_WORTH_SAVING, self._lookahead):
            return survey.n_noted - self._lookahead, survey.n_noted
        return 0, 0

    def _note(self, position: int, slot: Slot) -> None:
        if slot.scored:
            return
        self._notes.add(position, slot)
        if position + 1 == (survey := self._surveys.get(slot.scope)).size:
            window = self._channels.take(slot.scope) if survey.size >= _WORTH_SAVING else None
            self._notes.end_channel(slot.scope, survey.size, survey.digest, window)


def _chained(digest: bytes, message: Message) -> bytes:
    """Extend a channel's digest with all that the model reads of its next message."""
    meta, nick = message.meta, message.meta.get("new_nick")
    marks = bool(meta.get("action")), bool(meta.get("bot")), nick if isinstance(nick, str) else None
    time = message.time and message.time.isoformat()
    read = *_READ(message), thread_shown(message), time, *marks
    return hashlib.blake2b(digest + ascii(read).encode(), digest_size=16).digest()
