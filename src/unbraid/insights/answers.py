"""Whether a thread asks something and was answered. `recipes/answers.py` trains the model."""

import math
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from unbraid.chat import Message
from unbraid.insights.exchange import (
    Exchange,
    Features,
    Matrix,
    later_features,
    text_features,
)
from unbraid.models.embedders import Embedder, load_embedder

Status = Literal["answered", "unanswered", "self-resolved"]

EMBEDDER = "multilingual"
WEIGHTS = Path(__file__).with_name("answers.npz")


@dataclass(frozen=True)
class Classifier:
    """A logistic regression, with weights for each part of `Features`."""

    vector: Matrix
    cues: Matrix
    buckets: Matrix
    bias: Matrix

    def __call__(self, text: Features) -> float:
        wording = self.buckets[text.buckets] @ text.shares
        logit = self.vector @ text.vector + self.cues @ text.cues + wording + self.bias
        return 0.5 + 0.5 * math.tanh(logit / 2)


@dataclass(frozen=True)
class AnswerModel:
    """Three classifiers over the same kind of features.

    Attributes:
        asks: Whether a thread's opening asks for help or information.
        answers: Whether another person's message answers, given that none before it did.
        solves: Whether a message of the asker's own says that the question is settled.
    """

    embedder: Embedder
    asks: Classifier
    answers: Classifier
    solves: Classifier

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> "AnswerModel":
        with np.load(path) as arrays:
            classifiers = [
                Classifier(*(arrays[f"{name}.{part.name}"] for part in fields(Classifier)))
                for name in ("asks", "answers", "solves")
            ]
        return cls(load_embedder(EMBEDDER), *classifiers)

    def judge(self, exchange: Exchange) -> tuple[Status | None, Message | None]:
        """Return the status, and the message that settles the question."""
        (question,) = text_features([exchange.question], self.embedder.embed)
        if self.asks(question) < 0.5:
            return None, None
        if not exchange.later:
            return "unanswered", None
        later = later_features(exchange, question, self.embedder.embed)
        own = np.array([exchange.by_asker(message) for message in exchange.later])
        settles = [
            (self.solves if own[at] else self.answers)(each) for at, each in enumerate(later)
        ]
        still_open = np.cumprod([1, *(1 - chance for chance in settles)])
        if still_open[-1] > 0.5:
            return "unanswered", None
        # The probability that each message is the first to settle it.
        first = -np.diff(still_open)
        # "It works now" after a suggestion is thanks, so a doubtful answer still gets the credit.
        by_self = bool(first[own].sum() > 3 * first[~own].sum())
        best = exchange.later[int(np.argmax(first * (own == by_self)))]
        return "self-resolved" if by_self else "answered", best


shipped_model = cache(AnswerModel.load)
