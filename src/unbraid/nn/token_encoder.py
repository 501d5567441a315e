"""The `token` encoder: a whole dialogue as one sequence through a Hugging Face encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.features.table import Array
from unbraid.models.config import TokenConfig
from unbraid.nn.encoder import N_SPEAKERS, Batch, Encoded, Encoder, Tokenised, numbered
from unbraid.nn.gift import edge_types
from unbraid.nn.gift_plugin import add_gift
from unbraid.nn.layouts import PADDING, Joiner, TokenSequence
from unbraid.nn.precision import lowered

#: About how many tokens go through the backbone at once on a CPU.
_CPU_TOKENS = 400


@dataclass(frozen=True)
class EncodedTokens(Encoded):
    """What a pass of the `token` encoder gives.

    A message's state is the mean of its tokens', or in the `cls` layout that of its own [CLS].
    The summary is the pooled [CLS], or the raw one if the backbone has no pooler.

    Attributes:
        tokens: Each token's final state, (batch, tokens, width).
        sequence: What those tokens are.
    """

    tokens: Tensor
    sequence: TokenSequence


class TokenEncoder(Encoder):
    """An `Encoder` over a backbone. `unbraid.nn.layouts` shows the sequences that it reads.

    The addressee, speaker and shared-word embeddings join the word embeddings, so the backbone
    itself is unchanged. To attend over `parents`, call `use_graphs` first.

    The batch holds:
        tokens: Each message's ids, (batch, messages, length), padded with PADDING.
        real: False for messages that are padding, (batch, messages).
        response: Optional. True for the messages in segment 1, (batch, messages).
        masked: Optional. What to replace with [MASK], (batch, messages, 1 + length): the number
            in the speaker's tag, then each token.
    """

    rereads = True
    dialogues_at_once = 16

    def __init__(self, backbone: Any, tokenizer: Any, config: TokenConfig) -> None:
        super().__init__()
        self.backbone, self.tokenizer, self.config = backbone, tokenizer, config
        self.width = backbone.config.hidden_size
        set_dropout(backbone, config.dropout)
        # RoBERTa's positions start at 2.
        most = min(config.max_tokens, backbone.config.max_position_embeddings - 2)
        self.join = Joiner(tokenizer, config, most)
        size = backbone.get_input_embeddings().embedding_dim
        self.addressee = nn.Parameter(torch.empty(2, size))
        self.reset_addressee()
        # These start at zero, where the encoder is the backbone as it was.
        self.speakers = _zeros(N_SPEAKERS, size) if config.speaker_embedding else None
        self.shared_words = _zeros(2, size) if config.shared_words else None

    def tokenise(self, texts: Sequence[str]) -> Tokenised:
        most = self.config.message_tokens
        ids = np.full((len(texts), most), PADDING, np.int32)
        if not texts:
            return Tokenised(ids, [])
        pieces = self.tokenizer(
            [text[: 20 * most].encode("utf-8", "replace").decode() for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,  # "[SEP]" in a message is text.
            truncation=True,
            max_length=most,
        ).encodings
        for row, found in zip(ids, pieces, strict=True):
            row[: len(found)] = found.ids
        return Tokenised(ids, pieces)

    def reach(self, tokens: Array) -> Array:
        return self.join.reach((tokens != PADDING).sum(1), self.config.layout)

    def use_graphs(self, ablation: str) -> None:
        add_gift(self.backbone, ablation=ablation)

    def reset_addressee(self) -> None:
        """Start with row 0 at zero, so that unmarked text is what the backbone knows."""
        with torch.no_grad():
            self.addressee[0].zero_()
            self.addressee[1].normal_(std=0.02)

    def forward(
        self,
        batch: Batch,
        *,
        speakers: Tensor | None = None,
        marked: Tensor | None = None,
        parents: Tensor | None = None,
    ) -> Tensor:
        return self.encode(batch, speakers=speakers, marked=marked, parents=parents).messages

    def encode(
        self,
        batch: Batch,
        *,
        speakers: Tensor | None = None,
        marked: Tensor | None = None,
        parents: Tensor | None = None,
        layout: str | None = None,
    ) -> EncodedTokens:
        real, layout = batch["real"], layout or self.config.layout
        numbers = self._numbers(real, speakers)
        sequence = self.join(batch, numbers, layout)
        ids, owners = sequence.ids, sequence.owners
        segments = _spread(batch.get("response"), owners)

        shown = ids.masked_fill(sequence.masked, self.tokenizer.mask_token_id).clamp(min=0)
        words = self.backbone.get_input_embeddings()(shown)
        words = words + nn.functional.embedding(_spread(marked, owners), self.addressee)
        if self.speakers:
            spoken = _spread(numbers.clamp(max=N_SPEAKERS - 1), owners)
            if layout == "pair":
                spoken = spoken * ((sequence.offsets >= 0) | (segments == 1))
            words = words + self.speakers(spoken)
        if self.shared_words:
            text = sequence.offsets >= 0
            across = (segments[:, :, None] != segments[:, None]) & text[:, None]
            shared = ((shown[:, :, None] == shown[:, None]) & across).any(2) & text
            words = words + self.shared_words(shared.long())

        options = {"inputs_embeds": words, "attention_mask": (ids != PADDING).long()}
        if getattr(self.backbone.config, "type_vocab_size", 0) > 1:
            options["token_type_ids"] = segments
        if parents is not None:
            if not hasattr(self.backbone, "graph_weights"):
                raise ValueError("to attend over a reply graph, call add_gift on the backbone")
            # The opening [CLS] belongs to the first message.
            options["edge_types"] = edge_types(parents, torch.maximum(owners, owners[:, 1:2]))
        states, summary = self._read_by_length(options)

        spans = _spans(owners, real)
        if layout == "cls":
            spans = spans & (spans.cumsum(2) == 1)
        sizes = spans.sum(2, keepdim=True)
        return EncodedTokens(
            messages=spans.to(states.dtype) @ states / sizes.clamp(min=1),
            present=sizes[..., 0] > 0,
            summary=summary,
            tokens=states,
            sequence=sequence,
        )

    def present(self, batch: Batch, speakers: Tensor) -> Tensor:
        """Return `encode`'s `present` without running the backbone."""
        sequence = self.join(batch, self._numbers(batch["real"], speakers), self.config.layout)
        return _spans(sequence.owners, batch["real"]).any(2)

    def read_alone(self, tokens: Tensor) -> Tensor:
        """Return a unit vector for each message, read with no other: (..., length) to (..., width).

        Read in one sequence, messages blend, and their states no longer show which are alike.
        The added embeddings stay out: they are the same for every message, and drown the words.
        """
        distinct, places = tokens.flatten(0, -2).unique(dim=0, return_inverse=True)
        real = distinct.new_ones(len(distinct), 1, dtype=torch.bool)
        ids = self.join({"tokens": distinct[:, None], "real": real}, real.long(), "plain").ids
        mask = (ids != PADDING).long()
        states = self._read_by_length({"input_ids": ids.clamp(min=0), "attention_mask": mask})[0]
        vectors = nn.functional.normalize((states * mask[..., None]).sum(1))
        return vectors[places].view(*tokens.shape[:-1], -1)

    def _numbers(self, real: Tensor, speakers: Tensor | None) -> Tensor:
        people = real.long() * 0 if speakers is None else speakers * real
        return numbered(people, from_end=self.config.number_from_end)

    def _read_by_length(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Run the backbone, and return the tokens' states and each dialogue's summary.

        On a CPU padding costs as much as text, so dialogues of like length go through together.
        """
        mask = inputs["attention_mask"]
        lengths, states, summaries = mask.sum(1), [], []
        order = lengths.argsort(stable=True)
        at_once = max(_CPU_TOKENS * len(mask) // int(lengths.sum()), 1)
        for rows in order.split(at_once if mask.is_cpu else len(mask)):
            size = int(lengths[rows].max())
            group = {name: values[rows, :size] for name, values in inputs.items()}
            if "edge_types" in group:
                group["edge_types"] = group["edge_types"][..., :size]
            with lowered():
                output = self.backbone(**group)
            found, pooled = output.last_hidden_state.float(), getattr(output, "pooler_output", None)
            states.append(nn.functional.pad(found, (0, 0, 0, mask.shape[1] - size)))
            summaries.append(found[:, 0] if pooled is None else pooled.float())
        return torch.cat(states)[order.argsort()], torch.cat(summaries)[order.argsort()]


def set_dropout(model: nn.Module, rate: float) -> None:
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate


def _spans(owners: Tensor, real: Tensor) -> Tensor:
    """Return whether each message owns each token, (batch, messages, tokens)."""
    return owners[:, None, :] == torch.arange(real.shape[1], device=owners.device)[:, None]


def _spread(values: Tensor | None, owners: Tensor) -> Tensor:
    """From a number for each message to one for each token. Tokens of no message get 0."""
    if values is None:
        return torch.zeros_like(owners)
    return values.long().gather(1, owners.clamp(min=0)) * (owners >= 0)


def _zeros(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.zeros(rows, width), freeze=False)
