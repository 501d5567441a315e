"""The text encoder's chat layers: from the backbone's reading of a text to what a linker needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import BertConfig
from transformers.models.bert.modeling_bert import BertLayer

from unbraid.features.rows import MATCH_WIDTH
from unbraid.models.multilingual import SUBJECT_WIDTH
from unbraid.settings import require

EPSILON = 1e-5
#: Keeps the outputs as small as the numbers of a unit vector.
OUTPUT_SCALE = 0.125
#: Texts are padded in so many groups of like length.
_GROUPS = 4


@dataclass(frozen=True, kw_only=True)
class ChatShape:
    """The size of the chat layers.

    Attributes:
        layers, width, heads: Of the transformer layers over the backbone's token states.
        inner_width: Of the layer that joins their summary with the two sentence vectors.
    """

    layers: int = 1
    width: int = 128
    heads: int = 4
    inner_width: int = 512
    dropout: float = 0.15

    def __post_init__(self) -> None:
        require(self.width % self.heads == 0, "width must be a multiple of heads")


class ChatParts(NamedTuple):
    """The tuned parts of each text's vector.

    Attributes:
        subject: Of unit length, and alike for messages of one thread, (texts, SUBJECT_WIDTH).
        as_reply, as_parent: The product of one text's first with another's second says how well
            the one answers the other, (texts, MATCH_WIDTH).
    """

    subject: Tensor
    as_reply: Tensor
    as_parent: Tensor


class ChatLayers(nn.Module):
    """`trainers.encoder.packing.pack_chat_layers` writes the same computation as ONNX."""

    def __init__(self, shape: ChatShape, backbone_width: int) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.norm, self.narrow = (
            nn.LayerNorm(backbone_width, EPSILON),
            nn.Linear(backbone_width, width),
        )
        bert = BertConfig(
            hidden_size=width,
            num_attention_heads=shape.heads,
            intermediate_size=2 * width,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            layer_norm_eps=EPSILON,
        )
        bert._attn_implementation = "sdpa"
        self.layers = nn.ModuleList(BertLayer(bert) for _ in range(shape.layers))
        self.meaning_norm = nn.LayerNorm(backbone_width, EPSILON)
        self.static_norm = nn.LayerNorm(SUBJECT_WIDTH, EPSILON)
        self.join = nn.Linear(2 * width + backbone_width + SUBJECT_WIDTH, shape.inner_width)
        self.out = nn.Linear(shape.inner_width, SUBJECT_WIDTH + 2 * MATCH_WIDTH)
        self.drop = nn.Dropout(shape.dropout)

    def forward(self, states: Sequence[Tensor], meaning: Tensor, static: Tensor) -> ChatParts:
        """Take each text's `Reading.states`, its `Reading.meaning`, and its static vector."""
        order = torch.tensor([len(text) for text in states]).argsort()
        groups = [[states[n] for n in group.tolist()] for group in order.chunk(_GROUPS)]
        summary = torch.cat([self._summary(group) for group in groups])[order.argsort()]
        known = torch.cat([summary, self.meaning_norm(meaning), self.static_norm(static)], -1)
        inner = self.drop(nn.functional.gelu(self.join(self.drop(known))))
        change, as_reply, as_parent = (self.out(inner) * OUTPUT_SCALE).split(
            [SUBJECT_WIDTH, MATCH_WIDTH, MATCH_WIDTH], -1
        )
        return ChatParts(nn.functional.normalize(static + change, dim=-1), as_reply, as_parent)

    def _summary(self, texts: list[Tensor]) -> Tensor:
        """Return each text's first token, and the largest values of all, (texts, 2 × width)."""
        padded = nn.utils.rnn.pad_sequence(texts, batch_first=True).to(self.narrow.weight)
        real = padded.any(-1)
        tokens = self.narrow(self.norm(padded))
        for layer in self.layers:
            tokens = layer(tokens, real[:, None, None])
        return torch.cat([tokens[:, 0], tokens.masked_fill(~real[..., None], -1e4).amax(1)], -1)
