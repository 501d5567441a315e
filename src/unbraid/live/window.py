"""The model's view of one live channel, and how it is kept in the store.

Storing a whole window after each message would cost more than linking it. So the store has a
snapshot from a while ago, and each later message has its `Step`, from which the window is rebuilt.
"""

import json
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from unbraid.chat import Embedding, Message
from unbraid.chat.identity import only_given
from unbraid.chat.mentions import NOBODY, Names, Roster, lowered
from unbraid.errors import InputError
from unbraid.features.config import FeatureConfig
from unbraid.features.history import ChannelHistory
from unbraid.features.table import Array
from unbraid.live.entries import Change, Entry, Step
from unbraid.live.files import DAMAGE
from unbraid.live.late import LateResolver, channel_time_if_late
from unbraid.live.store import LiveStore
from unbraid.models.runner import Model
from unbraid.models.transformer import has_meaning
from unbraid.threader.batching import Slot
from unbraid.threader.channel import Channel, IdleChannels
from unbraid.threader.options import LinkOptions
from unbraid.threader.resolver import LinkedMessage, Resolver
from unbraid.threader.state import pack, unpack
from unbraid.threader.stream import Stream

SNAPSHOT_EVERY = 64

_N_RECENT = 64
_N_RECOUNTED = 500


class LiveWindow:
    """Loads one scope's window from the store, or starts it.

    Attributes:
        n_unsaved: How many messages it has seen since its snapshot.
    """

    def __init__(
        self, scope: str, store: LiveStore, model: Model, options: LinkOptions, speakers: Names
    ) -> None:
        self._scope, self._store, self._model = scope, store, model
        self._options, self._speakers = options, speakers
        latest = islice(store.seen(scope), _N_RECENT)
        times = [None if e.step and e.step.late_at else e.message.time for e in latest]
        self.n_unsaved, self._times = 0, deque(times[::-1], _N_RECENT)
        serial, self._untraced, snapshot = store.snapshot(scope)
        self._channel = Channel()
        if snapshot:
            self._restore(snapshot, serial)
        later = [(e.as_read(), e.step) for e in store.seen(scope, after=serial) if e.step][::-1]
        messages = [replace(only_given(message), thread=step.label) for message, step in later]
        self._link(messages, _Replayer(step for _, step in later))

    @property
    def roster(self) -> Roster:
        return self._channel.history.roster

    def link(self, entry: Entry, resolver: Resolver, *, answered: bool) -> None:
        """Fill in an identified message and its step. It is `answered` if replies came first."""
        message, habits = entry.message, self._channel.history.habits
        time, label, position = message.time, message.thread, habits.n_messages
        late_at = channel_time_if_late(message, self._times)
        if late_at or answered:
            resolver = LateResolver(resolver, self._store, message, answered)
        message.time = late_at or time
        (slot,) = self._link([message], resolver)
        message.time, position = time, position if habits.n_messages > position else -1
        read_at = late_at.isoformat() if late_at else None
        entry.step = Step(position, label, slot.result or (), read_at)
        self._times.append(None if late_at else time)

    def forget_erased(self, edited: Entry | None = None) -> None:
        """Leave nothing in the window or its snapshot of any text that the store no longer has.

        The channel's words are counted afresh, and rows whose message is gone are blanked.
        """
        roster, standing, table = self.roster, self._standing(), self._channel.table
        roster.word_counts, roster.heard = {}, 0
        for entry, position in standing:
            message = entry.message
            if edited and entry.serial == edited.serial:
                message.speaker = roster.display_name(message.speaker_id or "")
                self._describe(table.position == position, message, roster)
            else:
                roster.hear(message.text, roster.people.get(message.speaker_id or "", NOBODY))
        gone = np.isin(table.position, [position for _, position in standing], invert=True)
        self._describe(gone, Message("", ""), Roster())
        self._untraced = False
        self.save()

    def embed(self, message: Message) -> None:
        """Give an edited message the vector of its new text, where `link` would have."""
        if has_meaning(name := self._model.config.vectors):
            person = self.roster.people.get(message.speaker_id or "", NOBODY)
            body = self.roster.find(message.text, person).body
            message.embedding = Embedding(name, self._model.encode([body], [body]).vectors[0])

    def rename(self, pseudonym: Callable[[str, str], str]) -> None:
        """Call everybody by the pseudonym of their id and name."""
        for who, name in list(self.roster.speakers.values()):
            if (new := pseudonym(who, name)) != who:
                self.roster.meet(Message(name, "", speaker_id=who, meta={"new_nick": new}))
        self._channel.linked = [renamed(each, pseudonym) for each in self._channel.linked]
        self.save()

    def save(self) -> None:
        """Store a snapshot. Every message that the window has seen must be in the store."""
        config, serial = self._model.config, self._store.next_serial() - 1
        model = {"model": config.checksums, "message_cues": config.features.message_cues}
        snapshot = json.dumps(model | {"channel": pack(self._channel)})
        self._store.put_snapshot(self._scope, serial, self._untraced, snapshot)
        self.n_unsaved = 0

    def _link(self, messages: list[Message], resolver: Resolver) -> list[Slot]:
        self._meet_speakers()
        self.n_unsaved += len(messages)
        (idle := IdleChannels()).put(self._scope, self._channel)
        return list(Stream(self._model, resolver, idle, self._options).link(map(Slot, messages)))

    def _meet_speakers(self) -> None:
        """Keep the registered speakers known, however many others speak."""
        roster = self.roster
        for who, names in self._speakers.items():
            is_known = all(lowered(name).strip() in roster.names for name in names)
            if not (is_known and who in roster.people):
                roster.introduce(who, names)

    def _standing(self, before: int = 2**62) -> list[tuple[Entry, int]]:
        """Return the latest spoken messages that are not deleted, with their rows' positions."""
        spoken = (
            (entry, entry.step.position)
            for entry in self._store.seen(self._scope, before=before)
            if entry.step and entry.message.kind != "system" and entry.change != Change.DELETED
        )
        return list(islice(spoken, max(_N_RECOUNTED, len(self._channel.table))))[::-1]

    def _describe(self, rows: Array, message: Message, roster: Roster) -> None:
        """Give these rows all that comes from the message's text."""
        table, features = self._channel.table, self._model.config.features
        described = ChannelHistory(roster).describe([message], features)
        if rows.any():
            new = described.rows.with_text(self._model.encode(described.texts, described.bodies))
            for column in ("addressed", "named", "words", "rarity", "vectors", "tokens"):
                getattr(table, column)[rows] = getattr(new, column)
            n_kept = len(features.history_cues)
            table.cues[rows, n_kept:] = new.cues[:, n_kept:]

    def _restore(self, stored: bytes, serial: int) -> None:
        """Open a snapshot. If another model made it, this one encodes its texts again."""
        try:
            snapshot = json.loads(stored)
            channel = self._channel = unpack(snapshot["channel"])
        except DAMAGE as error:
            raise InputError(f"the live state of {self._scope!r} is damaged") from error
        if snapshot["model"] == self._model.config.checksums:
            return
        cues = snapshot.get("message_cues", FeatureConfig().message_cues)
        channel.change_model(self._model.config, cues)
        if len(table := channel.table):
            known = {position: e.message.text for e, position in self._standing(serial + 1)}
            texts = [known.get(position, "") for position in table.position.tolist()]
            bodies = [each.body for each in map(self.roster.find, texts, table.person.tolist())]
            channel.table = table.with_text(self._model.encode(texts, bodies))
        self.n_unsaved = SNAPSHOT_EVERY


class _Replayer(Resolver):
    """Gives the results that were given before, whatever the model now makes of each message."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = iter(steps)

    def resolve(self, message: Message, person: int, *rest: object) -> LinkedMessage:
        return LinkedMessage(*next(self._steps).result)._replace(person=person)


def renamed(fields: Sequence[Any], pseudonym: Callable[[str, str], str]) -> LinkedMessage:
    """Return a `LinkedMessage` with pseudonyms. Whoever keeps their id also keeps their name."""

    def hidden(who: str, name: str) -> tuple[str, str]:
        return (who, name) if (new := pseudonym(who, name)) == who else (new, new)

    linked = LinkedMessage(*fields)
    who, name = hidden(linked.speaker_id, linked.speaker)
    addressees = [(*hidden(*each[:2]), each[2]) for each in linked.addressees]
    return linked._replace(speaker_id=who, speaker=name, addressees=addressees)
