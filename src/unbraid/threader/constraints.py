"""Which parents the platform's own replies and threads leave open to the model."""

from collections.abc import Sequence

import numpy as np

from unbraid.chat import Message
from unbraid.threader.pair_cues import HISTORY
from unbraid.threader.table import Array


def open_lags(
    messages: Sequence[Message], labels: Sequence[tuple[str | None, str | None]], *, single: bool
) -> tuple[Array, Array]:
    """Return which lags each message may take, and which messages the platform constrains.

    A given parent that is out of reach leaves only lag 0: the graph that the model sees is cut
    there, and the output keeps the parent all the same.

    Args:
        messages: The newest spoken messages of a channel.
        labels: The id and given thread of those and of the ones before them.
        single: Whether an unconstrained message must have a parent if it can.
    """
    allowed = np.ones((len(messages), HISTORY + 1), bool)
    constrained = np.zeros(len(messages), bool)
    for index, message in enumerate(messages):
        row = len(labels) - len(messages) + index
        if message.reply_source is None and message.thread is None:
            allowed[index, 0] = not single or row == 0
            continue
        earlier = enumerate(reversed(labels[max(row - HISTORY, 0) : row]), 1)
        if message.reply_source is not None:
            lags = [lag for lag, (name, _) in earlier if name == message.reply_to]
        else:
            lags = [lag for lag, (_, thread) in earlier if thread == message.thread]
        allowed[index] = False
        allowed[index, lags or 0] = constrained[index] = True
    return allowed, constrained
