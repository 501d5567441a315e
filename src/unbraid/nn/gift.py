"""Graph-induced attention (GIFT; Gu et al., ACL 2023), for any encoder."""

from enum import IntEnum

import torch
from torch import Tensor, nn


class Edge(IntEnum):
    """How the key's message stands to the query's."""

    INDIRECT = 0
    REPLY_TO = 1
    REPLIED_BY = 2
    SELF = 3


#: For each ablation, whose φ each `Edge` takes.
ABLATIONS = {
    "none": (0, 1, 2, 3),
    "no-reply": (0, 0, 0, 3),
    "no-direction": (0, 1, 1, 3),
    "no-self": (0, 1, 2, 0),
}


def edge_types(parents: Tensor, owners: Tensor | None = None) -> Tensor:
    """Return the `Edge` between every two messages or tokens, shaped (batch, queries, keys).

    Args:
        parents: Each message's parent as an index, shaped (batch, messages). A negative index,
            or the message's own, means that it has none.
        owners: Each token's message, (batch, tokens). Padding may hold any negative number.
    """
    index = torch.arange(parents.shape[1], device=parents.device)
    itself = index[:, None] == index
    reply_to = (parents[:, :, None] == index) & ~itself
    types = torch.where(reply_to.transpose(1, 2), int(Edge.REPLIED_BY), int(Edge.INDIRECT))
    types = torch.where(reply_to, int(Edge.REPLY_TO), types)
    types = torch.where(itself, int(Edge.SELF), types)
    if owners is None:
        return types
    owners, each = owners.clamp(min=0), torch.arange(len(owners), device=owners.device)
    return types.to(torch.uint8)[each[:, None, None], owners[:, :, None], owners[:, None]]


class GraphWeights(nn.Module):
    """φ: a scalar for each layer and edge type. They start at 1, where they change nothing."""

    def __init__(self, n_layers: int, ablation: str = "none") -> None:
        super().__init__()
        if ablation not in ABLATIONS:
            raise ValueError(f"ablation must be one of {', '.join(ABLATIONS)}, not {ablation!r}")
        self._ties = ABLATIONS[ablation]
        self.phi = nn.Parameter(torch.ones(n_layers, len(Edge)))

    def by_layer(self) -> Tensor:
        """Return the φ that each `Edge` gets after the ablation's ties, shaped (layers, 4)."""
        return self.phi.detach()[:, list(self._ties)]

    def forward(self, layer: int, types: Tensor) -> Tensor:
        """Return the scale of each attention logit, shaped (batch, 1, queries, keys)."""
        # A sum of masks has a much cheaper gradient than indexing has.
        phi = self.phi[layer]
        scale = phi[0].expand(types.shape)
        for edge in (Edge.REPLY_TO, Edge.REPLIED_BY, Edge.SELF):
            scale = scale + (phi[self._ties[edge]] - phi[0]) * (types == int(edge))
        return scale[:, None]


def graph_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    bias: Tensor,
    scale: Tensor | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Return softmax(φ · qᵀk / √d + bias) · v, for inputs shaped (batch, heads, length, d).

    The bias, which holds the mask, comes after φ: otherwise φ ≤ 0 would expose masked keys.
    """
    logits = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    logits = logits + bias if scale is None else torch.addcmul(bias, logits, scale)
    weights = logits.softmax(-1)
    return (nn.functional.dropout(weights, dropout) if dropout else weights) @ value
