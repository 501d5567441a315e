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


def edge_types(parents: Tensor) -> Tensor:
    """Return the `Edge` between every two messages, shaped (batch, queries, keys).

    Args:
        parents: Each message's parent as an index, shaped (batch, messages). A negative index,
            or the message's own, means that it has none.
    """
    index = torch.arange(parents.shape[1], device=parents.device)
    itself = index[:, None] == index
    reply_to = (parents[:, :, None] == index) & ~itself
    types = torch.where(reply_to.transpose(1, 2), int(Edge.REPLIED_BY), int(Edge.INDIRECT))
    types = torch.where(reply_to, int(Edge.REPLY_TO), types)
    return torch.where(itself, int(Edge.SELF), types)


class GraphWeights(nn.Module):
    """φ: a scalar for each layer and edge type. They start at 1, where they change nothing."""

    def __init__(self, n_layers: int) -> None:
        super().__init__()
        self.phi = nn.Parameter(torch.ones(n_layers, len(Edge)))

    def forward(self, layer: int, types: Tensor) -> Tensor:
        """Return the scale of each attention logit, shaped (batch, 1, queries, keys)."""
        # A sum of masks has a much cheaper gradient than indexing has.
        phi = self.phi[layer]
        scale = phi[0].expand(types.shape)
        for edge in (Edge.REPLY_TO, Edge.REPLIED_BY, Edge.SELF):
            scale = scale + (phi[int(edge)] - phi[0]) * (types == int(edge))
        return scale[:, None]


def graph_attention(
    query: Tensor, key: Tensor, value: Tensor, *, bias: Tensor, scale: Tensor | None = None
) -> Tensor:
    """Return softmax(φ · qᵀk / √d + bias) · v, for inputs shaped (batch, heads, length, d).

    The bias, which holds the mask, comes after φ: otherwise φ ≤ 0 would expose masked keys.
    """
    logits = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    if scale is not None:
        logits = logits * scale
    return (logits + bias).softmax(-1) @ value
