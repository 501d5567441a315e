"""`qa`: find the span of a dialogue that answers a question, or say that there is none."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from unbraid import metrics
from unbraid.nn import TokenEncoder
from unbraid.nn.backbones import check_pooler
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.nn.token_encoder import EncodedTokens
from unbraid.tasks.common.config import TaskConfig, Training
from unbraid.tasks.common.corpus import TaskCorpus
from unbraid.tasks.common.examples import Example, Inputs, Labelled, gather
from unbraid.tasks.common.heads import at, binary_loss, mlp, one_slot, pair
from unbraid.tasks.common.questions import QuestionTask
from unbraid.tasks.common.task import Record
from unbraid.trainers.objective import surprise

_BEAM = 5


class QuestionAnswering(QuestionTask):
    """The paper's reader. The question takes the response's slot."""

    has_threshold = True
    defaults = {  # noqa: RUF012
        "encoder": "token",
        "backbone": "cross-encoder/ms-marco-MiniLM-L6-v2",
        "length": 16,
        "tokens": {"layout": "plain", "max_tokens": 384, "shared_words": True},
        "training.dev_limit": 1_000,
    }

    def __init__(self, config: TaskConfig, token_encoder: TokenEncoder | None) -> None:
        super().__init__(config, token_encoder)
        check_pooler(str(config.backbone), self.encoder, "telling unanswerable questions")
        width = self.encoder.width
        self.first = nn.Linear(width, 1)
        self.end_token, self.end_first = nn.Linear(width, width), nn.Linear(width, width)
        self.end = nn.Sequential(nn.Tanh(), nn.LayerNorm(width), nn.Linear(width, 1))
        self.unanswerable = mlp(width, width, 1)
        self.key = nn.Linear(4 * width, 1) if self.adapts else None

    def inputs(self, corpus: TaskCorpus, examples: Sequence[Example]) -> Inputs:
        questions = [corpus.extras[example.detail] for example in examples]
        return gather(
            corpus, examples, self.config, responses=questions, appended=True, scored="none"
        )

    def training_batch(
        self, corpus: TaskCorpus, examples: Sequence[Example], rng: Generator, settings: Training
    ) -> Labelled[Inputs]:
        """A label is the answer's slot, first and last token, or −1s; and 1 if there is none."""
        spans = np.array([[-1, -1, -1, not example.gold.answers] for example in examples])
        for span, example in zip(spans, examples, strict=True):
            if example.gold.span:
                position, start, stop = example.gold.span
                slot = position - corpus.rows.position[example.rows.start]
                offsets = self._offsets(corpus, example.rows[slot]) if slot >= 0 else []
                if inside := [n for n, (a, b) in enumerate(offsets) if a < stop and b > start]:
                    span[:3] = slot, inside[0], inside[-1]
        return Labelled(self.inputs(corpus, examples), torch.from_numpy(spans))

    def forward(self, labelled: Labelled[Inputs]) -> dict[str, Tensor]:
        batch, (slot, first, last, has_none) = labelled.inputs, labelled.labels.T
        encoded = self.encode(batch)
        none = self.unanswerable(encoded.summary)[:, 0].float()
        losses = {"none": binary_loss(none, has_none.float()) / 2}
        if self.adapts:
            marked = one_slot(batch, slot) & encoded.present
            losses["key"] = surprise(self._key_logits(encoded, batch), marked).mean()
            encoded = self.encode(batch, marked)
        owned = (encoded.sequence.owners == slot[:, None]) & (slot[:, None] >= 0)
        starts, ends = (owned & (encoded.sequence.offsets == n[:, None]) for n in (first, last))
        end_logits = self._end_logits(encoded, starts.long().argmax(1, keepdim=True))[:, 0]
        total = surprise(self._start_logits(encoded), starts)
        total = total + surprise(end_logits, ends & starts.any(1, keepdim=True))
        return losses | {"span": total.sum() / (2 * starts.sum().clamp(min=1))}

    def answer(
        self, corpus: TaskCorpus, examples: Sequence[Example], batch: Inputs
    ) -> list[Record]:
        encoded = self.encode(batch)
        nones = self.unanswerable(encoded.summary)[:, 0].float().sigmoid().tolist()
        if self.adapts:
            slots = self._key_logits(encoded, batch).argmax(-1)
            encoded = self.encode(batch, one_slot(batch, slots))
        chances, starts = self._start_logits(encoded).log_softmax(-1).topk(_BEAM)
        joint = chances[..., None] + self._end_logits(encoded, starts).log_softmax(-1)
        chances, best = joint.flatten(1).max(-1)
        starts, ends = at(starts, best // joint.shape[2]), best % joint.shape[2]

        records, (_, owners, offsets, _) = [], encoded.sequence
        for n, example in enumerate(examples):
            row = example.rows[min(int(owners[n, starts[n]]), len(example.rows) - 1)]
            first, last = int(offsets[n, starts[n]]), int(offsets[n, ends[n]])
            spans = self._offsets(corpus, row)[first : last + 1] or [(0, 0)]
            text = corpus.texts[row][spans[0][0] : spans[-1][1]]
            record = {
                "answer": "" if nones[n] > self.config.threshold else text,
                "span": text,
                "message": corpus.messages[row].id,
                "unanswerable": round(nones[n], 4),
                "confidence": round((1 - nones[n]) * float(chances[n].exp()), 4),
            }
            records.append(record)
        return records

    def threshold(self, examples: Sequence[Example], records: Sequence[Record]) -> float:
        pairs = zip(examples, records, strict=True)
        span_f1 = np.array([metrics.answer_scores(r["span"], e.gold.answers)[1] for e, r in pairs])
        # What each example's F1 gains if the model says that it has no answer.
        gains = 100 * np.array([not example.gold.answers for example in examples]) - span_f1
        nones = np.array([record["unanswerable"] for record in records])
        return max(range(5, 100, 5), key=lambda n: gains[nones > n / 100].sum()) / 100

    def _offsets(self, corpus: TaskCorpus, row: int) -> list[tuple[int, int]]:
        return self.encoder.tokenise([corpus.texts[row]]).pieces[0].offsets

    def _key_logits(self, encoded: EncodedTokens, batch: Inputs) -> Tensor:
        """Score each message as the one that holds the answer, (batch, slots)."""
        assert self.key is not None
        states = encoded.messages
        question = at(states, batch["last"])[:, None].expand_as(states)
        logits = self.key(pair(states, question))[..., 0].float()
        return logits.masked_fill(~encoded.present | batch["response"], IMPOSSIBLE)

    def _start_logits(self, encoded: EncodedTokens) -> Tensor:
        _, owners, offsets, _ = encoded.sequence
        in_context = (offsets >= 0) & (owners < owners.max(1, keepdim=True).values)
        return self.first(encoded.tokens)[..., 0].float().masked_fill(~in_context, IMPOSSIBLE)

    def _end_logits(self, encoded: EncodedTokens, starts: Tensor) -> Tensor:
        """Score each end for each start, (batch, starts, tokens). A span stays in its message."""
        tokens, (_, owners, offsets, _) = encoded.tokens, encoded.sequence
        firsts = tokens.gather(1, starts[..., None].expand(-1, -1, tokens.shape[2]))
        logits = self.end(self.end_token(tokens)[:, None] + self.end_first(firsts)[:, :, None])
        later = offsets[:, None] >= offsets.gather(1, starts).clamp(min=0)[..., None]
        possible = later & (owners[:, None] == owners.gather(1, starts)[..., None])
        return logits[..., 0].float().masked_fill(~possible, IMPOSSIBLE)
