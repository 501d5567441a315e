"""Start a linker that has other cues, or wider vectors, from the weights of a trained one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unbraid.errors import TrainingError
from unbraid.models.config import ModelConfig
from unbraid.nn import Linker


def grow(new: Linker, config: ModelConfig, old: Linker, old_config: ModelConfig) -> None:
    """Fill `new`, so that it gives what `old` does until it is trained.

    Its sentence vectors, from `vector_start` on, must open with the same things as the old ones.
    A new cue or dimension gets the weight 0.
    """
    if config.tokens or old_config.tokens:
        raise TrainingError("only a message model can grow")
    weights = old.state_dict()
    for name in old.passes.keys() & new.passes.keys():
        before, after = _inputs(old_config, name), _inputs(config, name)
        for layer in before:
            key = f"{name}.{layer}.weight"
            weights[key] = _columns(weights[key], before[layer], after[layer])
        # The encoder scales a vector by the root of its width.
        widths = len(before["encoder.from_vectors"]) / len(after["encoder.from_vectors"])
        weights[f"{name}.encoder.from_vectors.weight"] *= widths**0.5
    try:
        new.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        raise TrainingError("the model to grow from has other shapes") from error


def _inputs(config: ModelConfig, name: str) -> dict[str, list[str | int]]:
    """Name the inputs of each of a pass's layers that read cues or vectors."""
    features, shape = config.features, config.passes[name]
    cues = features.draft_cues if shape.pair_cues else ()
    cues += features.refine_cues if name == "refine" and shape.graph_cues else ()
    return {
        "encoder.from_vectors": [*range(config.vector_width - features.vector_start)],
        "encoder.embed.0": [*range(shape.vector_rank), *features.message_cues],
        "predictor.pair": [*range(shape.width), *cues],
    }


def _columns(weight: Tensor, before: Sequence[str | int], after: Sequence[str | int]) -> Tensor:
    known = dict(zip(before, weight.T, strict=True))
    return torch.stack([known.get(name, torch.zeros(len(weight))) for name in after], 1)
