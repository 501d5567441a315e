"""Settings of the training loop, and recipes in TOML."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from unbraid.errors import TrainingError
from unbraid.settings import parse, require, require_choice

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class LoopConfig:
    """AdamW, with linear warm-up and linear decay.

    Attributes:
        steps: Optimiser steps. If unset, as many as `epochs` takes, or `fewest_steps`.
        epochs: Passes over the labelled examples.
        backbone_learning_rate: The learning rate of a Hugging Face backbone's own weights.
        graph_learning_rate: That of GIFT's φ, if it is not `learning_rate`.
        warmup: The share of the steps in which the learning rate rises.
        clip: The largest gradient norm.
        checkpoint_every: Steps between checkpoints. Each is also scored on the dev data.
        mixed_precision: `no`, or `bf16` for a GPU or a CPU that has bf16 instructions.
    """

    steps: int | None = None
    epochs: float = 6.0
    fewest_steps: int = 1
    learning_rate: float = 3e-3
    backbone_learning_rate: float = 5e-5
    graph_learning_rate: float | None = None
    weight_decay: float = 0.05
    warmup: float = 0.05
    clip: float = 1.0
    checkpoint_every: int = 500
    mixed_precision: str = "no"

    def __post_init__(self) -> None:
        for name in (
            "epochs",
            "learning_rate",
            "backbone_learning_rate",
            "clip",
            "checkpoint_every",
        ):
            require(getattr(self, name) > 0, f"{name} must be positive")
        require(self.steps is None or self.steps > 0, "steps must be positive")
        require((self.graph_learning_rate or 1) > 0, "graph_learning_rate must be positive")
        require(self.weight_decay >= 0, "weight_decay must be 0 or more")
        require(0 <= self.warmup < 1, "warmup must be at least 0 and below 1")
        require_choice("mixed_precision", self.mixed_precision, "no", "bf16")


def read_recipe(
    kind: type[T],
    path: Path | None,
    overrides: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> T:
    """Read a TOML file as the dataclass `kind`. Unknown keys and wrong types are errors.

    The file may start with `extends = "other.toml"`, and then says only what differs.

    Args:
        overrides: Values by dotted key. Those that are None are passed over.
        defaults: The same, for values that the file overrides.
    """
    try:
        values = _merged(_nested(defaults or {}), _read(path, ()) if path else {})
        return parse(kind, _merged(values, _nested(overrides or {})))
    except OSError as error:
        raise TrainingError(f"cannot read the recipe {error.filename}: {error.strerror}") from error
    except ValueError as error:
        raise TrainingError(f"{path or 'the settings'}: {error}") from error


def _read(path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    require(path.resolve() not in extending, "the recipe extends itself")
    values = tomllib.loads(path.read_text("utf-8-sig"))
    if (base := values.pop("extends", None)) is None:
        return values
    return _merged(_read(path.parent / str(base), (*extending, path.resolve())), values)


def _nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in dotted.items():
        if value is not None:
            for name in reversed(key.split(".")):
                value = {name: value}
            values = _merged(values, value)
    return values


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {name: _merged(base.get(name), value) for name, value in changes.items()}
