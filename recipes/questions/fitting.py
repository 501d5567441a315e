"""Train a `Network` in torch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from unbraid.insights.network import Network


class Module(nn.Module):
    """A `Network` whose inputs are standardised, and dropped at random, while it learns."""

    def __init__(self, inputs: np.ndarray, n_logits: int, n_units: int, dropout: float) -> None:
        super().__init__()
        self.mean = torch.from_numpy(inputs.mean(0))
        self.scale = torch.from_numpy(1 / (inputs.std(0) + 0.1))
        self.hidden = nn.Linear(inputs.shape[1], n_units)
        self.output = nn.Linear(inputs.shape[1] + n_units, n_logits)
        self.dropout = dropout

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        plain = (inputs - self.mean) * self.scale
        units = self.hidden(plain).relu()
        # Drawing a mask for each row would take longer than all the rest.
        kept = functional.dropout(torch.ones(units.shape[-1]), self.dropout)
        return self.output(torch.cat([plain, units * kept], -1))

    @torch.no_grad()
    def network(self, names: Sequence[str] = ()) -> Network:
        """Fold the standardising into the weights."""

        def folded(weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
            scaled = weight * self.scale
            return torch.vstack([scaled.T, bias - scaled @ self.mean])

        direct, of_units = self.output.weight.tensor_split([len(self.mean)], 1)
        output = torch.vstack([folded(direct, self.output.bias), of_units.T])
        return Network(names, folded(self.hidden.weight, self.hidden.bias).numpy(), output.numpy())


def descend(
    groups: list[dict], loss: Callable[[np.ndarray], torch.Tensor], n: int, size: int, epochs: int
) -> None:
    """Lower the loss of batches of `size` of the `n` examples, at a rate that falls to zero."""
    rng = np.random.default_rng(0)
    batches = [b for _ in range(epochs) for b in np.array_split(rng.permutation(n), n // size + 1)]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()
        schedule.step()


def fit_roles(
    dense: np.ndarray, buckets: sparse.csr_array, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, Network]:
    """Return the weights of the buckets, and the network. The last two are (texts, roles)."""
    torch.manual_seed(0)
    module = Module(dense, labels.shape[1], n_units=48, dropout=0.3)
    table = nn.Parameter(torch.zeros(buckets.shape[1], labels.shape[1]))
    dense, labels, weights = map(torch.from_numpy, (dense, labels, weights))

    def loss(batch: np.ndarray) -> torch.Tensor:
        rows = buckets[batch]
        columns, starts, shares = map(torch.from_numpy, (rows.indices, rows.indptr[:-1], rows.data))
        worded = functional.embedding_bag(
            columns.long(), table, starts.long(), mode="sum", per_sample_weights=shares
        )
        logits = module(dense[batch]) + worded
        return functional.binary_cross_entropy_with_logits(logits, labels[batch], weights[batch])

    groups = [
        {"params": module.parameters(), "lr": 0.004, "weight_decay": 0.3},
        # A large `eps` keeps a bucket that is seldom seen from taking full steps.
        {"params": [table], "lr": 0.05, "weight_decay": 0.01, "eps": 1e-5},
    ]
    descend(groups, loss, len(dense), size=512, epochs=4)
    return table.detach().numpy(), module.network()


def fit_asks(names: Sequence[str], cues: np.ndarray, labels: np.ndarray) -> Network:
    torch.manual_seed(0)
    module = Module(cues, 1, n_units=48, dropout=0.3)
    cues, labels = torch.from_numpy(cues), torch.from_numpy(labels).float()

    def loss(batch: np.ndarray) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(module(cues[batch])[:, 0], labels[batch])

    groups = [{"params": module.parameters(), "lr": 0.005, "weight_decay": 1.0}]
    descend(groups, loss, len(cues), size=256, epochs=10)
    return module.network(names)


def fit_settles(names: Sequence[str], cues: list[np.ndarray], answers: np.ndarray) -> Network:
    """Each question has (candidates, cues), and its answer's number from 1, or 0 for none."""
    torch.manual_seed(0)
    module = Module(np.vstack(cues), 1, n_units=48, dropout=0.3)
    cues, answers = [*map(torch.from_numpy, cues)], torch.from_numpy(answers)

    def loss(batch: np.ndarray) -> torch.Tensor:
        chosen = [cues[at] for at in batch]
        sizes = torch.tensor([len(each) for each in chosen])
        filled = torch.arange(sizes.max()) < sizes[:, None]
        logits = torch.full(filled.shape, -1e4).masked_scatter(filled, module(torch.cat(chosen)))
        logits, truth = functional.pad(logits, (1, 0)), answers[batch]
        # Whether it was settled at all matters more than by which line.
        left_open = logits[:, 0] - logits[:, 1:].logsumexp(1)
        status = functional.binary_cross_entropy_with_logits(left_open, (truth == 0).float())
        return functional.cross_entropy(logits, truth) + status

    groups = [{"params": module.parameters(), "lr": 0.005, "weight_decay": 1.0}]
    descend(groups, loss, len(cues), size=64, epochs=10)
    return module.network(names)
