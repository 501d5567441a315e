"""Work out each message's topic in a forum, which the export shows as replies to a root."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File
from unbraid.readers.unique import UniqueNames

_SAMPLE = 500


def in_topics(messages: Iterator[Message], file: File, reading: Reading) -> Iterator[Message]:
    """Set `meta.topic`. On the way in, only the notice that creates a topic has it."""
    for channel, chat in groupby(messages, lambda message: message.channel):
        start = list(islice(chat, _SAMPLE))
        if is_forum := channel not in plain_chats(reading) and _lacks_its_roots(start):
            assumed = "people keep replying to a few missing messages, which are taken for topics"
            reading.warn(file, assumed)
        yield from _placed(chain(start, chat), is_forum, start[0].id)  # noqa: B031 (it goes on)


def plain_chats(reading: Reading) -> set[str]:
    """Return the set of channels that the export says are no supergroups, and so no forums."""
    return reading.cached("telegram plain chats", set)


def _lacks_its_roots(messages: list[Message]) -> bool:
    """Tell a forum that was exported from a date after its topics were made.

    Many people may answer one message, but it takes a topic for the same people to keep doing so.
    """
    present = {message.id for message in messages}
    spoken = [message for message in messages if message.kind == "message"]
    missing = Counter(
        (message.reply_to, message.speaker_id)
        for message in spoken
        if message.reply_to not in present and _is_before(message.reply_to, messages[0].id)
    )
    repeated = sum(count for count in missing.values() if count > 1)
    return repeated > 2 and 4 * repeated >= len(spoken)


def _is_before(parent: str | None, first: str | None) -> bool:
    """Ids count up. One that is missing after the export's first was deleted, and is no root."""
    try:
        return int(parent or "") < int(first or "")
    except ValueError:
        return False


def _placed(messages: Iterable[Message], is_forum: bool, first: str | None) -> Iterator[Message]:
    # By id: (the topic or None, whether the message is its root).
    known, titles = DiskCache(), UniqueNames()
    for message in messages:
        topic, is_root = message.meta.get("topic"), "topic" in message.meta
        if is_root:
            topic, is_forum = titles.unique(str(topic), message.id), True
        elif parent := message.reply_to:
            is_lost_root = is_forum and _is_before(parent, first)
            topic, is_topic = known.get(parent) or (is_lost_root and parent, is_lost_root)
            if is_topic:
                message.reply_to = message.reply_source = None
        if topic:
            message.meta["topic"] = topic
        known[message.id or ""] = topic, is_root
        yield message
