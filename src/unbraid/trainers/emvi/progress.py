"""How far a run has come, kept in one file that is replaced after each step of the schedule."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState

from unbraid.features.table import Array
from unbraid.settings import parse
from unbraid.trainers.emvi.monitor import Measures
from unbraid.training.checkpoint import NAME, reading_state, write_state


def _nothing() -> Array:
    return np.empty(0)


@dataclass
class Position:
    """Where the schedule stands.

    Attributes:
        chunk, round: How many chunks are done, and how many rounds of the current one.
        labelled: Whether this round's E-step is done.
        switch: The first chunk of stage 2, from 0, once that is known.
        head: The stage whose matching head was trained last.
        confidence: Which measure of confidence is in use: see `EStepConfig`.
        history: Each finished chunk's figures.
        best: Those of this chunk's best round so far.
    """

    confidence: str
    chunk: int = 0
    round: int = 0
    labelled: bool = False
    switch: int | None = None
    head: int = 1
    history: tuple[Measures, ...] = ()
    best: Measures | None = None


@dataclass
class Findings:
    """The arrays that later steps of the schedule need. Each is empty until it has been found.

    Attributes:
        posterior, kept: This round's E-step, and the rows that its M-step trains on.
        parents: The lag of each held-out row's parent, after the last chunk.
        best_parents: The same after this chunk's best round.
    """

    posterior: Array = field(default_factory=_nothing)
    kept: Array = field(default_factory=_nothing)
    parents: Array = field(default_factory=_nothing)
    best_parents: Array = field(default_factory=_nothing)


@dataclass
class Progress:
    """The position, with the findings and the best round's weights that belong to it."""

    folder: Path
    position: Position
    found: Findings = field(default_factory=Findings)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def restore(self, model: torch.nn.Module) -> bool:
        """Go back to the saved state, and return whether there was one."""
        if not (self.folder / NAME).exists():
            return False
        with reading_state(self.folder / NAME) as (groups, notes):
            model.load_state_dict(groups["model"])
            self.position = parse(Position, json.loads(notes["position"]))
            self.found = Findings(**{n: t.numpy() for n, t in groups.get("arrays", {}).items()})
            self.best_weights = groups.get("best", {})
        return True

    def save(self, model: torch.nn.Module) -> None:
        processes = PartialState()
        processes.wait_for_everyone()
        if processes.is_main_process:
            arrays = {name: torch.tensor(array) for name, array in vars(self.found).items()}
            groups = {"model": model.state_dict(), "arrays": arrays, "best": self.best_weights}
            write_state(self.folder / NAME, groups, {"position": json.dumps(asdict(self.position))})
        processes.wait_for_everyone()
