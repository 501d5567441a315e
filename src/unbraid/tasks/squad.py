"""`qa` with no training, by a public reader that has learned SQuAD."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import Tensor

from unbraid.errors import TrainingError
from unbraid.models.folder import CONFIG
from unbraid.nn import TokenEncoder
from unbraid.nn.backbones import load_span_reader
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.tasks.common.config import TaskConfig
from unbraid.tasks.common.corpus import TaskCorpus
from unbraid.tasks.common.examples import Example
from unbraid.tasks.common.questions import QuestionTask
from unbraid.tasks.common.task import Record

DEFAULT_READER = "deepset/tinyroberta-squad2"

_MOST_TOKENS, _LONGEST_ANSWER = 512, 30


class SquadReader(QuestionTask):
    """A Hugging Face span reader, given the question and then the dialogue as one paragraph.

    An answer stays within one message. There is none if the first token outscores every span,
    which is how a reader of SQuAD 2.0 abstains.
    """

    piece_chars, passage_chars = 600, 1_200

    def __init__(self, folder: Path, name: str) -> None:
        reader, tokenizer = load_span_reader(folder)
        config = TaskConfig(task="qa", encoder="token", backbone=name, length=16, vector_width=0)
        super().__init__(config, TokenEncoder(reader.base_model, tokenizer, config.tokens))
        self.reader = reader
        self._most = min(_MOST_TOKENS, reader.config.max_position_embeddings - 2)

    def training_batch(self, *_: Any) -> NoReturn:
        raise TrainingError("a public reader is used as it is; finetune qa trains one on chat")

    def inputs(self, corpus: TaskCorpus, examples: Sequence[Example]) -> dict[str, Tensor]:
        """Return the reader's inputs, and two more.

        `offset_mapping` is each token's characters in its paragraph, (batch, tokens, 2), and
        `owners` its message's slot, or −1 outside the paragraph, (batch, tokens).
        """
        paragraphs = [" ".join(corpus.texts[row] for row in example.rows) for example in examples]
        found = self.encoder.tokenizer(
            [_encodable(example.detail) for example in examples],
            [*map(_encodable, paragraphs)],
            truncation=True,
            max_length=self._most,
            padding=True,
            split_special_tokens=True,  # "[SEP]" in a message is text.
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        owners = []
        for n, example in enumerate(examples):
            ends = torch.tensor([*accumulate(len(corpus.texts[row]) + 1 for row in example.rows)])
            slots = (found["offset_mapping"][n, :, 1:] > ends).sum(1)
            owners.append(slots.where(torch.tensor([s == 1 for s in found.sequence_ids(n)]), -1))
        return {**found, "owners": torch.stack(owners)}

    def answer(
        self, corpus: TaskCorpus, examples: Sequence[Example], batch: dict[str, Tensor]
    ) -> list[Record]:
        owners, offsets = batch.pop("owners"), batch.pop("offset_mapping").tolist()
        output, places = self.reader(**batch), torch.arange(owners.shape[1], device=owners.device)
        firsts, lasts = (
            logits.masked_fill((owners < 0) & (places > 0), IMPOSSIBLE).log_softmax(-1)
            for logits in (output.start_logits, output.end_logits)
        )
        sizes = places - places[:, None]
        possible = (
            (owners[:, :, None] == owners[:, None]) & (sizes >= 0) & (sizes < _LONGEST_ANSWER)
        )
        spans = (firsts[:, :, None] + lasts[:, None]).masked_fill(~possible, IMPOSSIBLE)
        chances, best = spans.flatten(1).max(1)

        records = []
        for n, example in enumerate(examples):
            first, last = divmod(int(best[n]), len(places))
            paragraph = " ".join(corpus.texts[row] for row in example.rows)
            record = {
                "answer": paragraph[offsets[n][first][0] : offsets[n][last][1]].strip(),
                "message": corpus.messages[example.rows[int(owners[n, first])]].id,
                "confidence": round(float(chances[n].exp()), 4),
            }
            records.append(record)
        return records


def is_span_reader(folder: Path) -> bool:
    """Return whether the folder holds a Hugging Face model for extractive question answering."""
    with suppress(OSError, ValueError, TypeError, KeyError):  # Loading it will name the damage.
        config = json.loads((folder / CONFIG).read_bytes())
        return "unbraid" not in config and "ForQuestionAnswering" in str(config["architectures"])
    return False


def _encodable(text: str) -> str:
    """Replace lone surrogates, which tokenizers refuse, one character for one."""
    return text.encode("utf-8", "replace").decode()
