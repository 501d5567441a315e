"""Any readable export as labelled data: its known replies and threads are the labels."""

from collections import defaultdict
from pathlib import Path

from unbraid.chat import Message
from unbraid.chat.identity import without_links
from unbraid.datasets.labelled import LabelledChannel
from unbraid.errors import InputError
from unbraid.readers import read

_TENTHS = {"train": (0, 6), "dev": (6, 8), "test": (8, 10), "all": (0, 10)}
_ENOUGH_CHANNELS = 20


def load_chat(path: Path, split: str) -> list[LabelledChannel]:
    """Split 60/20/20 in order: by channel where there are 20 or more, else within each one.

    Within a channel, the messages before the split are kept as context.
    """
    by_channel: dict[str | None, list[Message]] = defaultdict(list)
    for message in read(path):
        by_channel[message.channel].append(message)
    channels = [_label(messages) for messages in by_channel.values()]
    if not any(channel.labelled for channel in channels):
        raise InputError(f"{path} has no known replies or threads to use as labels")

    def bounds(size: int) -> range:
        start, stop = _TENTHS[split]
        return range(size * start // 10, size * stop // 10)

    if len(channels) >= _ENOUGH_CHANNELS:
        channels = [channels[index] for index in bounds(len(channels))]
    else:
        spans = [bounds(len(channel.messages)) for channel in channels]
        channels = [
            c.scoring(span, stop=span.stop) for c, span in zip(channels, spans, strict=True)
        ]
    return [channel for channel in channels if channel.labelled]


def _label(messages: list[Message]) -> LabelledChannel:
    positions = {message.id: position for position, message in enumerate(messages)}
    parents: dict[int, list[int]] = {}
    threads: dict[int, int] = {}
    for position, message in enumerate(messages):
        if message.reply_source == "given":
            parent = positions.get(message.reply_to, position)
            parents[position] = [parent]
            if parent == position or parent in threads:
                threads[position] = threads.get(parent, position)
        if message.thread in positions:
            first = positions[message.thread]
            threads[position] = threads.get(first, first)
    return LabelledChannel([without_links(message) for message in messages], parents, threads)
