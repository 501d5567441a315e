"""Train the draft pass, then the GIFT pass on the draft's own graphs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from unbraid.nn import Linker
from unbraid.trainers.examples import DraftedExamples, Examples
from unbraid.trainers.objective import LinkObjective, all_logits
from unbraid.trainers.supervised.recipe import Stage
from unbraid.training.loop import fit

#: Windows in a batch, and messages to link in each. The token encoder runs once for each message.
_BATCHES = {"draft": (8, 32), "refine": (4, 80), "token": (16, 1)}


def train_passes(
    linker: Linker,
    stages: Mapping[str, Stage | None],
    train: list[Examples],
    dev: list[Examples],
    folder: Path,
    *,
    seed: int,
    weights: Sequence[float] = (1.0,),
    objective: Callable[..., LinkObjective] = LinkObjective,
) -> None:
    """Train each pass that has a stage. The lists end up holding the last pass's examples.

    A pass that `stages` does not name is left out, and examples that are drafted stay as they are.

    Args:
        weights: Scale how often each training set's examples are drawn.
    """
    shares = [
        weight * max(len(part.trainable), 1) for weight, part in zip(weights, train, strict=True)
    ]
    for name, link_pass in linker.passes.items():
        if name not in stages:
            continue
        for sets in (train, dev) if name == "refine" else ():
            for index, examples in enumerate(sets):
                if not isinstance(examples, DraftedExamples):
                    logits = all_logits(linker.draft.eval(), examples, shared=True)
                    sets[index] = examples.drafted(logits.softmax(-1).numpy(), link_pass.features)
        if (stage := stages[name]) is None:
            continue
        windows, size = _BATCHES["token" if link_pass.encoder.rereads else name]
        goal = objective(
            link_pass.features,
            train,
            shares,
            dev,
            windows=stage.windows or windows,
            window_length=stage.window_length or size,
            thread_loss=stage.thread_loss,
            live_share=stage.live_share,
        )
        fit(link_pass, goal, stage, folder / name, seed=seed)
