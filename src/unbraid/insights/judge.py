"""Whether a line asks, and which later line settles it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.insights.answers import Status, shipped_model
from unbraid.insights.exchange import Exchange, text_features
from unbraid.insights.lines import Line, Scene, is_bot

__all__ = ["Status"]


class Verdict(NamedTuple):
    asks: float
    status: Status
    confidence: float
    answer: Line | None


def read(messages: Sequence[Message]) -> list[Line]:
    model = shipped_model()
    texts = text_features([message.text for message in messages], model.embedder.embed)
    kept = ("bot", "permalink")
    return [
        Line(replace(m, meta={k: m.meta.get(k) for k in kept}), {"asks": model.asks(t)}, t.vector)
        for m, t in zip(messages, texts, strict=True)
    ]


def asks_alone(line: Line) -> float:
    return line.signs["asks"]


def may_ask(line: Line) -> bool:
    return asks_alone(line) >= 0.5 and not line.message.meta["bot"]


def judge(scene: Scene) -> Verdict | None:
    line = scene.line
    if not scene.opening.same_speaker(line) or any(map(may_ask, scene.earlier)):
        return None
    later = [e for e in scene.later if e.thread == line.thread and not is_bot(e.message)][:12]
    status, answer = shipped_model().judge(Exchange([line.message], [e.message for e in later]))
    best = next((each for each in later if each.message is answer), None)
    return status and Verdict(asks_alone(line), status, asks_alone(line), best)
