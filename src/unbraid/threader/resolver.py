"""From a message's candidates to its parent, thread, confidence and addressee."""

from collections.abc import Sequence
from math import inf, log, log2
from operator import itemgetter
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.identity import key
from unbraid.chat.mentions import Speaker
from unbraid.chat.store import Store
from unbraid.models.config import Decoding
from unbraid.threader.options import LinkOptions

_FAINT = 1e-3
_CHANCE = itemgetter(2)


class LinkedMessage(NamedTuple):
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
Option = tuple[LinkedMessage | None, float]


class Resolver:
    """Fills in messages, in their channel's order. It keeps what is given.

    Args:
        store: Where it remembers every message, for given replies that point far back.
    """

    def __init__(self, decoding: Decoding, store: Store, limits: LinkOptions) -> None:
        self._decoding, self._store, self._limits = decoding, store, limits

    def resolve(
        self,
        message: Message,
        person: int,
        options: Sequence[Option],
        named: Speaker | None,
        addressees: list[tuple[str, str, float]] | None = None,
    ) -> LinkedMessage:
        """Set the message's output fields in place.

        Args:
            options: What the model makes of it. A system line has none.
            named: The speaker that its text addresses outright.
            addressees: Those to keep, where they were worked out before.
        """
        label = _label(message)
        known = self._store.get(label) if label else None
        parent, message.thread_confidence = None, 1.0
        if message.reply_source == "given":
            parent = self.recall(message.channel, message.reply_to)
            options = [(parent, 1.0)]
        elif self._limits.infer:
            if known and all(parent is None for parent, _ in options):
                # Its thread has been quiet for too long for the model to see: take the latest.
                parent = self.recall(message.channel, known[1])
                options = [(parent, 1.0 if known[0] == known[1] else 0.5)]
            parent, of_link, of_thread = self._choose(options or [(None, 1.0)])
            if of_thread < self._limits.min_confidence and not label:
                parent, options = None, [option for option in options if option[0] is None]
                of_link = of_thread = sum(probability for _, probability in options) + 0.0
            message.reply_to = parent.id if parent else None
            message.reply_source, message.confidence = "inferred", round(of_link * 1e4) / 1e4
            message.thread_confidence = 1.0 if label else min(round(of_thread * 1e4) / 1e4, 1.0)
        elif not label:
            message.thread_confidence = None

        if label:
            message.thread = known[0] if known else self._open_thread(message, parent)
        else:
            message.thread = parent.thread if parent else message.id
            certain = message.reply_source == "given" and (parent is None or parent.given)
            message.thread_source = "given" if certain else "inferred"

        if addressees is None:
            addressees = [(*named, 1.0)] if named else _addressees(message, person, options)
        if label:
            self._store[label] = [message.thread, message.id]
            self._store[f"taken {key(message.channel, message.thread)}"] = True
        if addressees:
            _address(message, addressees, named is not None or message.reply_to is not None)
        given, speaker_id = message.thread_source == "given", message.speaker_id or ""
        fields = message.id, message.thread, given, person, speaker_id, message.speaker, addressees
        self._store[f"message {key(message.channel, message.id)}"] = fields
        return LinkedMessage(*fields)

    def recall(self, channel: str | None, name: str | None) -> LinkedMessage | None:
        """Return the resolved message that has this id."""
        if name is None:
            return None
        fields = self._store.get(f"message {key(channel, name)}")
        return LinkedMessage(*fields) if fields else LinkedMessage(name, name, False, 0, "", "", [])

    def _open_thread(self, message: Message, parent: LinkedMessage | None) -> str | None:
        """Name a newly given thread. It goes on from its given parent's, unless that is taken."""
        if parent and not self._store.get(f"taken {key(message.channel, parent.thread)}"):
            return parent.thread
        return message.id

    def _choose(self, options: Sequence[Option]) -> tuple[LinkedMessage | None, float, float]:
        """Return the best parent, its probability, and that of its thread.

        A link is weighed by its whole thread too, since a thread's probability is split over it.
        """
        threads: dict[str | None, float] = {}
        for parent, probability in options:
            thread = parent and parent.thread
            threads[thread] = threads.get(thread, 0.0) + probability
        # In bits, since `log2` takes a third of the time of `log`.
        weight, start_bias = self._decoding.thread_weight, self._decoding.start_bias / log(2)
        best, highest = options[0], -inf
        for parent, probability in options:
            merit = log2(probability) + weight * log2(threads[parent and parent.thread])
            if (merit := merit if parent else merit + start_bias) > highest:
                best, highest = (parent, probability), merit
        return *best, threads[best[0] and best[0].thread]


def _label(message: Message) -> str | None:
    """Return the key of the message's given thread, before the message is filled in."""
    return None if message.thread is None else f"thread {key(message.channel, message.thread)}"


def _addressees(
    message: Message, person: int, options: Sequence[Option]
) -> list[tuple[str, str, float]]:
    """A reply is for its parent's speaker. Following on from oneself keeps the addressee."""
    chances: dict[str, float] = {}
    names = {}
    for parent, probability in options:
        if parent is None or not parent.person:
            continue
        if parent.person != person:
            identity = parent.speaker_id
            chances[identity] = chances.get(identity, 0.0) + probability
            names[identity] = parent.speaker
            continue
        for identity, name, share in parent.addressees:
            chances[identity] = chances.get(identity, 0.0) + probability * share
            names[identity] = name
    chances.pop("", None)
    chances.pop(message.speaker_id or "", None)
    likely = [(who, names[who], chance) for who, chance in chances.items() if chance >= _FAINT]
    return sorted(likely, key=_CHANCE, reverse=True)


def _address(message: Message, addressees: list[tuple[str, str, float]], answers: bool) -> None:
    message.addressees = {identity: int(chance * 1e4) / 1e4 for identity, _, chance in addressees}
    nobody = 1 - sum(map(_CHANCE, addressees))
    if answers and addressees and addressees[0][2] >= nobody:
        message.addressee_id, message.addressee, _ = addressees[0]
