"""Settings of the training loop, and recipes in TOML."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from unbraid.errors import TrainingError
from unbraid.settings import parse, require

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class LoopConfig:
    """AdamW, with linear warm-up and linear decay.

    Attributes:
        steps: Optimiser steps. If unset, as many as `epochs` takes.
        epochs: Passes over the labelled examples.
        warmup: The share of the steps in which the learning rate rises.
        clip: The largest gradient norm.
        checkpoint_every: Steps between checkpoints. Each is also scored on the dev data.
        mixed_precision: `no` or `bf16`.
    """

    steps: int | None = None
    epochs: float = 6.0
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    warmup: float = 0.05
    clip: float = 1.0
    checkpoint_every: int = 500
    mixed_precision: str = "no"

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "clip", "checkpoint_every"):
            require(getattr(self, name) > 0, f"{name} must be positive")
        require(self.steps is None or self.steps > 0, "steps must be positive")
        require(self.weight_decay >= 0, "weight_decay must be 0 or more")
        require(0 <= self.warmup < 1, "warmup must be at least 0 and below 1")
        require(self.mixed_precision in ("no", "bf16"), "mixed_precision must be no or bf16")


def read_recipe(kind: type[T], path: Path) -> T:
    """Read a TOML file as the dataclass `kind`. Unknown keys and wrong types are errors."""
    try:
        return parse(kind, tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise TrainingError(f"cannot read the recipe {path}: {error.strerror}") from error
    except ValueError as error:
        raise TrainingError(f"{path}: {error}") from error
