"""`addressee` and `speaker`: point from the last message to an earlier one by the right person."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from statistics import mean

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from unbraid.datasets import LabelledChannel
from unbraid.nn import TokenEncoder
from unbraid.tasks.common.config import TaskConfig, Training
from unbraid.tasks.common.corpus import TaskCorpus
from unbraid.tasks.common.examples import Example, Inputs, Labelled
from unbraid.tasks.common.heads import PairScorer, Pointer, at
from unbraid.tasks.common.outline import Outline, Person
from unbraid.tasks.common.task import Record, Scores, Task, TrainSplit
from unbraid.trainers.objective import surprise
from unbraid.training.corpus import CorpusStretch

GIFT_DEFAULTS = {"graph": "predicted", "training.epochs": 4.0, "training.learning_rate": 5e-3}
GIFT_TOKENS = {"tokens.speaker_embedding": True, "tokens.number_from_end": True}

_Rules = dict[str, Callable[[Outline], Person]]


class _Pointing(Task):
    """An example's gold is the ids of the right speakers.

    With cues, the answer is the speaker whose messages are likeliest together. Without, it is the
    paper's head and loss, and the speaker of the likeliest message.
    """

    chosen_by = "p_at_1"
    defaults = GIFT_DEFAULTS
    token_defaults = GIFT_TOKENS | {"tokens.layout": "cls"}
    strips_names = True
    has_forms = False

    def __init__(self, config: TaskConfig, token_encoder: TokenEncoder | None) -> None:
        super().__init__(config, token_encoder)
        self.pointer = Pointer(self.encoder.width)
        self.scorer = PairScorer(self.encoder.width, config) if config.cues else None

    @abstractmethod
    def _right(self, stretch: CorpusStretch, position: int) -> set[str | None]:
        """Return the ids of the speakers who count as the right answer for this message."""

    @abstractmethod
    def _rules(self) -> tuple[_Rules, _Rules, _Rules]:
        """Return the rules that need only speakers, a graph too, and the last edge too."""

    def examples(self, corpus: TaskCorpus) -> list[Example]:
        return [example for example in self._windows(corpus) if example.gold]

    def training_batch(
        self, corpus: TaskCorpus, examples: Sequence[Example], rng: Generator, settings: Training
    ) -> Labelled[Inputs]:
        """The labels flag the right speakers' slots, (batch, slots)."""
        batch = self.inputs(corpus, examples)
        right = np.zeros(batch["real"].shape, bool)
        for flags, example in zip(right, examples, strict=True):
            speakers = _context_speakers(corpus, example)
            flags[: len(speakers)] = [speaker in example.gold for speaker in speakers]
        return Labelled(batch, torch.from_numpy(right))

    def forward(self, labelled: Labelled[Inputs]) -> dict[str, Tensor]:
        logits, right = self._logits(labelled.inputs), labelled.labels
        each = surprise(logits, right) if self.scorer else -(logits.log_softmax(-1) * right).sum(1)
        return {self.config.task: each.mean()}

    def answer(
        self, corpus: TaskCorpus, examples: Sequence[Example], batch: Inputs
    ) -> list[Record]:
        records, by_slot = [], self._logits(batch).softmax(-1).tolist()
        for example, chances in zip(examples, by_slot, strict=True):
            speakers, totals = _context_speakers(corpus, example), dict[str | None, float]()
            for speaker, chance in zip(speakers, chances, strict=False):
                totals[speaker] = totals.get(speaker, 0.0) + chance
            totals = dict(sorted(totals.items(), key=lambda entry: -entry[1]))
            best = next(iter(totals)) if self.scorer else speakers[int(np.argmax(chances))]
            shares = {speaker: round(total, 4) for speaker, total in totals.items()}
            records.append({"answer": best, "probabilities": shares})
        return records

    def score(self, examples: Sequence[Example], records: Sequence[Record]) -> Scores:
        hits = (r["answer"] in e.gold for e, r in zip(examples, records, strict=True))
        return {"p_at_1": 100 * mean(map(float, hits))}

    def rules(
        self, corpus: TaskCorpus, examples: Sequence[Example], train: TrainSplit
    ) -> dict[str, list[Record]]:
        outlines = [Outline.of(corpus, example, self.config, self.hides) for example in examples]
        shown = (True, self.config.graph != "none", self.config.last_edge != "hidden")
        return {
            name: [{"answer": rule(outline)} for outline in outlines]
            for rules in compress(self._rules(), shown)
            for name, rule in rules.items()
        }

    def predict(self, channels: Sequence[LabelledChannel]) -> list[Record]:
        """Answer for each message that has an earlier one. `name` is the answer's display name."""
        corpus = self.users_corpus(channels)
        examples = list(self._windows(corpus))
        rows = [example.rows[-1] for example in examples]
        records = self._for_user(corpus, dict(zip(rows, self.ask(corpus, examples), strict=True)))
        names = {message.speaker_id: message.speaker for message in corpus.messages}
        return [
            corpus.channel_and_id(row) | record | {"name": names.get(who := record["answer"], who)}
            for row, record in records.items()
        ]

    def _for_user(self, corpus: TaskCorpus, records: dict[int, Record]) -> dict[int, Record]:
        return records

    def _windows(self, corpus: TaskCorpus) -> Iterator[Example]:
        for stretch in corpus.dialogues:
            for position, row in stretch.rows.items():
                example = Example(corpus.window(row, self.config.length))
                if corpus.asked[row] and len(example.rows) > 1:
                    present = set(_context_speakers(corpus, example))
                    example.gold = sorted(map(str, self._right(stretch, position) & present))
                    yield example

    def _logits(self, batch: Inputs) -> Tensor:
        states, last = self.encode(batch).messages, batch["last"]
        logits = at(self.pointer(states), last)
        return logits + self.scorer(states, batch)[:, 0] if self.scorer else logits


class Addressee(_Pointing):
    """Who is the last message for? Where the data does not say, for its parent's speaker."""

    needs = "known replies to another speaker"

    def _right(self, stretch: CorpusStretch, position: int) -> set[str | None]:
        channel = stretch.channel
        if position in channel.addressees:
            return {channel.addressees[position]}
        speakers = {channel.messages[n].speaker_id for n in channel.parents.get(position, ())}
        return speakers - {channel.messages[position].speaker_id}

    def _for_user(self, corpus: TaskCorpus, records: dict[int, Record]) -> dict[int, Record]:
        """Add what the model is never shown: the message's own names, reply and thread."""
        amended = {}
        for channel, rows in corpus.dialogues:
            members: dict[int, list[Person]] = defaultdict(list)
            for position, row in rows.items():
                in_thread = members[channel.threads.get(position, position)]
                if row in records:
                    amended[row] = _addressed(corpus, row, records[row]["probabilities"], in_thread)
                in_thread.append(corpus.messages[row].speaker_id)
        return amended

    def _rules(self) -> tuple[_Rules, _Rules, _Rules]:
        return (
            {"latest other speaker": _latest_other, "busiest other": _busiest_other},
            {"my latest partner in a reply": _partner, "whoever last answered me": _answerer},
            {"the parent's speaker": _parents_speaker},
        )


class Speaker(_Pointing):
    """Which earlier speaker wrote the last message? It needs no labels."""

    needs = "speakers who write more than once"
    hides = "speaker"

    def _right(self, stretch: CorpusStretch, position: int) -> set[str | None]:
        return {stretch.channel.messages[position].speaker_id}

    def _rules(self) -> tuple[_Rules, _Rules, _Rules]:
        return (
            {
                "previous speaker": lambda outline: outline.earlier[0],
                "the one before that": _speaker_before_last,
                "busiest speaker": lambda outline: _busiest(outline.earlier),
            },
            {"whoever was last answered": _last_answered},
            {"whom the parent answers": _answered_by_parent},
        )


def _addressed(
    corpus: TaskCorpus, row: int, chances: dict[Person, float], in_thread: list[Person]
) -> Record:
    """Return a row's addressee. `in_thread` are the earlier speakers of its platform thread."""
    own = corpus.messages[row].speaker_id
    replied_to = corpus.messages[row - max(corpus.gold[row], 0)].speaker_id
    if (certain := corpus.named[row] or replied_to) != own:
        return {"answer": certain, "probabilities": {certain: 1.0}}
    possible = [who for who in in_thread or chances if who != own]
    others = {who: chance for who, chance in chances.items() if who in possible}
    opens_thread = corpus.predicted is not None and corpus.predicted[row] == 0
    answer = None if opens_thread else next(chain(others, reversed(possible)), None)
    return {"answer": answer, "probabilities": others}


def _context_speakers(corpus: TaskCorpus, example: Example) -> list[Person]:
    return [corpus.messages[row].speaker_id for row in example.rows[:-1]]


def _busiest(speakers: list[Person]) -> Person:
    return Counter(speakers).most_common(1)[0][0]


def _others(outline: Outline) -> list[Person]:
    return [who for who in outline.earlier if who != outline.me] or [outline.me]


def _latest_other(outline: Outline) -> Person:
    return _others(outline)[0]


def _busiest_other(outline: Outline) -> Person:
    return _busiest(_others(outline))


def _partner(outline: Outline) -> Person:
    """Whoever I last answered or was answered by; failing that, the latest other speaker."""
    pairs = ({outline.speakers[slot] for slot in reply} for reply in outline.replies())
    partners = (who for pair in pairs if outline.me in pair for who in pair - {outline.me})
    return next(partners, _latest_other(outline))


def _answerer(outline: Outline) -> Person:
    who = outline.speakers
    answerers = (who[child] for child, parent in outline.replies() if who[parent] == outline.me)
    return next(answerers, _latest_other(outline))


def _parents_speaker(outline: Outline) -> Person:
    """The nearest other person among the last message's ancestors; failing that, my partner."""
    above = (outline.speakers[slot] for slot in outline.ancestors(-1))
    return next((who for who in above if who != outline.me), _partner(outline))


def _speaker_before_last(outline: Outline) -> Person:
    return [*dict.fromkeys(outline.earlier)][:2][-1]


def _last_answered(outline: Outline) -> Person:
    answered = (outline.speakers[parent] for _, parent in outline.replies())
    return next(answered, _speaker_before_last(outline))


def _answered_by_parent(outline: Outline) -> Person:
    """The second person among the last message's ancestors; failing that, the first."""
    above = [*dict.fromkeys(outline.speakers[slot] for slot in outline.ancestors(-1))]
    return above[:2][-1] if above else _last_answered(outline)
