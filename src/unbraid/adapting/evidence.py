"""What a chat itself says about its replies, as columns of one table."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unbraid.chat.mentions import NOBODY, Roster
from unbraid.datasets import LabelledChannel
from unbraid.tasks.links.examples import make_examples
from unbraid.tasks.links.text import TextColumns
from unbraid.threader.pair_cues import NO_CANDIDATE
from unbraid.threader.table import Table

_HIDDEN_SHARE = 0.5
_BLOCK, _FOLDS = 100, 5


def evidence_table(
    channels: Sequence[LabelledChannel], text: TextColumns, *, single_thread: bool, seed: int
) -> Table:
    """Describe every spoken message. Beside the columns of `Examples`, the table has:

    known: Whether the platform gives the row's parent or thread, which `gold` then holds.
    hidden: Whether, instead, the name that it addresses was taken out of its text. Then `gold`
        holds that speaker's messages. In training half the names stay, as the model meets them.
    aside: Whether the row is kept out of training, to measure on.
    """
    rng, shown, targets = random.Random(seed), [], []
    for channel in channels:
        hidden, people = _hide_some(channel, len(targets), rng)
        shown.append(hidden)
        targets += people
    examples = make_examples(shown, text, single_thread=single_thread, whole=True)
    assert examples is not None
    table, lags = examples.table, examples.table["lags"]
    rows = np.arange(len(lags))
    speakers = table["person"][rows[:, None] - np.maximum(lags, 0)]
    named = (speakers == np.array(targets)[:, None]) & (lags > 0)

    allowed = lags != NO_CANDIDATE
    allowed[:, 0] = (table["position"] == 0) | (not single_thread)
    known = table["gold"].any(1) & (table["position"] > 0)
    return table | {
        "allowed": allowed,
        "gold": np.where(known[:, None], table["gold"], named),
        "known": known,
        "hidden": named.any(1) & ~known,
        "aside": _is_aside(rows),
    }


def _is_aside(rows: Any) -> Any:
    return rows // _BLOCK % _FOLDS == _FOLDS - 1


def _hide_some(
    channel: LabelledChannel, first_row: int, rng: random.Random
) -> tuple[LabelledChannel, list[int]]:
    """Return the channel with some names gone, and for each spoken message the person hidden."""
    roster, messages, people = Roster(), [], list[int]()
    for position, message in enumerate(channel.messages):
        speaker = roster.meet(message)
        if message.kind != "system":
            mentions = roster.hear(message.text, speaker)
            hides = mentions.addressed and mentions.body and position not in channel.parents
            drawn = _is_aside(first_row + len(people)) or rng.random() < _HIDDEN_SHARE
            if hides := bool(hides) and drawn:
                message = replace(message, text=mentions.body)
            people.append(mentions.addressed if hides else NOBODY)
        messages.append(message)
    return replace(channel, messages=messages), people
