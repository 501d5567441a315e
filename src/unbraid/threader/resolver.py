"""From a message's candidates to its parent, thread, confidence and addressee."""

from collections import defaultdict
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.identity import key
from unbraid.chat.ledger import Store
from unbraid.chat.mentions import Face
from unbraid.threader.config import Decoding

_FAINT = 1e-3


class Precedent(NamedTuple):
    """A resolved message, as far as later ones need it.

    Attributes:
        given: Whether its thread is certain.
        person: Its speaker's number in the channel; 0 for a system line.
        addressees: The id, name and probability of each speaker that it may be for.
    """

    id: str | None
    thread: str | None
    given: bool
    person: int
    speaker_id: str
    speaker: str
    addressees: list[tuple[str, str, float]]


#: A possible parent, None for the thread start, with its probability.
Option = tuple[Precedent | None, float]


class Resolver:
    """Fills in messages, in their channel's order. It keeps what is given.

    Args:
        store: Where it remembers every message, for given replies that point far back.
    """

    def __init__(self, decoding: Decoding, store: Store) -> None:
        self._decoding, self._store = decoding, store

    def resolve(
        self, message: Message, person: int, options: Sequence[Option], named: Face | None
    ) -> Precedent:
        """Set the message's output fields in place.

        Args:
            options: What the model makes of it. A system line has none.
            named: The speaker that its text addresses outright.
        """
        label = None if message.thread is None else f"thread {key(message.channel, message.thread)}"
        known = self._store.get(label) if label else None
        if message.reply_source == "given":
            parent = self._recall(message.channel, message.reply_to)
            options = [(parent, 1.0)]
        else:
            if known and all(parent is None for parent, _ in options):
                # Its thread has been quiet for too long for the model to see: take the latest.
                parent = self._recall(message.channel, known[1])
                options = [(parent, 1.0 if known[0] == known[1] else 0.5)]
            parent, probability = self._choose(options or [(None, 1.0)])
            message.reply_to = parent.id if parent else None
            message.reply_source, message.confidence = "inferred", round(probability, 4)

        if label:
            message.thread = known[0] if known else self._open_thread(message, parent)
            self._store[label] = [message.thread, message.id]
            self._store[f"taken {key(message.channel, message.thread)}"] = True
        else:
            message.thread = parent.thread if parent else message.id
            certain = message.reply_source == "given" and (parent is None or parent.given)
            message.thread_source = "given" if certain else "inferred"

        addressees = [(*named, 1.0)] if named else _addressees(message, person, options)
        _address(message, addressees, named is not None or parent is not None)
        precedent = Precedent(
            message.id,
            message.thread,
            message.thread_source == "given",
            person,
            message.speaker_id or "",
            message.speaker,
            addressees,
        )
        self._store[f"message {key(message.channel, message.id)}"] = precedent
        return precedent

    def _recall(self, channel: str | None, name: str | None) -> Precedent | None:
        if name is None:
            return None
        fields = self._store.get(f"message {key(channel, name)}")
        return Precedent(*fields) if fields else Precedent(name, name, False, 0, "", "", [])

    def _open_thread(self, message: Message, parent: Precedent | None) -> str | None:
        """Name a newly given thread. It goes on from its given parent's, unless that is taken."""
        if parent and not self._store.get(f"taken {key(message.channel, parent.thread)}"):
            return parent.thread
        return message.id

    def _choose(self, options: Sequence[Option]) -> Option:
        """Weigh each link by its whole thread too: a thread's probability is split over it."""
        threads: dict[str | None, float] = defaultdict(float)
        for parent, probability in options:
            threads[parent and parent.thread] += probability

        def merit(option: Option) -> float:
            parent, probability = option
            whole = self._decoding.thread_weight * log(threads[parent and parent.thread])
            return log(probability) + whole + (0.0 if parent else self._decoding.start_bias)

        return max(options, key=merit)


def _addressees(
    message: Message, person: int, options: Sequence[Option]
) -> list[tuple[str, str, float]]:
    """A reply is for its parent's speaker. Following on from oneself keeps the addressee."""
    chances: dict[str, float] = defaultdict(float)
    names = {}
    for parent, probability in options:
        if parent is None or not parent.person:
            continue
        own = parent.person == person
        speakers = parent.addressees if own else [(parent.speaker_id, parent.speaker, 1.0)]
        for identity, name, share in speakers:
            chances[identity] += probability * share
            names[identity] = name
    likely = [(who, names[who], chance) for who, chance in chances.items() if chance >= _FAINT]
    return sorted((e for e in likely if e[0] not in ("", message.speaker_id)), key=lambda e: -e[2])


def _address(message: Message, addressees: list[tuple[str, str, float]], answers: bool) -> None:
    message.addressees = {identity: int(chance * 1e4) / 1e4 for identity, _, chance in addressees}
    nobody = 1 - sum(chance for _, _, chance in addressees)
    if answers and addressees and addressees[0][2] >= nobody:
        message.addressee_id, message.addressee, _ = addressees[0]
