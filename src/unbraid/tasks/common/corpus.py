"""A task's corpus: the described messages, with the reply graphs that a task can attend over."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unbraid.chat import Message
from unbraid.chat.mentions import NOBODY, Roster
from unbraid.datasets import LabelledChannel
from unbraid.errors import InputError
from unbraid.features.config import FeatureConfig
from unbraid.features.table import Array
from unbraid.tasks.common.config import LONGEST
from unbraid.training.corpus import Corpus, CorpusStretch, build_corpus, select

#: In a column of lags: the message has no label. 0 means that it has no parent.
UNKNOWN = -1


@dataclass
class TaskCorpus(Corpus):
    """An example is a run of these rows, so it holds nothing from after its last message.

    Attributes:
        messages: Each row's message as it was given.
        asked: Whether a task may make an example of each row.
        gold, mentions: The lag of its nearest known parent, and of its addressee's latest message.
        predicted: The lag of its predicted parent, once a model has needed that.
        named: The id of the speaker whom it addresses outright, if any.
        extras: The row of each text that is no message, such as a question. These come last.
        features, strips_names: How the rows were described.
    """

    messages: list[Message]
    asked: Array
    gold: Array
    mentions: Array
    named: list[str | None]
    extras: dict[str, int]
    features: FeatureConfig
    strips_names: bool
    predicted: Array | None = None

    @property
    def dialogues(self) -> list[CorpusStretch]:
        """The stretches, without those of the extras."""
        return self.stretches[: len(self.stretches) - len(self.extras)]

    def window(self, last: int, length: int) -> range:
        """Return the rows of at most `length` messages of one channel that end with `last`."""
        return range(last - min(int(self.rows.position[last]), length - 1), last + 1)

    def channel_and_id(self, row: int) -> dict[str, str | None]:
        return {"channel": self.messages[row].channel, "id": self.messages[row].id}


class _Names(NamedTuple):
    """What the names in one message say.

    Attributes:
        body: Its text without them.
        parent: The position of the latest message by someone named, or else its own.
        addressee: The id of the speaker whom it addresses outright.
    """

    body: str
    parent: int
    addressee: str | None


def make_corpus(
    channels: Sequence[LabelledChannel],
    features: FeatureConfig,
    *,
    strip_names: bool,
    extras: Iterable[str] = (),
) -> TaskCorpus:
    """Describe the messages that are asked about, and the window before them."""
    extras = list(dict.fromkeys(extras))
    alone = [LabelledChannel([Message("", text)], asked=[0]) for text in extras]
    stretches = list(
        select([*channels, *alone], asked_positions, behind=max(features.window, LONGEST))
    )
    if len(stretches) == len(extras):
        raise InputError("the data has no spoken messages to use")

    shown, asked, mentions, named = [], [], [], []
    for stretch in stretches:
        (channel, rows), names = stretch, list(_read_names(stretch))
        shown.append(without_names(stretch, names) if strip_names else stretch)
        asked.append(np.isin(list(rows), list(asked_positions(channel))))
        for position, row in rows.items():
            parent = names[position].parent
            mentions.append(row - rows[parent] if parent in rows else UNKNOWN)
            named.append(names[position].addressee)
    corpus = replace(build_corpus(shown, features), stretches=stretches)

    gold = [
        min(filter(None, lags), default=0) if lags else UNKNOWN for lags in corpus.parent_lags()
    ]
    first_extra = len(gold) - len(extras)
    return TaskCorpus(
        **vars(corpus),
        messages=[channel.messages[n] for channel, rows in stretches for n in rows],
        asked=np.concatenate(asked) & (np.arange(len(gold)) < first_extra),
        gold=np.array(gold),
        mentions=np.array(mentions),
        named=named,
        extras={text: row for row, text in enumerate(extras, first_extra)},
        features=features,
        strips_names=strip_names,
    )


def without_names(stretch: CorpusStretch, names: Iterable[_Names] | None = None) -> CorpusStretch:
    """Return the stretch with the speakers' names taken out of its texts."""
    pairs = zip(stretch.channel.messages, names or _read_names(stretch), strict=False)
    messages = [replace(message, text=found.body) for message, found in pairs]
    return CorpusStretch(replace(stretch.channel, messages=messages), stretch.rows)


def asked_positions(channel: LabelledChannel) -> Sequence[int]:
    return channel.labelled if channel.asked is None else channel.asked


def _read_names(stretch: CorpusStretch) -> Iterator[_Names]:
    """Read a channel up to the stretch's end.

    One's own name is taken out too, so that the text does not depend on who wrote it.
    """
    roster, latest = Roster(), dict[int, int]()
    for position, message in enumerate(stretch.channel.messages[: max(stretch.rows) + 1]):
        if message.kind == "system":
            roster.meet(message)
            yield _Names(message.text, position, None)
            continue
        mentions = roster.hear(message.text, NOBODY)
        speaker = roster.meet(message)
        others = [who for who in (mentions.addressed, *mentions.named) if who != speaker]
        parent = next((latest[who] for who in others if who in latest), position)
        addressee = roster.addressee(mentions)
        is_other = mentions.addressed != speaker
        yield _Names(mentions.body, parent, addressee[0] if addressee and is_other else None)
        latest[speaker] = position
