"""The question model: whether a line asks, and which later line settles it.

It works in two steps. The first gives each text its `ROLES`, from its wording and its vector. The
second reads those of a line and of its surroundings, with the links between them.
`recipes/questions/train.py` trains both.
"""

import filecmp
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from unbraid.chat import Message
from unbraid.features.rows import MATCH_WIDTH
from unbraid.features.table import Array
from unbraid.insights.cues import answer_cues, ask_cues, candidates, line_cues
from unbraid.insights.lines import Line, Scene, is_bot
from unbraid.insights.network import Network
from unbraid.insights.wording import TEXT_CUES, Wording, wording
from unbraid.models.backbone import SHIPPED
from unbraid.models.multilingual import SUBJECT_WIDTH
from unbraid.models.transformer import CHAT_LAYERS, MEANING_WIDTH, has_meaning, is_tuned

Status = Literal["answered", "unanswered", "self-resolved"]

#: There are weights for two kinds of vectors: static ones, and those of these chat layers.
STATIC, TUNED = "static", "tuned"
TUNED_LAYERS = SHIPPED.with_name("best") / "encoder"

#: What a text may do: ask, answer, say that its writer solved it, react to an answer, or reply to a
#: question with no answer, as "same here" does.
ROLES = ("asks", "helps", "solves", "thanks", "stalls")
#: A text that is less likely to ask is not looked at again.
MAY_ASK = 0.08
#: A message that is less likely to ask is not listed.
ASKS = 0.4
#: Nor is one that is less likely both to ask and to be left open, or to ask and to be settled. A
#: false call for help costs a reader more. All three were chosen by cross-validation.
OPEN, SETTLED = 0.5, 0.3

#: A question that has this share of an earlier one's words repeats it.
_SAME_WORDS = 0.8
_KEPT_META = ("bot", "permalink", "marked")


class Verdict(NamedTuple):
    """The probability that a line asks, and what came of it."""

    asks: float
    status: Status
    confidence: float
    answer: Line | None = None
    answer_confidence: float = 0.0


@dataclass(frozen=True)
class Weights:
    """The weights that go with one kind of sentence vectors.

    Attributes:
        buckets: What each bucket of `Wording` adds to the logits of `ROLES`.
        roles: The rest of those logits, from `text_inputs`.
        asks_alone, asks: Whether a line asks, from `line_cues` and from `ask_cues`.
        settles: From `answer_cues`, the odds of a line as the answer against there being none.
    """

    buckets: Array
    roles: Network
    asks_alone: Network
    asks: Network
    settles: Network

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            networks = {
                name: Network(
                    arrays[f"{name}.names"].tolist(),
                    *(arrays[f"{name}.{part}"].astype(np.float64) for part in ("hidden", "output")),
                )
                for name in (each.name for each in fields(cls)[1:])
            }
            return cls(arrays["buckets"].astype(np.float64), **networks)


def weights_path(kind: str) -> Path:
    return Path(__file__).with_name(f"questions-{kind}.npz")


@cache
def _weights(kind: str) -> Weights:
    return Weights.load(weights_path(kind))


def read(messages: Sequence[Message]) -> list[Line]:
    """Take the first step. Where a message has no `TUNED` vector, static ones do."""
    kinds = [_kind(each.embedding.embedder) if each.embedding else STATIC for each in messages]
    lines = {}
    for kind in set(kinds):
        alike = [message for message, own in zip(messages, kinds, strict=True) if own == kind]
        seen, weights = wording([message.text for message in alike]), _weights(kind)
        logits = weights.roles(text_inputs(alike, seen, kind)) + seen.buckets @ weights.buckets
        lines[kind] = iter(as_lines(alike, seen, logits, kind))
    return [next(lines[kind]) for kind in kinds]


def text_inputs(messages: Sequence[Message], seen: Wording, kind: str) -> Array:
    if kind == STATIC:
        return seen.dense
    return np.hstack([seen.dense, [each.embedding.vector for each in messages if each.embedding]])


def as_lines(messages: Sequence[Message], seen: Wording, logits: Array, kind: str) -> list[Line]:
    """Make lines of messages, given their wording and the logits of their roles."""
    lines, names, logits = [], (*TEXT_CUES, *ROLES), logits.round(5)
    signs = np.hstack([seen.cues, expit(logits)]).tolist()
    for at, message in enumerate(messages):
        slim = copy(message)
        slim.meta, slim.embedding = {name: message.meta.get(name) for name in _KEPT_META}, None
        subject, meaning, match = seen.subjects[at], None, None
        if message.embedding and _has_meaning(message.embedding.embedder):
            meaning, rest = np.split(message.embedding.vector, [MEANING_WIDTH])
            if kind == TUNED:
                subject, match = rest[:SUBJECT_WIDTH], rest[-2 * MATCH_WIDTH :]
        named = dict(zip(names, signs[at], strict=True))
        lines.append(Line(slim, named, float(logits[at, 0]), subject, meaning, match))
    return lines


def may_ask(line: Line) -> bool:
    """Return whether a line is worth judging. A reader's mark has the last word."""
    ruled_out = is_bot(line.message) or line.message.meta["marked"] == "no question"
    return line.signs["asks"] >= MAY_ASK and not ruled_out


def asks_alone(line: Line) -> float:
    """Return the probability that a line asks, with no other line to go by."""
    if not may_ask(line):
        return 0.0
    return float(expit(_weights_of(line).asks_alone.of_cues([line_cues(line)])[0]))


def judge(scene: Scene) -> Verdict | None:
    """Take the second step. Return None if the line is no question."""
    weights = _weights_of(scene.line)
    asks = float(expit(weights.asks.of_cues([ask_cues(scene)])[0]))
    if asks < ASKS:
        return None
    return _verdict(scene, asks, weights.settles.of_cues(list(answer_cues(scene))))


def _verdict(scene: Scene, asks: float, logits: Array) -> Verdict | None:
    """Decide on a question's status, given the logit of each of its `candidates`."""
    later, chances = candidates(scene), asks * softmax(np.append(logits, 0))
    left_open, chances = float(chances[-1]), chances[:-1]
    if left_open >= OPEN:
        if scene.line.message.meta["marked"] == "resolved":
            return Verdict(asks, "self-resolved", 1.0)
        return None if _asked_again(scene) else Verdict(asks, "unanswered", left_open)
    if chances.sum() < SETTLED:
        return None
    own = np.array([each.same_speaker(scene.line) for each in later], bool)
    by_self = bool(chances[own].sum() > chances[~own].sum())
    chances *= own == by_self
    status: Status = "self-resolved" if by_self else "answered"
    best = int(chances.argmax())
    return Verdict(asks, status, float(chances.sum()), later[best], float(chances[best]))


def _asked_again(scene: Scene) -> bool:
    """Return whether the asker posts much the same again, which then stands for both."""
    line, words = scene.line, set(scene.line.message.text.split())
    own = (each for each in scene.later if each.same_speaker(line) and each.signs["asks"] >= ASKS)
    shared = (words.intersection(each.message.text.split()) for each in own)
    return any(len(each) >= _SAME_WORDS * len(words) for each in shared)


@cache
def _kind(embedder: str) -> str:
    """Chat layers that were tuned further give other vectors, which the weights cannot read."""
    same = is_tuned(embedder) and filecmp.cmp(
        Path(embedder, CHAT_LAYERS), TUNED_LAYERS / CHAT_LAYERS, shallow=False
    )
    return TUNED if same else STATIC


_has_meaning = cache(has_meaning)


def _weights_of(line: Line) -> Weights:
    return _weights(STATIC if line.match is None else TUNED)
