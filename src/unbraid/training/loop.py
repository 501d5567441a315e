"""The one training loop.

A step's batch and its dropout depend only on the seed, the step and the process. So a checkpoint
needs no random state, and a resumed run equals an unbroken one bit for bit.
"""

import logging
import math
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from unbraid.errors import TrainingError
from unbraid.nn.encoder import Batch
from unbraid.progress import progress_bar
from unbraid.training.checkpoint import load_checkpoint, save_checkpoint
from unbraid.training.config import LoopConfig

logger = logging.getLogger("unbraid")


class Objective(Protocol):
    """What a task or a pre-training stage gives the loop."""

    @property
    def steps_per_epoch(self) -> float:
        """How many batches hold as many examples as the data does."""
        ...

    def batch(self, rng: np.random.Generator) -> Batch:
        """Draw a batch, using no randomness but `rng`."""
        ...

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        """Return named, weighted losses. Their sum is minimised."""
        ...

    def validate(self, model: nn.Module) -> dict[str, float]:
        """Return scores on the dev data, or none if there is no such data."""
        ...


def fit(
    model: nn.Module, objective: Objective, config: LoopConfig, folder: Path, *, seed: int
) -> None:
    """Train `model` in place, going on from the checkpoint in `folder` if there is one.

    TensorBoard logs go to that folder too. The model is left in evaluation mode.
    """
    accelerator = Accelerator(mixed_precision=config.mixed_precision)
    per_epoch = objective.steps_per_epoch / accelerator.num_processes
    total = config.steps or math.ceil(config.epochs * per_epoch)
    checkpoint = folder / "checkpoint.safetensors"
    optimizer = _optimizer(model.to(accelerator.device), config)
    done = load_checkpoint(checkpoint, model, optimizer) if checkpoint.exists() else 0
    if done:
        logger.info("%s: resuming after step %d of %d", folder.name, done, total)
    wrapped, stepper = accelerator.prepare(model, optimizer)
    leads = accelerator.is_main_process
    log = SummaryWriter(str(folder), purge_step=done + 1) if leads and done < total else None

    try:
        with progress_bar(folder.name, total, done=done, unit="steps", shown=leads) as advance:
            for step in range(done + 1, total + 1):
                rng = np.random.default_rng([seed, step, accelerator.process_index])
                torch.manual_seed(int(rng.integers(2**62)))
                for group in optimizer.param_groups:
                    group["lr"] = config.learning_rate * _schedule(step, total, config.warmup)
                batch = {k: v.to(accelerator.device) for k, v in objective.batch(rng).items()}

                losses = objective.losses(wrapped.train(), batch)
                loss = torch.stack(list(losses.values())).sum()
                accelerator.backward(loss)
                norm = accelerator.clip_grad_norm_(wrapped.parameters(), config.clip)
                if not accelerator.reduce(loss.detach() + norm).isfinite():
                    raise TrainingError(
                        f"the loss is not finite at step {step}; the last checkpoint is kept. "
                        "Try a lower learning rate"
                    )
                stepper.step()
                stepper.zero_grad()

                advance(1)
                if log is None:
                    continue
                for name, value in losses.items():
                    log.add_scalar(f"loss/{name}", value.item(), step)
                if step % config.checkpoint_every == 0 or step == total:
                    save_checkpoint(checkpoint, step, model, optimizer)
                    _report(objective, model, log, f"{folder.name}, step {step} of {total}", step)
    finally:
        if log is not None:
            log.close()
    accelerator.wait_for_everyone()
    model.eval()


def _optimizer(model: nn.Module, config: LoopConfig) -> torch.optim.Optimizer:
    """Decay only the matrices of linear layers: φ, norms and biases are not centred on zero."""
    matrices = {id(part.weight) for part in model.modules() if isinstance(part, nn.Linear)}
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in trained if id(p) in matrices], "weight_decay": config.weight_decay},
        {"params": [p for p in trained if id(p) not in matrices], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=config.learning_rate, fused=True)


def _schedule(step: int, total: int, warmup: float) -> float:
    rising = max(warmup * total, 1.0)
    return min(step / rising, (total - step + 1) / (total - rising + 1))


def _report(
    objective: Objective, model: nn.Module, log: SummaryWriter, title: str, step: int
) -> None:
    with torch.no_grad():
        scores = objective.validate(model.eval())
    for name, score in scores.items():
        log.add_scalar(f"dev/{name}", score, step)
    if scores:
        logger.info("%s: dev %s", title, ", ".join(f"{k} {v:.4g}" for k, v in scores.items()))
