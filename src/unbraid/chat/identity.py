"""Give every message a unique id, and make its given links point at earlier messages."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from unbraid.chat.ledger import Ledger
from unbraid.chat.message import Message

DEFAULT_CHANNEL = "chat"
_WARNINGS_SHOWN = 3

logger = logging.getLogger("unbraid")


def key(channel: str | None, name: str | None) -> str:
    """Return a string that no other pair of channel and name has."""
    return f"{len(channel or '')}:{channel}{name}"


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
    )


def only_given(message: Message) -> Message:
    """Return a copy with no inferred values, so that a guess never becomes a label."""
    copy = without_links(message)
    if message.reply_source == "given":
        copy.reply_to, copy.reply_source, copy.confidence = message.reply_to, "given", 1.0
    if message.thread_source == "given" and message.thread is not None:
        copy.thread, copy.thread_source = message.thread, "given"
    return copy


def identify(messages: Iterable[Message]) -> Iterator[Message]:
    """Yield a copy of each message that holds only what is given, in a consistent form.

    - A missing id becomes the message's 0-based position in its channel.
    - A repeated id gets the suffix `~2`, `~3`, ... Replies go to the first holder.
    - A reply to itself or to a missing or later message, which every cycle has, becomes
      unknown. The id that it named is kept as `meta["unresolved_reply_to"]`.
    - A thread label becomes the id of the first message that carries it.
    """
    lengths, uses, labels = Ledger(), Ledger(), Ledger()
    faults: Counter[str] = Counter()

    def warn(fault: str, message: Message, detail: str) -> None:
        faults[fault] += 1
        if faults[fault] <= _WARNINGS_SHOWN:
            logger.warning("channel %r, message %r: %s", message.channel, message.id, detail)

    for original in messages:
        message = only_given(original)
        channel = message.channel = message.channel or DEFAULT_CHANNEL
        position = lengths.get(channel) or 0
        lengths[channel] = position + 1
        wanted = message.id = message.id or str(position)

        if (parent := message.reply_to) is not None and not uses.get(key(channel, parent)):
            detail = f"replies to {parent!r}, which is missing or not earlier; treated as unknown"
            warn("replies to a missing or later message", message, detail)
            meta = {**message.meta, "unresolved_reply_to": parent}
            message = replace(message, reply_to=None, reply_source=None, confidence=None, meta=meta)

        if count := uses.get(key(channel, wanted)):
            count += 1
            while uses.get(key(channel, f"{wanted}~{count}")):
                count += 1
            uses[key(channel, wanted)] = count
            warn("repeated ids", message, f"the id is repeated; renamed '{wanted}~{count}'")
            message.id = f"{wanted}~{count}"
        uses[key(channel, message.id)] = 1

        if message.thread is not None:
            label = key(channel, message.thread)
            if (first := labels.get(label)) is None:
                first = labels[label] = message.id
            message.thread = first
        yield message

    for fault, count in faults.items():
        if count > _WARNINGS_SHOWN:
            logger.warning("%s %s in all", f"{count:,}", fault)
