"""Train the question model, and write its shipped weights for both kinds of vectors.

    python recipes/questions/train.py DATA

DATA is the folder that holds `modern/`. `best`'s vectors are cached after the first run.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fitting import fit_asks, fit_roles, fit_settles
from singles import singles
from stretches import Stretch, stretches
from written import written

from unbraid import Message, Threader
from unbraid.chat.message import Embedding
from unbraid.features.config import FeatureConfig
from unbraid.features.history import ChannelHistory
from unbraid.insights import judge
from unbraid.insights.cues import answer_cues, ask_cues, candidates, line_cues
from unbraid.insights.judge import ROLES, STATIC, TUNED, TUNED_LAYERS, Weights
from unbraid.insights.lines import LineStore, Scene
from unbraid.insights.wording import wording
from unbraid.training.vector_cache import cached_embedder

#: The stretches take turns at these linkers, with the platform's replies hidden or not, or at none.
LINKING = [("accurate", False)] * 4 + [("fast", False), ("accurate", True), ("fast", True), None]
N_FOLDS = 4
#: The asker's first message among so many after an answer is taken as the reaction to it.
NEAR = 4


class Text(NamedTuple):
    """An example of the first step, with those of its roles that are known."""

    message: Message
    roles: dict[str, float]
    source: str


def link(found: list[Stretch]) -> None:
    """Put linked messages in the place of each stretch's own."""
    threaders = {name: Threader.from_pretrained(name) for name in ("accurate", "fast")}
    for stretch, way in zip(found, cycle(LINKING)):
        messages = stretch.messages
        if way:
            messages = threaders[way[0]].link(messages, ignore_replies=way[1])
        stretch.messages = [message for message in messages if message.kind == "message"]


def embed(chats: list[list[Message]]) -> None:
    """Give each message the vector that `best` would."""
    features = FeatureConfig(blank_placeholders=True)
    bodies = [b for chat in chats for b in ChannelHistory().describe(chat, features).bodies]
    messages = (message for chat in chats for message in chat)
    embedder = cached_embedder(str(TUNED_LAYERS))
    for message, vector in zip(messages, embedder.embed(bodies), strict=True):
        message.embedding = Embedding(embedder.name, vector)


def texts(stretch: Stretch) -> Iterator[Text]:
    """Yield each message with the roles that the labels give it."""
    messages = stretch.messages
    places = {message.id: at for at, message in enumerate(messages)}
    roles = [set() for _ in messages]
    for name, (status, answer) in stretch.questions.items():
        if name in places:
            roles[places[name]].add("asks")
        if name in places and answer in places:
            at, asker = places[answer], messages[places[name]].speaker_id
            roles[at].add("helps" if status == "answered" else "solves")
            near = range(at + 1, min(at + 1 + NEAR, len(messages)))
            reaction = next((n for n in near if messages[n].speaker_id == asker), None)
            if status == "answered" and reaction:
                roles[reaction].add("thanks")
    for at, (message, own) in enumerate(zip(messages, roles, strict=True)):
        parent = places.get(message.reply_to, -1) if message.reply_source else at - 1
        if parent >= 0 and messages[parent].speaker_id != message.speaker_id:
            status, _ = stretch.questions.get(messages[parent].id, ("", None))
            if status in ("unanswered", "self-resolved") and "helps" not in own:
                own.add("stalls")
        known = {role: float(role in own) for role in ROLES if message.id in stretch.labelled}
        if not own & {"helps", "stalls"}:
            # Of most messages, the labels do not say whether they would have answered anything.
            known.pop("stalls", None)
        yield Text(message, known, stretch.source)


def folds_of(examples: list[Text]) -> np.ndarray:
    """Deal out whole sources, so that each fold has about as many questions."""
    sizes, folds, totals = Counter(), {}, [0] * N_FOLDS
    for example in examples:
        sizes[example.source] += example.roles.get("asks", 0)
    for source, size in sizes.most_common():
        folds[source] = totals.index(min(totals))
        totals[folds[source]] += size
    return np.array([folds[example.source] for example in examples])


def first_step(examples: list[Text], alone: list[Text], kind: str) -> tuple[tuple, list[Scene]]:
    """Return its weights, and the scenes as a model that never saw their community reads them.

    Args:
        alone: Further examples, which have no scenes.
    """
    both = examples + alone
    messages = [each.message for each in both]
    seen = wording([message.text for message in messages])
    dense, folds = judge.text_inputs(messages, seen, kind), folds_of(both)
    labels = np.array([[each.roles.get(role, 0) for role in ROLES] for each in both], np.float32)
    known = np.array([[role in each.roles for role in ROLES] for each in both], np.float32)

    def fitted(rows: np.ndarray) -> tuple:
        return fit_roles(dense[rows], seen.buckets[rows], labels[rows], known[rows])

    logits, store = np.zeros(labels.shape), LineStore()
    for fold in range(N_FOLDS):
        out = folds == fold
        table, network = fitted(known.any(1) & ~out)
        logits[out] = network(dense[out]) + seen.buckets[out] @ table
    for example, line in zip(examples, judge.as_lines(messages, seen, logits, kind), strict=False):
        store.add(line, may_ask=judge.may_ask(line) and bool(example.roles))
    return fitted(known.any(1)), list(store.scenes())


def table(rows: Sequence[dict[str, float]]) -> np.ndarray:
    return np.array([list(row.values()) for row in rows], np.float32)


def second_step(scenes: list[Scene], found: list[Stretch]) -> list:
    """Return the networks `asks_alone`, `asks` and `settles`."""
    truths = [found[int(s.line.message.channel)].questions.get(s.line.message.id) for s in scenes]
    asks, networks = np.array([truth is not None for truth in truths]), []
    for rows in ([line_cues(scene.line) for scene in scenes], [*map(ask_cues, scenes)]):
        networks.append(fit_asks(list(rows[0]), table(rows), asks))
    cues, answers = [], []
    for scene, truth in zip(scenes, truths, strict=True):
        ids = [None, *(line.message.id for line in candidates(scene))]
        if truth and truth[1] in ids and len(ids) > 1:
            rows = list(answer_cues(scene))
            cues.append(table(rows))
            answers.append(ids.index(truth[1]))
    return [*networks, fit_settles(list(rows[0]), cues, np.array(answers))]


def save(weights: Weights, path: Path) -> None:
    # Rounded weights compress far better.
    arrays = {"buckets": np.float16(weights.buckets.round(1))}
    for name, network in list(vars(weights).items())[1:]:
        arrays[f"{name}.names"] = np.array(network.names, str)
        arrays[f"{name}.hidden"] = np.float16(network.hidden)
        arrays[f"{name}.output"] = np.float32(network.output)
    np.savez_compressed(path, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    found = stretches(data, "train")
    found += written(len(found))
    link(found)
    examples = [text for stretch in found for text in texts(stretch)]
    alone = [Text(message, {"asks": asks}, source) for source, message, asks in singles(data)]
    embed([*(stretch.messages for stretch in found), [text.message for text in alone]])
    for kind in (STATIC, TUNED):
        first, scenes = first_step(examples, alone, kind)
        save(Weights(*first, *second_step(scenes, found)), judge.weights_path(kind))


if __name__ == "__main__":
    main()
