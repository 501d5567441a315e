"""The `token` encoder: a whole dialogue as one sequence through a Hugging Face encoder."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from unbraid.nn.encoder import Batch
from unbraid.threader.config import TokenConfig

PADDING = -1


class Encoded(NamedTuple):
    """All that one pass gives.

    Attributes:
        messages: The mean final state of each message's span, (batch, messages, width).
        present: Which messages were not truncated away, (batch, messages).
        summary: The pooled [CLS], or the raw one if the backbone has no pooler, (batch, width).
        masked_states, masked_ids: The final state and the true id of each masked token.
    """

    messages: Tensor
    present: Tensor
    summary: Tensor
    masked_states: Tensor
    masked_ids: Tensor


class TokenEncoder(nn.Module):
    """An `Encoder` over `[CLS] #speaker1#: U1 [SEP] #speaker2#: U2 [SEP] ...` (Li et al., 2023).

    Speakers are numbered by first appearance, and a long dialogue loses tokens from the left.
    The addressee embedding joins the word embeddings, so the backbone itself is unchanged.

    The batch holds:
        tokens: Each message's ids, (batch, messages, length), padded with PADDING.
        real: False for messages that are padding, (batch, messages).
        response: Optional. True for the message in segment 1, (batch, messages).
        masked: Optional. What to replace with [MASK], (batch, messages, 1 + length): the number
            in the speaker's tag, then each token.
    """

    tags: Tensor
    tag_numbers: Tensor

    def __init__(self, backbone: Any, tokenizer: Any, config: TokenConfig) -> None:
        super().__init__()
        self.backbone, self.tokenizer, self.config = backbone, tokenizer, config
        self.width = backbone.config.hidden_size
        # RoBERTa's positions start at 2.
        self._max_tokens = min(config.max_tokens, backbone.config.max_position_embeddings - 2)
        self.addressee = nn.Parameter(torch.empty(2, backbone.get_input_embeddings().embedding_dim))
        self.reset_addressee()

        names = [f"#speaker{number or ''}#:" for number in range(config.max_messages + 1)]
        pieces = tokenizer(names, add_special_tokens=False, return_offsets_mapping=True)
        numbers = [
            [any(map(str.isdigit, name[start:end])) for start, end in offsets]
            for name, offsets in zip(names, pieces["offset_mapping"], strict=True)
        ]
        self.register_buffer("tags", _padded(pieces["input_ids"], PADDING), persistent=False)
        self.register_buffer("tag_numbers", _padded(numbers, False), persistent=False)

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
        if parents is not None:
            raise ValueError("the token encoder does not attend over a reply graph")
        return self.encode(batch, speakers=speakers, marked=marked).messages

    def encode(
        self, batch: Batch, *, speakers: Tensor | None = None, marked: Tensor | None = None
    ) -> Encoded:
        ids, owners, masked = self._sequence(batch, speakers)
        slots = torch.arange(batch["real"].shape[1], device=ids.device)
        spans = owners[:, None, :] == slots[:, None]

        def spread(flags: Tensor | None) -> Tensor:
            """From a flag for each message to a 0 or 1 for each token."""
            return ids * 0 if flags is None else (spans & flags[:, :, None]).any(1).long()

        shown = ids.masked_fill(masked, self.tokenizer.mask_token_id).clamp(min=0)
        words = self.backbone.get_input_embeddings()(shown) + self.addressee[spread(marked)]
        has_segments = getattr(self.backbone.config, "type_vocab_size", 0) > 1
        segments = {"token_type_ids": spread(batch.get("response"))} if has_segments else {}
        output = self.backbone(
            inputs_embeds=words, attention_mask=(ids != PADDING).long(), **segments
        )

        states, sizes = output.last_hidden_state, spans.sum(2, keepdim=True)
        pooled = getattr(output, "pooler_output", None)
        return Encoded(
            messages=spans.to(states.dtype) @ states / sizes.clamp(min=1),
            present=sizes[..., 0] > 0,
            summary=states[:, 0] if pooled is None else pooled,
            masked_states=states[masked],
            masked_ids=ids[masked],
        )

    def _sequence(self, batch: Batch, speakers: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Return each token's id, its message, and whether it is masked: (batch, tokens)."""
        tokens, real = batch["tokens"].long(), batch["real"]
        numbers = _numbered(real.long() * 0 if speakers is None else speakers * real)
        closing = torch.full_like(tokens[..., :1], self.tokenizer.sep_token_id)
        pieces = torch.cat([self.tags[numbers], tokens, closing], dim=2)
        hidden = torch.zeros_like(pieces, dtype=torch.bool)
        if (asked := batch.get("masked")) is not None:
            hidden[..., :-1] = torch.cat(
                [self.tag_numbers[numbers] & asked[..., :1], asked[..., 1:]], 2
            )

        kept = ((pieces != PADDING) & real[..., None]).flatten(1)
        kept &= kept.flip(1).cumsum(1).flip(1) < self._max_tokens
        rows, sources = kept.nonzero(as_tuple=True)
        places = rows, kept.cumsum(1)[rows, sources]
        ids = pieces.new_full((len(pieces), 1 + int(kept.sum(1).max())), PADDING)
        owners, masked = ids.clone(), torch.zeros_like(ids, dtype=torch.bool)
        ids[:, 0] = self.tokenizer.cls_token_id
        ids[places] = pieces.flatten(1)[rows, sources]
        owners[places] = sources // pieces.shape[2]
        masked[places] = hidden.flatten(1)[rows, sources]
        return ids, owners, masked


def _numbered(speakers: Tensor) -> Tensor:
    """Renumber each row's speakers from 1, by first appearance. 0 stays 0."""
    first = (speakers[:, :, None] == speakers[:, None]).long().argmax(2)
    is_new = (first == torch.arange(speakers.shape[1], device=speakers.device)) & (speakers != 0)
    return is_new.cumsum(1).gather(1, first) * (speakers != 0)


def _padded(rows: list[list[Any]], value: int) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, value)
