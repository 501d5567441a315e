"""Give every message a unique id, and make its given links point at earlier messages."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse

from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache, Store

DEFAULT_CHANNEL = "chat"
_WARNINGS_SHOWN = 3

logger = logging.getLogger("unbraid")


def key(channel: str | None, name: str | None) -> str:
    """Return a string that no other pair of channel and name has."""
    return f"{len(channel or '')}:{channel}{name}"


def scope(message: Message) -> str:
    """Name the run of messages within which links are inferred: a channel, or one topic of it."""
    topic = message.meta.get("topic")
    return (message.channel or "") if topic is None else f"{message.channel}\0{topic}"


def without_links(message: Message) -> Message:
    """Return a copy with no parent, thread or addressee, given or inferred."""
    return Message(
        message.speaker,
        message.text,
        channel=message.channel,
        id=message.id,
        speaker_id=message.speaker_id,
        time=message.time,
        kind=message.kind,
        meta=message.meta,
        as_read=message.as_read,
    )


def is_corrected(message: Message) -> bool:
    """Tell whether a reader chose the message's parent, or made it start a thread."""
    return bool(message.meta.get("corrected")) and message.reply_source == "given"


def without_replies(message: Message) -> Message:
    """Return a copy for `--ignore-replies`. The only link that it keeps is a reader's own."""
    copy = without_links(message)
    if is_corrected(message):
        copy.reply_to, copy.reply_source, copy.confidence = message.reply_to, "given", 1.0
    return copy


def given_thread(message: Message) -> str | None:
    """Return the platform's thread, even where an inferred link has joined it to an earlier one."""
    if message.thread_source != "inferred":
        return message.thread
    label = message.meta.get("given_thread")
    return None if label is None else str(label)


def only_given(message: Message) -> Message:
    """Return a copy with no inferred values, so that a guess never becomes a label."""
    copy = without_links(message)
    if message.reply_source == "given" or (message.reply_to and not message.reply_source):
        copy.reply_to, copy.reply_source, copy.confidence = message.reply_to, "given", 1.0
    elif message.meta.get("linked_by") == "llm":
        copy.meta = {name: value for name, value in message.meta.items() if name != "linked_by"}
    if (thread := given_thread(message)) is not None:
        copy.thread, copy.thread_source = thread, "given"
        copy.thread_label = message.thread_label or thread
        if message.thread_source == "inferred":
            copy.meta = {name: value for name, value in copy.meta.items() if name != "given_thread"}
    return copy


class Identifier:
    """Makes a copy of each message that holds only what is given, in a consistent form.

    - A missing id becomes the message's 0-based position in its channel.
    - A repeated id gets the suffix `~2`, `~3`, ... Replies go to the first holder.
    - A reply to itself or to a missing or later message, which every cycle has, becomes
      unknown. The id that it named is kept as `meta["unresolved_reply_to"]`.
    - A thread label becomes the id of the thread's first message: the one that it names, if that
      is in no other thread, or else the first that carries it. That one then keeps the label as
      `meta["thread_label"]`, unless its topic says the same.

    Args:
        store: Where it remembers ids.
        whole: Whether it sees, and remembers, the whole chat. If not, an unseen parent is kept.
        skips: Tells which messages will be left out. Each still takes its position, and a reply
            to one becomes unknown with no warning.
    """

    def __init__(
        self, store: Store, *, whole: bool = True, skips: Callable[[Message], bool] | None = None
    ) -> None:
        self._store, self._whole, self._skips = store, whole, skips
        self.faults: Counter[str] = Counter()

    def __call__(self, original: Message) -> Message:
        message, store = only_given(original), self._store
        channel = message.channel = message.channel or DEFAULT_CHANNEL
        position = store.get(f"length {channel}") or 0
        store[f"length {channel}"] = position + 1
        message.id = message.id or str(position)
        if self._skips and self._skips(message):
            store[f"skipped {key(channel, message.id)}"] = True
            return without_links(message)
        self._check_parent(message)
        self._make_unique(message)
        if message.thread is not None:
            self._name_thread(message, message.thread, has_ids=bool(original.id))
        elif not self._whole and original.id and store.get(f"label {key(channel, message.id)}"):
            # A root that arrives after its replies.
            self._name_thread(message, message.id, has_ids=True)
        return message

    def _name_thread(self, message: Message, label: str, *, has_ids: bool) -> None:
        """A label that happens to equal a position names no message."""
        store, named = self._store, key(message.channel, label)
        first = store.get(f"label {named}")
        if not first and has_ids and store.get(named) and not store.get(f"labelled {named}"):
            first = label
        if not first and label != message.id and message.meta.get("topic") is None:
            message.meta = {**message.meta, "thread_label": label}
        message.thread = store[f"label {named}"] = first or message.id
        message.thread_source = "given"
        store[f"labelled {key(message.channel, message.id)}"] = True

    def _check_parent(self, message: Message) -> None:
        parent = message.reply_to
        if parent is None or self._store.get(key(message.channel, parent)):
            return
        if not (self._skips and self._store.get(f"skipped {key(message.channel, parent)}")):
            if not self._whole and parent != message.id:
                return
            detail = f"replies to {parent!r}, which is missing or not earlier; treated as unknown"
            self._warn("replies to a missing or later message", message, detail)
        message.meta = {**message.meta, "unresolved_reply_to": parent}
        message.reply_to = message.reply_source = message.confidence = None

    def _make_unique(self, message: Message) -> None:
        store, wanted = self._store, key(message.channel, message.id)
        if count := store.get(wanted):
            count += 1
            while store.get(f"{wanted}~{count}"):
                count += 1
            store[wanted] = count
            renamed = f"{message.id}~{count}"
            self._warn("repeated ids", message, f"the id is repeated; renamed {renamed!r}")
            message.id = renamed
        store[key(message.channel, message.id)] = 1

    def _warn(self, fault: str, message: Message, detail: str) -> None:
        self.faults[fault] += 1
        if self.faults[fault] <= _WARNINGS_SHOWN:
            logger.warning("channel %r, message %r: %s", message.channel, message.id, detail)


class Identified(Iterator[Message]):
    """Messages that come straight from `identify`, and that nobody else holds.

    Attributes:
        whole: Whether none has been taken yet. If so, `identify` need not go over them again.
    """

    def __init__(self, messages: Iterator[Message]) -> None:
        self._messages, self.whole = messages, True

    def __next__(self) -> Message:
        self.whole = False
        return next(self._messages)


def identify(
    messages: Iterable[Message],
    *,
    ignore_replies: bool = False,
    skips: Callable[[Message], bool] | None = None,
) -> Iterator[Message]:
    """Pass a whole chat through an `Identifier`, and count its warnings at the end."""
    done = isinstance(messages, Identified) and messages.whole and not skips
    if ignore_replies:
        messages = map(without_replies, messages)
    if done:
        yield from messages
        return
    identifier = Identifier(DiskCache(capacity=40_000), skips=skips)
    identified = map(identifier, messages)
    yield from filterfalse(skips, identified) if skips else identified
    for fault, count in identifier.faults.items():
        if count > _WARNINGS_SHOWN:
            logger.warning("%s %s in all", f"{count:,}", fault)
