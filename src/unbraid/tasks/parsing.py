"""`parsing`: each message's parent, and the type of that discourse relation."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from unbraid import metrics
from unbraid.chat import Message
from unbraid.chat.identity import without_links
from unbraid.datasets import LabelledChannel
from unbraid.nn import TokenEncoder
from unbraid.nn.encoder import rows_of
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.tasks.common.config import TaskConfig, Training
from unbraid.tasks.common.corpus import TaskCorpus, make_corpus
from unbraid.tasks.common.cues import cues_of
from unbraid.tasks.common.examples import (
    NO_PARENT,
    Example,
    Inputs,
    Labelled,
    gather,
    shown_parents,
)
from unbraid.tasks.common.heads import PairScorer, mlp, one_slot, pair
from unbraid.tasks.common.queries import threads_of
from unbraid.tasks.common.task import Record, Scores, Task, TrainSplit
from unbraid.training.corpus import CorpusStretch

RELATIONS = (
    "Acknowledgement",
    "Alternation",
    "Background",
    "Clarification_question",
    "Comment",
    "Conditional",
    "Continuation",
    "Contrast",
    "Correction",
    "Elaboration",
    "Explanation",
    "Narration",
    "Parallel",
    "Q-Elab",
    "QAP",
    "Result",
)


class _Part(NamedTuple):
    """The rows of an example's whole dialogue, and those that it parses.

    Attributes:
        linked: Whether their parents are settled, so that only the relations are to be found.
    """

    dialogue: range
    children: range
    linked: bool = False


class Parsing(Task):
    """An example's gold is all its dialogue's links, as (parent, child, type) counted from 0."""

    chosen_by = "relation_f1"
    needs = "typed discourse links, as Molweni has"
    defaults = {  # noqa: RUF012
        "length": 16,
        "shape": {"width": 96, "vector_rank": 96, "layers": 2, "pair_width": 96, "dropout": 0.2},
        "training.batch": 32,
        "training.epochs": 3.0,
        "training.checkpoint_every": 200,
        "training.learning_rate": 2e-3,
    }
    token_defaults = {"training.batch": 8, "training.epochs": 2.0}  # noqa: RUF012

    def __init__(self, config: TaskConfig, token_encoder: TokenEncoder | None) -> None:
        super().__init__(config, token_encoder)
        width = self.encoder.width
        self.link = PairScorer(width, config)
        self.relation = mlp(4 * width + len(cues_of(config)), width, len(RELATIONS))

    def examples(self, corpus: TaskCorpus) -> list[Example]:
        return [e for s in corpus.dialogues if s.channel.relations for e in self._parts(s)]

    def inputs(self, corpus: TaskCorpus, examples: Sequence[Example]) -> Inputs:
        return gather(corpus, examples, self.config, scored="all")

    def training_batch(
        self, corpus: TaskCorpus, examples: Sequence[Example], rng: Generator, settings: Training
    ) -> Labelled[Inputs]:
        """A label is a link: its example, the child's slot, the parent's slot and its type."""
        edges = []
        for number, example in enumerate(examples):
            shift = example.detail.dialogue.start - example.rows.start
            edges += [
                (number, child + shift, parent + shift, RELATIONS.index(kind))
                for parent, child, kind in example.gold
                if -shift <= parent < child
                and example.detail.dialogue[child] in example.detail.children
                and kind in RELATIONS
            ]
        shuffled = torch.from_numpy(rng.permutation(np.array(edges, np.int64).reshape(-1, 4)))
        return Labelled(self.inputs(corpus, examples), shuffled)

    def forward(self, labelled: Labelled[Inputs]) -> dict[str, Tensor]:
        batch, edges = labelled
        states = self.encode(batch).messages
        numbers, children, parents, kinds = edges.T
        logits = self._link_logits(states, batch)[numbers, children]
        losses = {"link": _loss(logits, parents)}
        if not self.adapts or self._whole:
            losses["relation"] = _loss(self._relations(states, batch, edges), kinds)
        if self.adapts and len(some := edges[: len(states)]):
            # Each marked link takes a pass of its own, so a step marks only one for each example.
            losses["marked"] = _loss(self._marked_relations(batch, some), some[:, 3])
        return losses

    def answer(
        self, corpus: TaskCorpus, examples: Sequence[Example], batch: Inputs
    ) -> list[Record]:
        states = self.encode(batch).messages
        numbers, children = parsed_slots(examples, batch).nonzero(as_tuple=True)
        chances, parents = self._link_logits(states, batch)[numbers, children].softmax(-1).max(-1)
        if examples[0].detail.linked:
            lags = corpus.gold[[row for example in examples for row in example.detail.children]]
            parents = (children - children.new_tensor(lags).clamp(min=1)).clamp(min=0)
        edges = torch.stack([numbers, children, parents], 1)
        if self.adapts:
            parts = edges.split(len(states))
            kinds = torch.cat([self._marked_relations(batch, part) for part in parts])
        else:
            kinds = self._relations(states, batch, edges)
        records: list[Record] = [{"answer": [], "confidence": []} for _ in examples]
        for (number, child, parent), kind, chance in zip(
            edges.tolist(), kinds.argmax(-1).tolist(), chances.tolist(), strict=True
        ):
            shift = examples[number].rows.start - examples[number].detail.dialogue.start
            records[number]["answer"].append([parent + shift, child + shift, RELATIONS[kind]])
            records[number]["confidence"].append(round(chance, 4))
        return records

    def score(self, examples: Sequence[Example], records: Sequence[Record]) -> Scores:
        answers: dict[range, dict[int, tuple[int, str]]] = defaultdict(dict)
        for example, record in zip(examples, records, strict=True):
            answers[example.detail.dialogue] |= {c: (p, kind) for p, c, kind in record["answer"]}
        gold = {example.detail.dialogue: example.gold for example in examples}
        return dict(metrics.parsing_scores((len(d), answers[d], gold[d]) for d in answers))

    def gold(self, corpus: TaskCorpus, example: Example) -> Any:
        dialogue, children, _ = example.detail
        return [link for link in example.gold if dialogue[link[1]] in children]

    def rules(
        self, corpus: TaskCorpus, examples: Sequence[Example], train: TrainSplit
    ) -> dict[str, list[Record]]:
        person, asks = corpus.rows.person, ["?" in text for text in corpus.texts]

        def relation(parent: int, child: int) -> str:
            if person[parent] == person[child]:
                return "Continuation"
            return "Clarification_question" if asks[child] else "QAP" if asks[parent] else "Comment"

        def other_speaker(example: Example, child: int) -> int:
            earlier = reversed(range(example.detail.dialogue[0], child))
            return next((row for row in earlier if person[row] != person[child]), child - 1)

        def graphs_parent(example: Example, child: int) -> int:
            slot = shown_parents(corpus, example, self.config)[child - example.rows.start]
            return other_speaker(example, child) if slot == NO_PARENT else example.rows[slot]

        def parse(example: Example, rule: Callable[[Example, int], int]) -> Record:
            first = example.detail.dialogue[0]
            links = [(rule(example, child), child) for child in example.detail.children]
            return {"answer": [[p - first, c - first, relation(p, c)] for p, c in links]}

        rules = {
            "previous message": lambda _, child: child - 1,
            "latest other speaker": other_speaker,
        }
        if self.config.graph != "none":
            rules["the graph's parent"] = graphs_parent
        return {name: [parse(e, rule) for e in examples] for name, rule in rules.items()}

    def predict(self, channels: Sequence[LabelledChannel]) -> list[Record]:
        """Give each message after its channel's first a parent, as `answer`, and a relation."""
        if self.config.threaded_by:
            return self._parse_threads(channels, self.config.threaded_by)
        return self._parse(self.users_corpus(channels), linked=False)

    def _parse_threads(self, channels: Sequence[LabelledChannel], linker: str) -> list[Record]:
        """Take the linker's parents, and read each thread as Molweni shows one: no names or times.

        A message that starts a thread has no parent and no relation.
        """
        threads = threads_of(channels, linker)
        dialogues = [d for thread in threads for d in _dialogues(thread, self.config.length // 2)]
        corpus = make_corpus(dialogues, self.config.features, strip_names=True)
        kinds = {
            (record["channel"], record["id"], record["answer"]): record["relation"]
            for record in self._parse(corpus, linked=True)
        }
        linked = {(m.channel, m.id): m for thread in threads for m in thread}
        spoken = ([m for m in channel.messages if m.kind != "system"] for channel in channels)
        return [
            {
                "channel": m.channel,
                "id": m.id,
                "answer": m.reply_to,
                "relation": kinds.get((m.channel, m.id, m.reply_to)),
                "confidence": m.confidence,
            }
            for messages in spoken
            for m in (linked[message.channel, message.id] for message in messages[1:])
        ]

    def _parse(self, corpus: TaskCorpus, *, linked: bool) -> list[Record]:
        examples = [e for stretch in corpus.dialogues for e in self._parts(stretch, linked)]
        return [
            corpus.channel_and_id(example.detail.dialogue[child])
            | {
                "answer": corpus.messages[example.detail.dialogue[parent]].id,
                "relation": kind,
                "confidence": chance,
            }
            for example, record in zip(examples, self.ask(corpus, examples), strict=True)
            for (parent, child, kind), chance in zip(*record.values(), strict=True)
        ]

    @property
    def _whole(self) -> bool:
        # A gold graph holds the answers, so with one each child is read alone, as the last.
        return self.config.whole_dialogue and self.config.graph != "gold"

    def _parts(self, stretch: CorpusStretch, linked: bool = False) -> Iterator[Example]:
        """Cover a dialogue with windows that overlap. Each parses the rows that are new in it."""
        rows, length = list(stretch.rows.values()), self.config.length
        dialogue, done = range(rows[0], rows[-1] + 1), 1
        while done < len(dialogue):
            stop = max(done + length // 2, length) if self._whole else done + 1
            shown, children = dialogue[:stop][-length:], dialogue[done:stop]
            yield Example(shown, stretch.channel.relations, _Part(dialogue, children, linked))
            done = stop

    def _link_logits(self, states: Tensor, batch: Inputs) -> Tensor:
        logits = self.link(states, batch)
        # A message that was truncated away has no state.
        return logits.masked_fill((states == 0).all(-1)[:, None], IMPOSSIBLE)

    def _relations(self, states: Tensor, batch: Inputs, edges: Tensor) -> Tensor:
        """Return the logits of each link's type, (links, RELATIONS)."""
        numbers, children, parents = edges.T[:3]
        both = pair(states[numbers, parents], states[numbers, children])
        cues = batch["pair_cues"][numbers, children, parents]
        return self.relation(torch.cat([both, cues], -1)).float()

    def _marked_relations(self, batch: Inputs, edges: Tensor) -> Tensor:
        """Read each link's dialogue again, with the parent marked."""
        again = rows_of(batch, edges[:, 0])
        states = self.encode(again, one_slot(again, edges[:, 2])).messages
        numbers = torch.arange(len(edges), device=edges.device)[:, None]
        return self._relations(states, again, torch.cat([numbers, edges[:, 1:]], 1))


def _dialogues(thread: list[Message], reach: int) -> Iterator[LabelledChannel]:
    """Yield a linked thread without its times, and alone each pair that is further than `reach`."""
    places = {message.id: place for place, message in enumerate(thread)}
    parents = {n: [places[m.reply_to]] for n, m in enumerate(thread) if m.reply_to in places}
    plain = [replace(without_links(message), time=None) for message in thread]
    yield LabelledChannel(plain, parents, asked=range(len(plain)))
    for child, (parent,) in parents.items():
        if child - parent > reach:
            yield LabelledChannel([plain[parent], plain[child]], {1: [0]})


def parsed_slots(examples: Sequence[Example], batch: Inputs) -> Tensor:
    """Flag the slots whose parents are asked for, (batch, slots). The others are context."""
    firsts = batch["last"].new_tensor([e.detail.children.start - e.rows.start for e in examples])
    return (batch["behind"] >= firsts[:, None]) & batch["real"]


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Mean cross-entropy over the targets that are possible, and 0 if there are none."""
    possible = logits.gather(1, targets[:, None])[:, 0] > IMPOSSIBLE / 2
    each = nn.functional.cross_entropy(logits, targets, reduction="none")
    return (each * possible).sum() / possible.sum().clamp(min=1)
