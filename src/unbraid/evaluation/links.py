"""The `links` task's scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unbraid import metrics
from unbraid.chat import Message
from unbraid.chat.graph import components
from unbraid.datasets import LabelledChannel
from unbraid.evaluation.rules import GAP_RULES, RULES, Rule
from unbraid.metrics.threads import share_in_long_threads
from unbraid.progress import tracked
from unbraid.threader import Threader

#: In percent; None where the data lacks the labels that a score needs.
Scores = dict[str, float | None]


@dataclass(frozen=True)
class Evaluation:
    """A model's scores, the rules' by name, and a record for each scored message."""

    scores: Scores
    rules: dict[str, Scores]
    predictions: list[dict[str, Any]]


def evaluate_links(
    threader: Threader,
    channels: Sequence[LabelledChannel],
    *,
    limit: int | None = None,
    lookahead: int | None = None,
    single_thread: bool = False,
    given: bool = False,
) -> Evaluation:
    """Thread the channels without their labels, and score the labelled messages.

    Args:
        limit: Score only this many, from the start.
        given: Show the platform's own replies and threads, where the data tells them from its
            other labels. The rules get them too, and link scores leave those replies out.
    """
    if limit is not None:
        channels = list(_limited(channels, limit))
    shown = [_numbered(channel, number) for number, channel in enumerate(channels)]
    if given:
        shown = [channel.as_exported() for channel in shown]
        channels = [
            replace(c, parents={n: p for n, p in c.parents.items() if n not in c.platform_replies})
            for c in shown
        ]
    messages = [message for channel in shown for message in channel.messages]
    linked = threader.link(messages, lookahead=lookahead, single_thread=single_thread)
    outputs: list[list[Message]] = [[] for _ in channels]
    for message in tracked(linked, "threading", len(messages), unit="messages"):
        outputs[int(message.channel or 0)].append(message)
    parents = [[int(m.reply_to or m.id or 0) for m in output] for output in outputs]

    known = [
        (output[position].confidence or 0.0, chosen[position] in gold)
        for channel, output, chosen in zip(channels, outputs, parents, strict=True)
        for position, gold in channel.parents.items()
        if output[position].kind != "system"
    ]
    scores = score_parents(channels, parents)
    scores["calibration_error"] = (
        metrics.calibration_error(*zip(*known, strict=True)) if known else None
    )
    placed = [
        pair
        for c, output in zip(channels, outputs, strict=True)
        for pair in thread_outcomes(c, output)
    ]
    scores["thread_calibration_error"] = (
        metrics.calibration_error(*zip(*placed, strict=True)) if placed else None
    )
    records = map(_predictions, channels, outputs, parents)
    return Evaluation(scores, score_rules(channels), [r for part in records for r in part])


def score_parents(channels: Sequence[LabelledChannel], parents: Sequence[list[int]]) -> Scores:
    """Score a parent for each message of each channel. Only what is known counts."""
    links, gold_links = set[tuple[int, int, int]](), set[tuple[int, int, int]]()
    threads, gold_threads, replies, pressed = [], [], [], []
    for number, (channel, chosen) in enumerate(zip(channels, parents, strict=True)):
        for child, gold in channel.parents.items():
            links.add((number, child, chosen[child]))
            gold_links.update((number, child, parent) for parent in gold)
            if gold != [child]:
                replies.append(chosen[child] in gold)
            if child in channel.pressed:
                pressed.append(chosen[child] in gold)
        first = _threads(channel, chosen)
        threads += [(number, first[position]) for position in channel.threads]
        gold_threads += [(number, thread) for thread in channel.threads.values()]
    starts, gold_starts = (
        {link for link in some if link[1] == link[2]} for some in (links, gold_links)
    )
    return {
        "link_f1": metrics.link_f1(links, gold_links) if links else None,
        "vi": metrics.scaled_vi(threads, gold_threads) if threads else None,
        "one_to_one": metrics.one_to_one(threads, gold_threads) if threads else None,
        "exact_f1": metrics.exact_f1(threads, gold_threads) if threads else None,
        "link_accuracy": 100 * sum(replies) / len(replies) if replies else None,
        "platform_replies": 100 * sum(pressed) / len(pressed) if pressed else None,
        "in_long_threads": share_in_long_threads(threads) if threads else None,
        "gold_in_long_threads": share_in_long_threads(gold_threads) if threads else None,
        "start_f1": metrics.link_f1(starts, gold_starts) if gold_starts else None,
    }


def score_rules(channels: Sequence[LabelledChannel]) -> dict[str, Scores]:
    timed = any(message.time is not None for channel in channels for message in channel.messages)
    scores = {
        name: score_parents(channels, [_ruled(rule, channel.messages) for channel in channels])
        for name, rule in (RULES | GAP_RULES if timed else RULES).items()
    }
    gaps = [name for name in scores if name in GAP_RULES]
    best = [
        max(gaps, key=lambda name: scores[name][score] or 0)
        for score in ("one_to_one", "link_f1")
        if gaps and scores[gaps[0]][score] is not None
    ]
    return {name: scores[name] for name in [*RULES, *best]}


def _numbered(channel: LabelledChannel, number: int) -> LabelledChannel:
    named = [replace(m, channel=str(number), id=str(n)) for n, m in enumerate(channel.messages)]
    return replace(channel, messages=named)


def _ruled(rule: Rule, messages: Sequence[Message]) -> list[int]:
    """Apply a rule, but keep the replies and threads that the messages are given."""
    parents, latest = rule(messages), dict[str, int]()
    for position, message in enumerate(messages):
        if message.thread is not None:
            parents[position], latest[message.thread] = (
                latest.get(message.thread, position),
                position,
            )
        if message.reply_to is not None:
            parents[position] = int(message.reply_to)
    return parents


def thread_outcomes(
    channel: LabelledChannel, output: list[Message]
) -> Iterator[tuple[float, bool]]:
    """Yield each `thread_confidence`, and whether the message's true parent is in that thread."""
    for position, gold in channel.parents.items():
        message = output[position]
        if message.kind != "system":
            joined = any(p != position and output[p].thread == message.thread for p in gold)
            right = joined if message.reply_to else position in gold
            yield message.thread_confidence or 0.0, right


def _threads(channel: LabelledChannel, chosen: list[int]) -> dict[int, int]:
    counted = channel.threads if channel.linked_threads else range(len(chosen))
    return components((position, chosen[position]) for position in counted)


def _limited(channels: Sequence[LabelledChannel], limit: int) -> Iterator[LabelledChannel]:
    for channel in channels:
        if positions := channel.labelled[:limit]:
            limit -= len(positions)
            yield channel.scoring(positions, stop=positions[-1] + 1)


def _predictions(
    channel: LabelledChannel, output: list[Message], chosen: list[int]
) -> Iterator[dict[str, Any]]:
    ids, first = [message.id for message in channel.messages], _threads(channel, chosen)
    for position in channel.labelled:
        gold, thread = channel.parents.get(position), channel.threads.get(position)
        yield {
            "channel": channel.messages[position].channel,
            "id": ids[position],
            "answer": None if chosen[position] == position else ids[chosen[position]],
            "gold": gold and [None if parent == position else ids[parent] for parent in gold],
            "confidence": output[position].confidence,
            "thread": ids[first[position]],
            "gold_thread": None if thread is None else ids[thread],
        }
