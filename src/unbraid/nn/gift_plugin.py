"""GIFT for Hugging Face encoders, through the library's own attention interface."""

from typing import Any

import transformers
from torch import Tensor, nn
from transformers.masking_utils import eager_mask

from unbraid.errors import ModelError
from unbraid.nn.gift import GraphWeights, graph_attention

_NAME = "unbraid_gift"


def add_gift(model: Any, *, ablation: str = "none") -> GraphWeights:
    """Give a BERT-like model graph-induced attention, in place, and return its new weights.

    The model then takes one more argument, `edge_types`, shaped (batch, tokens, tokens). Its
    output is unchanged until the weights, which it holds as `graph_weights`, are trained.

        add_gift(model)
        model(**inputs, edge_types=edge_types(parents, owners))

    Args:
        ablation: `no-reply`, `no-direction` or `no-self` ties weights as in the paper.
    """
    if hasattr(model, "graph_weights"):
        raise ModelError("this model has GIFT already")
    layers = [part for part in model.modules() if type(part).__name__.endswith("SelfAttention")]
    if (
        not layers
        or not model.is_backend_compatible()
        or getattr(model.config, "is_decoder", False)
    ):
        raise ModelError(f"GIFT needs a BERT-like encoder, which {type(model).__name__} is not")
    weights = GraphWeights(len(layers), ablation).to(model.device)
    transformers.AttentionInterface.register(_NAME, _attention)
    # Without a mask function of the same name, the library drops the padding mask silently.
    transformers.AttentionMaskInterface.register(_NAME, eager_mask)
    model.set_attn_implementation(_NAME)
    for depth, layer in enumerate(layers):
        layer.gift_depth = depth
    model.graph_weights = weights
    model.register_forward_pre_hook(_pass_weights, with_kwargs=True)
    return weights


def _pass_weights(model: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    return args, kwargs | {"graph_weights": model.graph_weights}


def _attention(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    *,
    dropout: float = 0.0,
    edge_types: Tensor | None = None,
    graph_weights: GraphWeights | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    scale = None
    if edge_types is not None:
        if graph_weights is None:
            raise ModelError("give edge_types to the model that add_gift got, not to a part of it")
        scale = graph_weights(layer.gift_depth, edge_types).to(query.dtype)
    bias = query.new_zeros(()) if mask is None else mask.to(query.dtype)
    attended = graph_attention(query, key, value, bias=bias, scale=scale, dropout=dropout)
    return attended.transpose(1, 2).contiguous(), None
