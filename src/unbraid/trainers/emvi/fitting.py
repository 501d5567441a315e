"""Fit a linker's passes to EM's posteriors, as if those were soft labels."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from torch import Tensor, nn

from unbraid.features.table import Array
from unbraid.nn import Linker
from unbraid.nn.encoder import Batch
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.relearning import relearn
from unbraid.trainers.emvi.token_vectors import tune_token_vectors
from unbraid.trainers.examples import Examples, Labels
from unbraid.trainers.objective import LinkObjective
from unbraid.trainers.passes import train_passes


def fit_passes(linker: Linker, chunk: Chunk, recipe: PretrainRecipe, folder: Path) -> None:
    """Train the passes in turn on the chunk's posteriors, which relearning improves on the way."""
    train = partial(train_passes, dev=[], folder=folder, seed=recipe.seed, objective=SoftObjective)
    if recipe.relearns:
        tune_token_vectors(linker.draft, chunk, recipe, folder / "vectors")
        drafted, posterior = relearn(linker.draft, chunk, recipe, folder / "relearning")
        examples = soft_examples(replace(chunk, posterior=posterior))
        examples = examples.drafted(drafted, linker.draft.features)
    else:
        examples = soft_examples(chunk)
        train(linker, {"draft": recipe.draft}, [examples])
    train(linker, {"refine": recipe.refine}, [examples])


@dataclass(eq=False)
class SoftLabels(Labels):
    """Labels with the probability, `posterior`, that each candidate is the parent."""

    posterior: Array


class SoftObjective(LinkObjective):
    """Cross-entropy to the posteriors of `SoftLabels`."""

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits = model(batch).float().masked_fill(~batch["allowed"], IMPOSSIBLE)
        gold = batch["gold"] & (logits > IMPOSSIBLE / 2)
        count = gold.any(-1).sum().clamp(min=1)
        return {"link": soft_loss(logits, batch["posterior"] * gold) / count}


def soft_loss(logits: Tensor, weights: Tensor) -> Tensor:
    """Return the summed cross-entropy to each row's weights, which need not add up to 1."""
    return -(nn.functional.normalize(weights, p=1, dim=-1) * logits.log_softmax(-1)).sum()


def soft_examples(chunk: Chunk) -> Examples:
    """Make the chunk's posteriors its labels."""
    gold = (chunk.posterior > 0) & (chunk.rows.position > 0)[:, None]
    labels = SoftLabels(chunk.labels.allowed, gold, gold, chunk.posterior)
    return Examples(chunk.rows, chunk.pairs, labels, chunk.scored, chunk.following)
