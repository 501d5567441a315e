"""The one training loop.

A step's batch and its dropout depend only on the seed, the step and the process. So a checkpoint
needs no random state, and a resumed run equals an unbroken one bit for bit.
"""

import logging
import math
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import torch
from accelerate import Accelerator, AutocastKwargs, DistributedDataParallelKwargs, GradScalerKwargs
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from unbraid.errors import TrainingError
from unbraid.nn.encoder import moved
from unbraid.nn.precision import MixedPrecision
from unbraid.progress import progress_bar
from unbraid.training.checkpoint import NAME, load_checkpoint, save_checkpoint
from unbraid.training.config import LoopConfig

logger = logging.getLogger("unbraid")


B = TypeVar("B")


class Objective(Protocol[B]):
    """What a task or a pre-training stage gives the loop. `B` is the type of its batches."""

    @property
    def steps_per_epoch(self) -> float:
        """How many batches hold as many examples as the data does."""
        ...

    def batch(self, rng: np.random.Generator, number: int) -> B:
        """Return the run's batch of this number, from 0. It depends on the arguments alone.

        It may be called in another thread during `losses`, but never during `validate`.
        """
        ...

    def losses(self, model: nn.Module, batch: B) -> dict[str, Tensor]:
        """Return named, weighted losses. Their sum is minimised."""
        ...

    def validate(self, model: nn.Module) -> dict[str, float]:
        """Return scores on the dev data, or none if there is no such data."""
        ...


def fit(
    model: nn.Module,
    objective: Objective[B],
    config: LoopConfig,
    folder: Path,
    *,
    seed: int,
    doubled: Collection[str] = (),
) -> None:
    """Train `model` in place, going on from the checkpoint in `folder` if there is one.

    TensorBoard logs go to that folder too. The model is left in evaluation mode.

    Args:
        doubled: Parameters whose names hold one of these get twice their learning rate.
    """
    accelerator = _accelerator(config)
    per_epoch = objective.steps_per_epoch / accelerator.num_processes
    total = config.steps or max(math.ceil(config.epochs * per_epoch), config.fewest_steps)
    checkpoint = folder / NAME
    optimizer = _optimizer(model.to(accelerator.device), config, doubled)
    done = load_checkpoint(checkpoint, model, optimizer) if checkpoint.exists() else 0
    if done:
        logger.info("%s: resuming after step %d of %d", folder.name, done, total)
    wrapped, stepper = accelerator.prepare(model, optimizer)
    leads = accelerator.is_main_process
    log = SummaryWriter(str(folder), purge_step=done + 1) if leads and done < total else None

    def draw(step: int) -> tuple[int, B]:
        """Return the step's seed for torch, and its batch."""
        rng = np.random.default_rng([seed, step, accelerator.process_index])
        number = (step - 1) * accelerator.num_processes + accelerator.process_index
        return int(rng.integers(2**62)), objective.batch(rng, number)

    prefetches = accelerator.device.type != "cpu" if config.prefetch is None else config.prefetch
    coming: Future[tuple[int, B]] | None = None
    try:
        with (
            progress_bar(folder.name, total, done=done, unit="steps", shown=leads) as advance,
            ThreadPoolExecutor(1) as thread,
        ):
            for step in range(done + 1, total + 1):
                step_seed, batch = coming.result() if coming else draw(step)
                pauses = step % config.checkpoint_every == 0 or step == total
                coming = thread.submit(draw, step + 1) if prefetches and not pauses else None
                torch.manual_seed(step_seed)
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * _schedule(step, total, config.warmup)

                with precision(config.mixed_precision, accelerator.device):
                    losses = objective.losses(wrapped.train(), moved(batch, accelerator.device))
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
                if log:
                    for name, value in losses.items():
                        log.add_scalar(f"loss/{name}", value.item(), step)
                if pauses:
                    # Every process validates, since an objective may share that work out.
                    with torch.no_grad(), precision(config.mixed_precision, accelerator.device):
                        scores = objective.validate(model.eval())
                    if log:
                        _report(scores, log, f"{folder.name}, step {step} of {total}", step)
                        save_checkpoint(checkpoint, step, model, optimizer)
    finally:
        if log is not None:
            log.close()
    accelerator.wait_for_everyone()
    accelerator.unwrap_model(wrapped, keep_fp32_wrapper=False)
    model.eval()


def precision(name: str, device: torch.device) -> AbstractContextManager[None]:
    """Return a context for `no` or `bf16`. Accelerate's own is fixed for a process's whole life."""
    return MixedPrecision(device) if name == "bf16" else nullcontext()


def _accelerator(config: LoopConfig) -> Accelerator:
    accelerator = Accelerator(
        kwargs_handlers=[
            # Which weights take part differs from stage to stage.
            DistributedDataParallelKwargs(find_unused_parameters=True),
            # Accelerate's own mixed precision would lower the heads too.
            AutocastKwargs(enabled=False),
            GradScalerKwargs(enabled=False),
        ]
    )
    if accelerator.mixed_precision not in ("no", config.mixed_precision):
        _warn_once(
            f"Accelerate's {accelerator.mixed_precision} is not used: "
            "the recipe's mixed_precision decides"
        )
    return accelerator


_warn_once = cache(logger.warning)


def _optimizer(
    model: nn.Module, config: LoopConfig, doubled: Collection[str]
) -> torch.optim.Optimizer:
    """Decay only the matrices of linear layers: φ, norms and biases are not centred on zero."""
    matrices = {id(part.weight) for part in model.modules() if isinstance(part, nn.Linear)}
    # Checkpoints number the parameters in the order of these groups.
    members: dict[tuple[bool, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        rate = config.backbone_learning_rate if ".backbone." in name else config.learning_rate
        if "graph_weights" in name:
            rate = config.graph_learning_rate or config.learning_rate
        rate *= 2 if any(part in name for part in doubled) else 1
        members.setdefault((id(parameter) not in matrices, rate), []).append(parameter)
    groups = [
        {"params": group, "peak": rate, "weight_decay": 0.0 if spared else config.weight_decay}
        for (spared, rate), group in sorted(members.items())
    ]
    return torch.optim.AdamW(groups, fused=True)


def _schedule(step: int, total: int, warmup: float) -> float:
    """Return the share of the peak learning rate at this step, counted from 1."""
    rising = max(warmup * total, 1.0)
    return min(step / rising, (total - step + 1) / (total - rising + 1))


def _report(scores: dict[str, float], log: SummaryWriter, title: str, step: int) -> None:
    for name, score in scores.items():
        log.add_scalar(f"dev/{name}", score, step)
    if scores:
        logger.info("%s: dev %s", title, ", ".join(f"{k} {v:.4g}" for k, v in scores.items()))
