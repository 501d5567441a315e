"""Whether a live message is meant for a given person: a small network on top of any linker.

A linker shares one unit of probability among possible parents, so it cannot say that a message is
for two people, or that it only talks about the person whom it names. `recipes/is_for.py` trains
the weights.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from unbraid.chat import Message
from unbraid.chat.mentions import Roster
from unbraid.features.table import Array
from unbraid.live.is_for_cues import Described, describe
from unbraid.live.naming import Names

WEIGHTS = Path(__file__).with_name("is_for.npz")


def judge(
    message: Message, recent: Sequence[Message], roster: Roster, speakers: Names
) -> dict[str, float]:
    """Return the probability for each of `speakers`, and for all others that it may be for.

    Args:
        message: One that is linked.
        recent: The linked messages before it in its channel, oldest first.
    """
    chances = dict.fromkeys(speakers, 0.0)
    if found := describe(message, recent, roster, speakers):
        judged = probabilities(found, _weights()).tolist()
        chances |= {who: round(p, 4) for who, p in zip(found.people, judged, strict=True)}
    return chances


def probabilities(found: Described, weights: Mapping[str, Array]) -> Array:
    """Return one for each row. Where the message opens or closes by tagging the person, it is 1."""
    inputs = np.concatenate([found.cues, found.vectors @ weights["projection"]], 1)
    hidden = np.maximum(inputs @ weights["hidden"] + weights["hidden_bias"], 0)
    logits = hidden @ weights["output"] + weights["output_bias"]
    return np.where(found.called, 1.0, 1 / (1 + np.exp(-logits.clip(-30, 30))))


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return dict(stored)
