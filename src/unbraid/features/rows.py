"""The tables that describe messages, and pairs of messages.

A row stands for a spoken message: system lines have none. A lag counts rows back from a message,
so lag 1 is the message before it. Lag 0, the message itself, stands for "starts a thread".
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unbraid.features.table import Array, Table, products

N_NAMED = 3
N_WORDS = 24
#: Tuned vectors end with two parts of this width: the text as a reply, and as a parent.
MATCH_WIDTH = 64
#: Turns the product of those two parts into a logit.
SHARPNESS = 8.0
#: In a column of lags: there is no such message.
NO_CANDIDATE = -1


@dataclass(eq=False)
class EncodedText(Table):
    """What a model's text encoder makes of each message.

    Attributes:
        vectors: Its sentence vector, (rows, vector_width).
        tokens: Its token ids, (rows, message_tokens). Only a `token` model's have any width.
    """

    vectors: Array
    tokens: Array


@dataclass(eq=False)
class MessageRows(Table):
    """Consecutive messages of a channel, or of several channels laid end to end.

    Attributes:
        person: Its speaker's number in the channel, from 1.
        addressed: The person that its text is pointedly for, or NOBODY.
        position: How many earlier rows its channel has. No cue looks further back than that.
        named: The first people that its text names, (rows, N_NAMED), padded with NOBODY.
        given_lag: The lag of the parent that the platform gives; 0 if that is out of reach or the
            platform says that it has none, and NO_CANDIDATE if the platform does not say.
        given_thread: A number for the thread that the platform gives. With none, minus that of
            the thread that replies to this message would open.
        clock: Seconds since the channel began, or NaN if the message has no time.
        cues: Its history cues and then its text cues, (rows, n_message_cues).
        words, rarity: Hashes of its rarest word stems, and how rare each is in the channel so
            far, from 0 to 1. Both are (rows, N_WORDS), padded with 0.
        vectors, tokens: As in `EncodedText`. They have no width until `with_text` fills them.
    """

    person: Array
    addressed: Array
    position: Array
    named: Array
    given_lag: Array
    given_thread: Array
    clock: Array
    cues: Array
    words: Array
    rarity: Array
    vectors: Array
    tokens: Array

    def fits(self, replies: Array) -> Array:
        """Return the logit that each of these rows answers each row, by their tuned vectors."""
        as_reply = self.vectors[replies, -2 * MATCH_WIDTH : -MATCH_WIDTH]
        return products(as_reply, self.vectors[:, -MATCH_WIDTH:]) * SHARPNESS

    def with_text(self, text: EncodedText) -> Self:
        return replace(self, vectors=text.vectors, tokens=text.tokens)


@dataclass(eq=False)
class Pairs(Table):
    """Each message's candidate parents.

    Attributes:
        lags: (rows, candidates). The first is 0, the thread start. Padded with NO_CANDIDATE.
        cues: (rows, candidates, cues).
    """

    lags: Array
    cues: Array


def candidate_rows(lags: Array) -> Array:
    """Return the row of each candidate, (rows, candidates). A start or padding has its own row."""
    return np.arange(len(lags))[:, None] - np.maximum(lags, 0)
