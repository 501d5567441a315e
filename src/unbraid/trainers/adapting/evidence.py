"""What a chat itself says about its replies."""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unbraid.chat.mentions import NOBODY, Roster
from unbraid.chat.quotes import find_quote
from unbraid.datasets import LabelledChannel
from unbraid.features.config import FeatureConfig
from unbraid.features.rows import NO_CANDIDATE, candidate_rows
from unbraid.features.table import Array, Table
from unbraid.models.embedders import Embedder
from unbraid.trainers.examples import Examples, Labels, make_examples
from unbraid.trainers.text import TextEncoder

_HIDDEN_SHARE = 0.5
_BLOCK, _FOLDS = 100, 5
# One fold of known labels is kept aside. What is hidden is scarcer, and worth less in training.
_HIDDEN_FOLDS = 2


@dataclass(eq=False)
class Evidence(Table):
    """Every spoken message, and what the chat says about its parent.

    Attributes:
        known: Whether the platform gives the row's parent or thread, which `gold` then holds.
        hidden: Whether, instead, a quote or the name that it addresses was taken out of its text.
            Then `gold` holds the quoted message, or that speaker's. Half of them are left in.
        complete: Whether it is in a stretch that a language model read. Every message there has
            its label, however obvious, so those labels have no bias to correct.
        aside: Whether the row is kept out of training, to measure on.
    """

    examples: Examples
    known: Array
    hidden: Array
    complete: Array
    aside: Array

    @property
    def kinds(self) -> dict[str, Array]:
        """The rows that have each kind of evidence, the better kind first."""
        return {"known": self.known, "hidden": self.hidden}


def find_evidence(
    channels: Sequence[LabelledChannel],
    embedder: Embedder,
    features: FeatureConfig,
    *,
    single_thread: bool,
    seed: int,
) -> Evidence:
    """Describe the chat as a model with these vectors and features sees it."""
    text = TextEncoder(embedder)
    rng, shown, targets = random.Random(seed), [], list[tuple[int, int]]()
    for channel in channels:
        hidden, found = _hide_some(channel, len(targets), features.window, rng)
        shown.append(hidden)
        targets += found
    examples = make_examples(shown, text, features, single_thread=single_thread, whole=True)
    assert examples is not None
    lags = examples.pairs.lags
    rows = np.arange(len(lags))
    speakers = examples.rows.person[candidate_rows(lags)]
    people, quoted = np.array(targets).T[..., None]
    named = ((speakers == people) | (lags == quoted)) & (lags > 0)

    allowed, given = lags != NO_CANDIDATE, examples.labels.gold
    allowed[:, 0] = (examples.rows.position == 0) | (not single_thread)
    is_root = np.array([flag for channel in channels for flag in _roots(channel)])
    known = given.any(1) & (examples.rows.position > 0) & ~is_root
    kin = examples.labels.kin & ~is_root[:, None]
    examples.labels = Labels(allowed, np.where(known[:, None], given, named), kin)
    aside = np.where(known, _fold(rows) < 1, _fold(rows) < _HIDDEN_FOLDS)
    complete = np.array([flag for channel in channels for flag in _in_read_stretch(channel)])
    return Evidence(examples, known, named.any(1) & ~known, complete, aside)


def _roots(channel: LabelledChannel) -> Iterator[bool]:
    """Tell of each spoken message whether it got a thread of its own, and has no known parent.

    The platform does not say what such a message answers, so it is no example of a thread start.
    """
    for position, message in enumerate(channel.messages):
        if message.kind != "system":
            opens = channel.threads.get(position) == position and position not in channel.parents
            yield opens and "thread_label" not in message.meta


def _in_read_stretch(channel: LabelledChannel) -> Iterator[bool]:
    """Yield a flag for each spoken message. The platform's replies amid such a stretch count."""
    inside = False
    for position, message in enumerate(channel.messages):
        if message.kind != "system":
            is_read = inside or message.meta.get("linked_by") == "llm"
            yield (inside := is_read and position in channel.parents)


def _fold(rows: Any) -> Any:
    return _FOLDS - 1 - rows // _BLOCK % _FOLDS


def _hide_some(
    channel: LabelledChannel, first_row: int, window: int, rng: random.Random
) -> tuple[LabelledChannel, list[tuple[int, int]]]:
    """Return the changed channel, and for each spoken message the person and quoted lag hidden."""
    roster, messages, targets = Roster(), [], list[tuple[int, int]]()
    earlier: deque[str] = deque(maxlen=window)
    for position, message in enumerate(channel.messages):
        speaker, text, target = roster.meet(message), message.text, (NOBODY, 0)
        if message.kind == "system":
            messages.append(message)
            continue
        mentions = roster.hear(text, speaker)
        drawn = _fold(first_row + len(targets)) < _HIDDEN_FOLDS or rng.random() < _HIDDEN_SHARE
        if drawn and position not in channel.parents:
            if (quote := find_quote(text, earlier)) and quote[1]:
                text, target = quote[1], (NOBODY, len(earlier) - quote[0])
            elif mentions.addressed and mentions.body:
                text, target = mentions.body, (mentions.addressed, 0)
        earlier.append(message.text)
        messages.append(replace(message, text=text))
        targets.append(target)
    return replace(channel, messages=messages), targets
