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
from unbraid.threader.given import GivenThread, GivenThreads, is_post
from unbraid.threader.options import LinkOptions

_FAINT = 1e-3
# A confidence of 1 is kept for what the platform recorded.
_NEARLY_SURE = 0.9999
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
        self._threads = GivenThreads(store)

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
        label, thread = self._given_thread(message)
        parent, of_thread = None, 1.0 if label else None
        if message.reply_source == "given":
            parent, of_thread = self.recall(message.channel, message.reply_to), 1.0
            options = [(parent, 1.0)]
        elif self._limits.infer:
            options = self._within(thread, message, options) if thread else options
            parent, of_link, of_thread = self._choose(options or [(None, 1.0)])
            if of_thread < self._limits.min_confidence and not thread:
                parent, options = None, [option for option in options if option[0] is None]
                of_link = of_thread = sum(probability for _, probability in options) + 0.0
            message.reply_to, message.reply_source = parent and parent.id, "inferred"
            message.confidence, of_thread = rounded(of_link), rounded(of_thread)

        message.thread_confidence = of_thread
        if label:
            self._add_to(thread or self._open_thread(message, parent), label, message)
        else:
            message.thread = parent.thread if parent else message.id
            certain = message.reply_source == "given" and (parent is None or parent.given)
            message.thread_source = "given" if certain else "inferred"

        if addressees is None:
            addressees = [(*named, 1.0)] if named else _addressees(message, person, options)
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

    def _given_thread(self, message: Message) -> tuple[str | None, GivenThread | None]:
        """Return the label that binds the message, and that thread unless the message opens it."""
        if (label := message.thread) is None:
            return None, None
        thread, limits = self._threads.get(message.channel, label), self._limits
        if thread is None and label != message.id:
            return label, self._thread_under(label, message.channel)
        may_split = limits.infer and not limits.single_thread and is_post(message)
        if thread and thread.is_room and may_split:
            self._threads.add(message, label, thread)  # Live state drops what is not written to.
            return None, None
        return label, thread

    def _thread_under(self, root_id: str, channel: str | None) -> GivenThread:
        """Open the thread of a root that came with none, as every root does in live use."""
        root = self.recall(channel, root_id)
        if root is None or root.thread == root_id or self._threads.is_taken(channel, root.thread):
            return GivenThread(root_id, root_id, 1)
        return GivenThread(root.thread, root_id, 1, joined=self._limits.infer and not root.given)

    def _open_thread(self, message: Message, parent: LinkedMessage | None) -> GivenThread:
        """A newly given thread goes on from its first message's parent's, unless that is taken."""
        if parent is None or self._threads.is_taken(message.channel, parent.thread):
            return GivenThread(message.id, None, 0)
        is_guess = self._limits.infer and not parent.given and parent.thread != parent.id
        joined = is_guess or message.reply_source == "inferred"
        return GivenThread(parent.thread, None, 0, joined)

    def _add_to(self, thread: GivenThread, label: str, message: Message) -> None:
        self._threads.add(message, label, thread)
        message.thread = thread.name
        if thread.joined:
            message.thread_source, message.meta = "inferred", message.meta | {"given_thread": label}
        else:
            message.thread_confidence = 1.0

    def _within(
        self, thread: GivenThread, message: Message, options: Sequence[Option]
    ) -> list[Option]:
        """Keep the parents that are in the message's given thread, and share all the chance."""
        inside = [
            (parent, probability)
            for parent, probability in options
            if parent and (parent.thread == thread.name or parent.id == message.thread)
        ]
        total = sum(probability for _, probability in inside)
        if inside:
            return [(parent, probability / total) for parent, probability in inside]
        # The thread has been quiet for too long for the model to see it: take its latest.
        return [(self.recall(message.channel, thread.latest), 1.0 if thread.size == 1 else 0.5)]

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


def rounded(probability: float) -> float:
    """Return an inferred probability as it is written."""
    return min(round(probability * 1e4) / 1e4, _NEARLY_SURE)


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
