"""Any readable export as labelled data: its known replies and threads are the labels."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from unbraid.chat import Message
from unbraid.chat.identity import scope, without_links
from unbraid.datasets.labelled import LabelledChannel
from unbraid.readers import read

_TENTHS = {"train": (0, 6), "dev": (6, 8), "test": (8, 10), "all": (0, 10)}
_ENOUGH_CHANNELS = 20


def load_chat(path: Path, split: str) -> list[LabelledChannel]:
    """Read a folder's `train`, `dev` or `test` file. Split anything else 60/20/20, in order."""
    files = {name: sorted(path.glob(f"{name}.*")) for name in ("train", "dev", "test")}
    if any(files.values()):
        names = files if split == "all" else [split]
        return [c for name in names for file in files[name] for c in label_channels(read(file))]
    return portion(label_channels(read(path)), *_TENTHS[split])


def portion(channels: list[LabelledChannel], start: int, stop: int) -> list[LabelledChannel]:
    """Return some tenths of a chat: by channel where there are 20 or more, else within each one.

    Within a channel, the messages before the portion are kept as context.
    """

    def bounds(size: int) -> range:
        return range(size * start // 10, size * stop // 10)

    if len(channels) >= _ENOUGH_CHANNELS:
        return [channels[index] for index in bounds(len(channels))]
    spans = [bounds(len(channel.messages)) for channel in channels]
    return [
        c.scoring(span, stop=span.stop) for c, span in zip(channels, spans, strict=True) if span
    ]


def label_channels(messages: Iterable[Message]) -> list[LabelledChannel]:
    """Group identified messages by channel and topic, and set their given links apart as labels."""
    by_channel: dict[str, list[Message]] = defaultdict(list)
    for message in messages:
        by_channel[scope(message)].append(message)
    return [_label(channel) for channel in by_channel.values()]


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
    bare = [without_links(message) for message in messages]
    metas = list(enumerate(message.meta for message in messages))
    return LabelledChannel(
        bare,
        parents,
        threads,
        asked=range(len(bare)),
        answered={n: bool(meta["got_reply"]) for n, meta in metas if "got_reply" in meta},
        platform_replies=frozenset(n for n, meta in metas if meta.get("labelled_by") == "platform"),
        pressed=frozenset(
            n
            for n, known in parents.items()
            if known != [n] and messages[n].meta.get("labelled_by", "platform") == "platform"
        ),
        platform_threads={
            n: meta["platform_thread"] for n, meta in metas if "platform_thread" in meta
        },
    )
