"""`selection`: which of some candidates is the real next message?"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from unbraid import metrics
from unbraid.datasets import LabelledChannel
from unbraid.errors import InputError
from unbraid.nn import TokenEncoder
from unbraid.nn.encoder import Batch
from unbraid.tasks.common.config import TaskConfig, Training
from unbraid.tasks.common.corpus import Corpus
from unbraid.tasks.common.examples import Example, gather
from unbraid.tasks.common.heads import PairScorer, at
from unbraid.tasks.common.queries import with_next_turn
from unbraid.tasks.common.task import Record, Scores, Task
from unbraid.tasks.pointing import GIFT_DEFAULTS, GIFT_TOKENS

_NEGATIVES = 9


class Selection(Task):
    """An example's `detail` is the rows of its candidates' texts, the true one first.

    Each candidate takes the true reply's slot and speaker, so only the text tells them apart.
    """

    chosen_by = "mrr"
    needs = f"more than {_NEGATIVES} different replies"
    defaults = GIFT_DEFAULTS | {"training.epochs": 2.0, "training.batch": 32}
    token_defaults = GIFT_TOKENS | {"tokens.layout": "pair", "tokens.shared_words": True}
    strips_names = True
    hides = "text"
    has_forms = False

    def __init__(self, config: TaskConfig, token_encoder: TokenEncoder | None) -> None:
        super().__init__(config, token_encoder)
        self.match = nn.Sequential(nn.Dropout(0.1), nn.Linear(self.encoder.width, 1))
        self.scorer = PairScorer(self.encoder.width, config) if config.cues else None

    def examples(self, corpus: Corpus) -> list[Example]:
        """Draw each reply's negatives from the split's other replies, the same for every seed."""
        table, rng = corpus.table, np.random.default_rng(0)
        replies = np.flatnonzero(table["asked"] & (table["position"] > 0) & (table["gold"] != 0))
        if len({corpus.texts[row] for row in replies}) <= _NEGATIVES:
            return []
        examples = []
        for row in replies.tolist():
            candidates = {corpus.texts[row]: row}
            while len(candidates) <= _NEGATIVES:
                for other in rng.choice(replies, _NEGATIVES + 1 - len(candidates)).tolist():
                    candidates.setdefault(corpus.texts[other], other)
            examples.append(
                Example(corpus.window(row, self.config.length), 0, [*candidates.values()])
            )
        return examples

    def inputs(self, corpus: Corpus, examples: Sequence[Example]) -> dict[str, Tensor]:
        repeated = [example for example in examples for _ in example.detail]
        responses = [row for example in examples for row in example.detail]
        return gather(corpus, repeated, self.config, hides=self.hides, responses=responses)

    def training_batch(
        self, corpus: Corpus, examples: Sequence[Example], rng: np.random.Generator, how: Training
    ) -> dict[str, Tensor]:
        drawn = rng.random((len(examples), _NEGATIVES)).argsort(1)[:, : how.negatives] + 1
        fewer = [
            replace(example, detail=[example.detail[n] for n in (0, *picks)])
            for example, picks in zip(examples, drawn, strict=True)
        ]
        labels = (torch.arange(how.negatives + 1) == 0).float().repeat(len(examples))
        return self.inputs(corpus, fewer) | {"label": labels}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        loss = nn.functional.binary_cross_entropy_with_logits(self._logits(batch), batch["label"])
        return {"selection": loss}

    def answer(self, corpus: Corpus, examples: Sequence[Example], batch: Batch) -> list[Record]:
        parts = self._logits(batch).split([len(example.detail) for example in examples])
        return [_record(part.tolist()) for part in parts]

    def score(self, examples: Sequence[Example], records: Sequence[Record]) -> Scores:
        return dict(metrics.selection_scores([record["scores"] for record in records]))

    def rules(
        self, corpus: Corpus, examples: Sequence[Example], train: Callable[[], Corpus | None]
    ) -> dict[str, list[Record]]:
        vectors, words, rarity = (corpus.table[name] for name in ("vectors", "words", "rarity"))
        similar, shared = [], []
        for example in examples:
            context = example.rows[:-1]
            similar.append(_record((vectors[example.detail] @ vectors[context].T).max(1).tolist()))
            same = words[example.detail][:, :, None] == words[context].ravel()
            shared.append(_record((same * rarity[context].ravel() ** 2).max(2).sum(1).tolist()))
        return {"most shared rare words": shared, "most like a context message": similar}

    def predict(
        self,
        channels: Sequence[LabelledChannel],
        *,
        candidates: Sequence[str] = (),
        speaker: str | None = None,
    ) -> list[Record]:
        """Rank the candidates, best first, as `speaker`'s next message in each channel."""
        if isinstance(candidates, str) or not candidates or not all(map(str.strip, candidates)):
            raise InputError("selection needs a list of candidate replies, none of them empty")
        corpus = self.corpus([with_next_turn(c, speaker) for c in channels], candidates)
        rows = [corpus.extras[text] for text in candidates]
        examples = [
            Example(corpus.window(int(row), self.config.length), detail=rows)
            for row in np.flatnonzero(corpus.table["asked"] & (corpus.table["position"] > 0))
        ]
        records = []
        for example, record in zip(examples, self.ask(corpus, examples), strict=True):
            chances = torch.tensor(record["scores"]).softmax(0).tolist()
            ranked = sorted(zip(candidates, chances, strict=True), key=lambda entry: -entry[1])
            ranking = [{"text": text, "probability": round(p, 4)} for text, p in ranked]
            channel = corpus.messages[example.rows[0]].channel
            records.append({"channel": channel, "answer": ranked[0][0], "ranking": ranking})
        return records

    def _logits(self, batch: Batch) -> Tensor:
        if isinstance(self.encoder, TokenEncoder):
            states, _, summary, *_ = self.encode(batch)
        else:
            states = self.states(batch)
            summary = at(states, batch["last"])
        logits = self.match(summary)[:, 0].float()
        if self.scorer:
            return logits + self.scorer(states, batch, batch["last"][:, None])[:, 0].logsumexp(-1)
        return logits


def _record(scores: list[float]) -> Record:
    """The answer is a candidate's number. Of tied ones it is the last, so a tie is a miss."""
    return {"answer": len(scores) - 1 - int(np.argmax(scores[::-1])), "scores": scores}
