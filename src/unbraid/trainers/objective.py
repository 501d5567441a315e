"""Train one pass of the linker on known parents and known threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.features.config import FeatureConfig
from unbraid.features.table import Array
from unbraid.nn.encoder import Batch, collate, moved
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.nn.linker import LinkPass
from unbraid.trainers.examples import Examples, blocks
from unbraid.training.processes import shared_out

T = TypeVar("T")


@dataclass(frozen=True)
class LinkObjective:
    """An `Objective` whose batches are windows of consecutive messages.

    A batch has the fields of `PassInputs`, those of the examples' `Labels`, and a `handicap`.

    Attributes:
        weights: How often each training set is drawn from.
        windows: Windows in a batch.
        window_length: Messages to link in a window. The model's own window comes before them.
        thread_loss: The weight of a second loss, on the probability of the whole gold thread.
        live_share: The share of windows in which a second pass gets no look-ahead.
        start_odds: Each training set's `DataSource.start_odds`. If unset, all are 1.
    """

    features: FeatureConfig
    train: Sequence[Examples]
    weights: Sequence[float]
    dev: Sequence[Examples]
    windows: int
    window_length: int
    thread_loss: float
    live_share: float
    start_odds: Sequence[float] = field(default=(), kw_only=True)

    @property
    def steps_per_epoch(self) -> float:
        rows = sum(len(examples.trainable) for examples in self.train)
        return rows / (self.windows * self.window_length)

    def centres(self, examples: Examples) -> Array:
        """Return the rows that a window may be drawn around."""
        return examples.trainable

    @cached_property
    def _centres(self) -> list[Array]:
        return [self.centres(examples) for examples in self.train]

    def batch(self, rng: np.random.Generator, number: int) -> Batch:
        shares = np.divide(self.weights, sum(self.weights))
        windows = []
        for source in rng.choice(len(self.train), self.windows, p=shares):
            examples = self.train[source]
            size = len(examples)
            start = rng.choice(self._centres[source]) - self.window_length // 2
            start = max(min(start, size - self.window_length), 0)
            most = self.features.refine_ahead
            ahead = 0 if rng.random() < self.live_share else rng.integers(1, 2 * most)
            rows = slice(start, min(start + self.window_length, size))
            reach = {"behind": self.features.window, "ahead": min(int(ahead), most)}
            inputs = examples.inputs(rows, self.features, **reach)
            labels = examples.labels[rows]
            # Starts are held back in the loss, and so the model learns to favour them.
            handicap = np.zeros(labels.gold.shape, np.float32)
            handicap[:, 0] = np.log(self.start_odds[source]) if self.start_odds else 0
            windows.append(inputs._asdict() | vars(labels) | {"handicap": handicap})
        return _collate(windows)

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits = model(batch).float() - batch["handicap"]
        logits = logits.masked_fill(~batch["allowed"], IMPOSSIBLE)
        # A label that the pass cannot reach, such as a start where it has none, teaches nothing.
        gold, kin = (batch[name] & (logits > IMPOSSIBLE / 2) for name in ("gold", "kin"))
        count = gold.any(-1).sum().clamp(min=1)
        return {
            "link": surprise(logits, gold).sum() / count,
            "thread": surprise(logits, kin).sum() / count * self.thread_loss,
        }

    def validate(self, model: nn.Module) -> dict[str, float]:
        assert isinstance(model, LinkPass)
        scores = {}
        for number, examples in enumerate(self.dev):
            logits, gold = scored_logits(model, examples)
            suffix = f"_{number + 1}" if len(self.dev) > 1 else ""
            right = gold.gather(1, logits.argmax(1, keepdim=True))
            scores[f"accuracy{suffix}"] = 100 * right.float().mean().item()
            scores[f"loss{suffix}"] = surprise(logits, gold).mean().item()
        return scores


def surprise(logits: Tensor, right: Tensor) -> Tensor:
    """Return −log of the probability of all `right` candidates together, or 0 if there is none."""
    chosen = logits.masked_fill(~right, IMPOSSIBLE).logsumexp(-1)
    return (logits.logsumexp(-1) - chosen) * right.any(-1)


def all_logits(model: LinkPass, examples: Examples, *, shared: bool = False) -> Tensor:
    """Return every row's logits, shaped (rows, candidates), on the CPU.

    Args:
        shared: Whether every process of the run makes this call, so that each can take a share.
    """
    return torch.cat(by_block(lambda batch: model(batch)[0].cpu(), model, examples, shared=shared))


def by_block(
    work: Callable[[Batch], T], model: LinkPass, examples: Examples, *, shared: bool
) -> list[T]:
    """Call `work`, with no gradients, on the pass's batch for each block of rows in turn."""
    device = next(model.parameters()).device

    def results(share: Sequence[slice]) -> list[T]:
        parts = []
        for rows in share:
            inputs = examples.inputs(
                rows, model.features, behind=model.context, ahead=model.features.refine_ahead
            )
            parts.append(work(moved(_collate([inputs._asdict()]), device)))
        return parts

    every = [rows for _, rows in blocks(len(examples), 0, model.encoder.dialogues_at_once)]
    with torch.no_grad():
        return shared_out(results, every) if shared else results(every)


def scored_logits(model: LinkPass, examples: Examples) -> tuple[Tensor, Tensor]:
    """Return the logits and the gold candidates of the rows that have a label and a choice.

    Every process of the run must call this.
    """
    allowed, gold = map(torch.from_numpy, (examples.labels.allowed, examples.labels.gold))
    rows = torch.from_numpy(examples.scored) & allowed.any(1)
    logits = all_logits(model, examples, shared=True)
    return logits.masked_fill(~allowed, IMPOSSIBLE)[rows], gold[rows]


def _collate(windows: Sequence[dict[str, Array]]) -> dict[str, Tensor]:
    return collate(windows, padded_with_minus_one=("candidates", "parents", "tokens"))
