"""The one corpus builder: channels laid end to end, with a row for each spoken message.

A row depends only on its own message and earlier ones, and holds no label.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unbraid.chat.identity import without_links
from unbraid.datasets import LabelledChannel
from unbraid.features.config import FeatureConfig
from unbraid.features.history import ChannelHistory
from unbraid.features.rows import MessageRows
from unbraid.features.table import Array


class CorpusStretch(NamedTuple):
    """The part of a channel that a corpus holds. `rows` maps a message's position to its row."""

    channel: LabelledChannel
    rows: dict[int, int]


@dataclass
class Corpus:
    """Described messages. Their text is not encoded yet: see `MessageRows.with_text`.

    Attributes:
        texts, bodies: Each row's text, with and without the speakers' names.
    """

    stretches: list[CorpusStretch]
    rows: MessageRows
    texts: list[str]
    bodies: list[str]

    def column(self, value: Callable[[LabelledChannel, int], Any]) -> Array:
        """Return a value for each row, given its channel and its message's position there."""
        return np.array([value(channel, n) for channel, rows in self.stretches for n in rows])

    def parent_lags(self) -> list[list[int]]:
        """Return the lags of each row's known parents, of those that have a row."""
        return [
            [row - rows[other] for other in channel.parents.get(position, ()) if other in rows]
            for channel, rows in self.stretches
            for position, row in rows.items()
        ]


def select(
    channels: Iterable[LabelledChannel],
    wanted: Callable[[LabelledChannel], Iterable[int]] | None = None,
    *,
    behind: int = 0,
    ahead: int = 0,
) -> Iterator[CorpusStretch]:
    """Yield each channel's spoken messages from the first wanted one to the last, as a stretch.

    Args:
        wanted: Returns positions in a channel. If unset, all messages are wanted.
        behind, ahead: How many more spoken messages to keep before and after, as context.
    """
    size = 0
    for channel in channels:
        spoken = [n for n, message in enumerate(channel.messages) if message.kind != "system"]
        positions = set(wanted(channel) if wanted else spoken)
        if found := [index for index, position in enumerate(spoken) if position in positions]:
            kept = spoken[max(found[0] - behind, 0) : found[-1] + 1 + ahead]
            yield CorpusStretch(channel, {position: row for row, position in enumerate(kept, size)})
            size += len(kept)


def build_corpus(
    stretches: Iterable[CorpusStretch], features: FeatureConfig, *, show_given: bool = False
) -> Corpus:
    """Describe the stretches as the threader would, reading each channel from its start.

    Args:
        show_given: Let the links that messages still carry narrow their candidates, as at run
            time. Otherwise they are hidden, since they would give labels away.
    """
    corpus, tables = Corpus([], MessageRows.empty(), [], []), []
    for stretch in stretches:
        messages, size = stretch.channel.messages[: max(stretch.rows) + 1], len(stretch.rows)
        shown = messages if show_given else map(without_links, messages)
        rows, texts, bodies, _ = ChannelHistory().describe(shown, features)
        tables.append(replace(rows[-size:], position=np.arange(size)))
        corpus.stretches.append(stretch)
        corpus.texts += texts[-size:]
        corpus.bodies += bodies[-size:]
    corpus.rows = MessageRows.join(tables)
    return corpus
