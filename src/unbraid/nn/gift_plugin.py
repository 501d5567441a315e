"""GIFT for Hugging Face models, through the library's own attention interface.

Each family's `eager_attention_forward` multiplies qᵀk by an argument, `scaling`, and then adds the
mask. Given a tensor there, scaling · φ, it is graph-induced attention, and keeps whatever else the
family does: grouped keys, sliding windows, capped logits.
"""

import copy
import inspect
import os
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.masking_utils import eager_mask

from unbraid.errors import ModelError
from unbraid.nn import gift
from unbraid.nn.gift import GraphWeights

#: What GIFT adds to a model's `config.json`.
CONFIG_KEYS = ("gift_ablation", "attn_implementation")

_NAME = "unbraid_gift"
_GRAPH_ARGUMENTS = ("edge_types", "parents", "owners")
_NO_GRAPH = "got no graph: give it `parents` and `owners`, or `edge_types`"


def add_gift(model: Any, *, ablation: str = "none") -> GraphWeights:
    """Give a Hugging Face model graph-induced attention, in place, and return its new weights.

    The model then also takes a graph: `parents` and `owners`, or the `edge_types` made from them.
    Its output is unchanged until the weights, which it holds as `graph_weights`, are trained.
    `save_pretrained` keeps them, and `load_gift` brings them back.

    Args:
        ablation: `no-reply`, `no-direction` or `no-self` ties weights as in the paper.
    """
    if hasattr(model, "graph_weights"):
        raise ModelError("this model has GIFT already")
    _attach(model, ablation)
    if hasattr(model.config, "gift_ablation"):
        warnings.warn("GIFT's weights start at 1: load_gift reads the saved ones", stacklevel=2)
    # Another model, such as the baseline, may have been built from the same config.
    shared, own = model.config, copy.deepcopy(model.config)
    for part in model.modules():
        if getattr(part, "config", None) is shared:
            part.config = own
    own.gift_ablation = ablation
    # The public name is saved, so that a model loaded without its weights fails in `_attention`.
    own.attn_implementation = own._attn_implementation = _NAME
    model.__class__ = _gift_class(model.__class__)
    return model.graph_weights


def load_gift(name: str | os.PathLike[str], model_class: Any = None, **options: Any) -> Any:
    """Load a model that was saved after `add_gift`, from a folder or a hub id.

    Args:
        model_class: Such as `BertForMaskedLM`, or your own. If unset, the one that was saved.
        options: For `from_pretrained`.
    """
    source = {k: options[k] for k in ("revision", "subfolder", "token") if k in options}
    config, _ = transformers.PreTrainedConfig.get_config_dict(name, **source)
    if "gift_ablation" not in config:
        raise ModelError(f"{name} holds no GIFT model: use from_pretrained, and then add_gift")
    saved = config["architectures"][0]
    model_class = model_class or getattr(transformers, saved, object)
    if not issubclass(model_class, transformers.PreTrainedModel):
        raise ModelError(f"{name} was saved by {saved}: give such a class as model_class")
    options |= {"attn_implementation": _NAME, "output_loading_info": True}
    model, found = _gift_class(model_class).from_pretrained(name, **options)
    if "graph_weights.phi" in found["missing_keys"]:
        raise ModelError(f"{name} is damaged: GIFT's weights are missing")
    model.config.attn_implementation = _NAME
    return model


@dataclass
class _Graph:
    """What one forward pass hands to its attention layers.

    Attributes:
        types: The edges, (batch, tokens, tokens). Tokens generated later take the last one's.
        length: The tokens so far, those in the cache included.
        used: Whether any layer got it.
    """

    weights: GraphWeights
    types: Tensor
    length: int
    used: bool = False

    def scale(self, depth: int, n_queries: int, n_keys: int) -> Tensor:
        """Return φ for each attention logit, shaped (batch, 1, queries, keys)."""
        types, self.used = self.types, True
        if types.shape[1:] != (n_queries, n_keys) or self.length != n_keys:
            last = types.shape[1] - 1
            queries = torch.arange(self.length - n_queries, self.length).clamp(max=last)
            # A sliding window's cache holds only the latest keys.
            keys = (torch.arange(n_keys) + max(self.length - n_keys, 0)).clamp(max=last)
            types = types[:, queries][:, :, keys]
        return self.weights(depth, types)


def _attach(model: Any, ablation: str) -> None:
    """Number the attention layers and give the model their weights, or refuse it."""
    name = type(model).__name__
    if not isinstance(model, transformers.PreTrainedModel):
        raise ModelError(f"GIFT needs a Hugging Face model, which {name} is not")
    config, layers = model.config, [part for part in model.modules() if _is_attention(part)]
    if config.is_encoder_decoder or getattr(config, "add_cross_attention", False):
        raise ModelError(f"GIFT cannot be added to {name}: it has cross-attention")
    if model.main_input_name != "input_ids" or hasattr(config, "text_config"):
        raise ModelError(f"GIFT cannot be added to {name}: it reads more than text")
    if not layers or not model.is_backend_compatible():
        raise ModelError(
            f"GIFT cannot be added to {name}: it does not use transformers' attention interface"
        )
    # φ stays in fp32: near 1, bf16 would round an optimiser's steps away.
    model.graph_weights = GraphWeights(len(layers), ablation).to(model.device, torch.float32)
    kept = model._keep_in_fp32_modules_strict or ()
    model._keep_in_fp32_modules_strict = {"graph_weights", *kept}
    for depth, layer in enumerate(layers):
        vars(layer)["gift_depth"] = depth


def _is_attention(part: nn.Module) -> bool:
    code = getattr(inspect.unwrap(type(part).forward), "__code__", None)
    return bool(code and {"ALL_ATTENTION_FUNCTIONS", "eager_attention_forward"} <= {*code.co_names})


@cache
def _gift_class(base: Any) -> Any:
    """Return a subclass whose `forward` names the graph, since `Trainer` drops other columns."""
    signature = inspect.signature(base.forward)

    class WithGift(base):  # type: ignore[misc]
        def __init__(self, config: Any, *args: Any, **kwargs: Any) -> None:
            super().__init__(config, *args, **kwargs)
            _attach(self, config.gift_ablation)

        def forward(self, *args: Any, **kwargs: Any) -> Any:
            given = {name: kwargs.pop(name, None) for name in _GRAPH_ARGUMENTS}
            inputs = dict(zip(signature.parameters, (self, *args), strict=False)) | kwargs
            graph = _graph(self, inputs, **given)
            output = super().forward(*args, **kwargs, gift_graph=graph)
            if graph and not graph.used:
                raise ModelError(f"{base.__name__} does not pass the graph on to its attention")
            return output

        def __reduce__(self) -> tuple[Any, ...]:
            return _unpickle, (base,), self.__getstate__()

    extra = [
        inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in _GRAPH_ARGUMENTS
    ]
    ordered = sorted([*signature.parameters.values(), *extra], key=lambda entry: entry.kind)
    vars(WithGift.forward)["__signature__"] = signature.replace(parameters=ordered)
    # The library finds a model's loss, and saves its architecture, by these names.
    for name in ("__name__", "__qualname__", "__module__"):
        setattr(WithGift, name, getattr(base, name))
    return WithGift


def _unpickle(base: Any) -> Any:
    return object.__new__(_gift_class(base))


def _graph(
    model: Any,
    inputs: dict[str, Any],
    edge_types: Tensor | None,
    parents: Tensor | None,
    owners: Tensor | None,
) -> _Graph | None:
    """Check the graph of one call against its other `inputs`."""
    if edge_types is None:
        if parents is None or owners is None:
            if model.training or parents is not None or owners is not None:
                raise ModelError(f"a GIFT model {_NO_GRAPH}")
            if (model.graph_weights.phi != 1).any():
                warnings.warn(f"a trained GIFT model {_NO_GRAPH}", stacklevel=2)
            return None
        edge_types = gift.edge_types(parents.flatten(0, -2), owners.flatten(0, -2))
    edge_types = edge_types.flatten(0, -3)  # A multiple-choice head has one more axis.
    ids = inputs.get("input_ids")
    length = inputs["inputs_embeds"].shape[-2] if ids is None else ids.shape[-1]
    caches = [value for value in inputs.values() if isinstance(value, transformers.Cache)]
    length += int(caches[0].get_seq_length()) if caches else 0
    generates = not model.training and model.can_generate() and length > edge_types.shape[2]
    if edge_types.shape[1:] != (length, length) and not generates:
        raise ModelError(f"the graph has {edge_types.shape[2]} tokens, and the text {length}")
    return _Graph(model.graph_weights, edge_types, length)


def _attention(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    scaling: Any = None,
    gift_graph: _Graph | None = None,
    **options: Any,
) -> tuple[Tensor, Tensor]:
    if not hasattr(layer, "gift_depth"):
        raise ModelError(
            "this model was saved with GIFT: load it with unbraid.nn.load_gift, "
            "or without GIFT by from_pretrained(..., attn_implementation='sdpa')"
        )
    if scaling is None:
        scaling = query.shape[-1] ** -0.5
    if gift_graph:
        phi = gift_graph.scale(layer.gift_depth, query.shape[2], key.shape[2])
        # Only under autocast may the logits have another type than the values.
        keeps_type = torch.is_autocast_enabled(query.device.type)
        scaling = (scaling * phi).to(query.device, None if keeps_type else query.dtype)
    elif layer.training or options.keys() & _GRAPH_ARGUMENTS:
        raise ModelError("give the graph to the model that add_gift got, and not to a part of it")
    eager = inspect.unwrap(type(layer).forward).__globals__["eager_attention_forward"]
    return eager(layer, query, key, value, attention_mask, scaling=scaling, **options)


transformers.AttentionInterface.register(_NAME, _attention)
# Without a mask function of the same name, the library drops the padding mask silently.
transformers.AttentionMaskInterface.register(_NAME, eager_mask)
