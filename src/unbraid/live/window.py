"""The model's view of one live channel, and how it is kept in the store.

Storing a whole window after each message would cost more than linking it. So the store has a
snapshot from a while ago, and each later message has its `Step`, from which the window is rebuilt.
"""

import json
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from unbraid.chat import Message
from unbraid.chat.identity import only_given
from unbraid.errors import InputError
from unbraid.features.config import FeatureConfig
from unbraid.features.history import ChannelHistory
from unbraid.live.is_for_cues import N_RECENT
from unbraid.live.naming import Names
from unbraid.live.store import DAMAGE, LiveStore
from unbraid.models.runner import Model
from unbraid.threader.channel import Channel
from unbraid.threader.options import LinkOptions
from unbraid.threader.resolver import LinkedMessage, Resolver
from unbraid.threader.state import pack, unpack
from unbraid.threader.stream import Slot, Stream
from unbraid.threader.workers import inline

_SNAPSHOT_EVERY = 128


class Step(NamedTuple):
    """What a message did to its window, beyond what its record says.

    Attributes:
        position: That of its row in the channel.
        text: What the model read, where that is not the message's text.
        label: Its given thread.
        result: The fields of its `LinkedMessage`.
    """

    position: int
    text: str | None
    label: str | None
    result: tuple[Any, ...]


class LiveWindow:
    """Loads one scope's window from the store, or starts it there.

    Attributes:
        recent: Its latest messages, oldest first.
    """

    def __init__(
        self, scope: str, store: LiveStore, model: Model, options: LinkOptions, speakers: Names
    ) -> None:
        self._scope, self._store, self._model = scope, store, model
        self._options, self._speakers = options, speakers
        store.run("INSERT OR IGNORE INTO windows VALUES (?, 0, NULL)", scope)
        query = "SELECT serial, snapshot FROM windows WHERE scope = ?"
        serial, snapshot = store.run(query, scope).fetchone()
        self.channel = self._restored(snapshot) if snapshot else Channel()
        self._meet_speakers()
        query = (
            "SELECT record, step FROM messages WHERE scope = ? AND serial > ? AND step NOTNULL"
            " ORDER BY serial"
        )
        later = [(from_stored(r), Step(*json.loads(s))) for r, s in store.run(query, scope, serial)]
        self._replay(later)
        self._n_unsaved = len(later)
        self.reload_recent()

    def take(self, name: str) -> Channel:
        """With `put`, this makes it the `Channels` of a stream that has one channel."""
        return self.channel

    def put(self, name: str, channel: Channel) -> None:
        self.channel = channel

    def link(self, message: Message, resolver: Resolver) -> Step:
        """Fill an identified message in."""
        text, label, history = message.text, message.thread, self.channel.history
        position = history.habits.n_messages
        read = message.text = history.roster.spell_out_tags(text)[0]
        (slot,) = self._stream(resolver).link([Slot(message)])
        message.text = text
        self._n_unsaved += 1
        return Step(position, None if read == text else read, label, slot.result or ())

    def reload_recent(self) -> None:
        self.recent = deque(self.before(self._store.next_serial()), N_RECENT)

    def before(self, serial: int) -> list[Message]:
        """Return what `recent` held when this message came."""
        query = (
            "SELECT record FROM messages WHERE scope = ? AND serial < ? AND step NOTNULL"
            " ORDER BY serial DESC LIMIT ?"
        )
        rows = self._store.run(query, self._scope, serial, N_RECENT).fetchall()
        return [from_stored(record) for (record,) in reversed(rows)]

    def rewrite(self, old: Message, step: Step, text: str) -> Step:
        """Take a message's words and vector out of the window, and put those of `text` in."""
        table, roster = self.channel.table, self.channel.history.roster
        read = roster.spell_out_tags(text)[0]
        if old.kind != "system":
            roster.forget(step.text or old.text, roster.meet(old))
            features = self._model.config.features
            new = ChannelHistory(roster).describe([replace(old, text=read)], features)
            if (row := table.position == step.position).any():
                rows = new.rows.with_text(self._model.encode(new.texts, new.bodies))
                for column in ("addressed", "named", "words", "rarity", "vectors", "tokens"):
                    getattr(table, column)[row] = getattr(rows, column)
                n_kept = len(features.history_cues)
                table.cues[row, n_kept:] = rows.cues[:, n_kept:]
        return step._replace(text=None if read == text else read)

    def save(self, *, if_due: bool = False) -> None:
        """Store a snapshot. Every message that the window has seen must be in the store."""
        if if_due and self._n_unsaved < _SNAPSHOT_EVERY:
            return
        config, cues = self._model.config, self._model.config.features.message_cues
        snapshot = {"model": config.checksums, "message_cues": cues, "channel": pack(self.channel)}
        row = self._store.next_serial() - 1, json.dumps(snapshot), self._scope
        self._store.run("UPDATE windows SET serial = ?, snapshot = ? WHERE scope = ?", *row)
        self._n_unsaved = 0
        self._meet_speakers()

    def _restored(self, stored: bytes) -> Channel:
        try:
            snapshot = json.loads(stored)
            channel = unpack(snapshot["channel"])
        except DAMAGE as error:
            raise InputError(f"the live state of {self._scope!r} is damaged") from error
        if snapshot["model"] != self._model.config.checksums:
            cues = snapshot.get("message_cues", FeatureConfig().message_cues)
            channel.change_model(self._model, cues)
        return channel

    def _meet_speakers(self) -> None:
        """Meeting them after each snapshot keeps them known, however many others speak."""
        roster = self.channel.history.roster
        for identity, (display_name, *others) in self._speakers.items():
            # Only the display name has a first name: "the" must not stand for "the bot".
            aliases = dict(roster.aliases)
            for name in others:
                roster.meet(Message(name, "", speaker_id=identity))
            roster.aliases = aliases
            roster.meet(Message(display_name, "", speaker_id=identity))

    def _replay(self, later: list[tuple[Message, Step]]) -> None:
        slots = [
            Slot(replace(only_given(message), text=step.text or message.text, thread=step.label))
            for message, step in later
        ]
        deque(self._stream(_Replayer(step for _, step in later)).link(slots), 0)

    def _stream(self, resolver: Resolver) -> Stream:
        config, workers = self._model.config, inline(self._model)
        return Stream(config, workers, resolver, self, lookahead=0, options=self._options)


class _Replayer(Resolver):
    """Gives the results that were given before, whatever the model now makes of each message."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = iter(steps)

    def resolve(self, message: Message, person: int, *rest: object) -> LinkedMessage:
        return LinkedMessage(*next(self._steps).result)._replace(person=person)


def to_stored(message: Message) -> str:
    record = message.to_record() | {"addressees": message.addressees}
    try:
        return json.dumps(record | {"meant_for": message.meant_for}, default=str, skipkeys=True)
    except (ValueError, RecursionError):
        raise InputError("a message's meta contains itself, or is nested too deeply") from None


def from_stored(record: bytes) -> Message:
    return Message(**json.loads(record))
