"""Targets for the messages that have no label: the starting model's view, moved by EM+VI."""

from pathlib import Path

import numpy as np
import torch

from unbraid.features.table import Array
from unbraid.nn import Linker
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.nn.linker import LinkPass
from unbraid.trainers.adapting.recipe import AdaptRecipe
from unbraid.trainers.emvi import monitor
from unbraid.trainers.emvi.chunk import as_chunk
from unbraid.trainers.emvi.model import Pretrainer
from unbraid.trainers.emvi.posterior import posterior
from unbraid.trainers.emvi.progress import Position, Progress
from unbraid.trainers.emvi.recipe import MStepConfig, PretrainRecipe
from unbraid.trainers.emvi.schedule import Schedule
from unbraid.trainers.examples import Examples
from unbraid.trainers.objective import all_logits

_STAGES = 2
_WATCHED = 300


def log_chances(linker: Linker, examples: Examples) -> Array:
    """Return the whole linker's log-probability for each candidate, and −inf for what is barred."""
    chances = _chances(linker.eval().draft, examples)
    if linker.refine:
        # The second pass divides up the probability that the first gave to its shortlist.
        short = examples.drafted(chances, linker.refine.features)
        listed, shares = carried(_chances(linker.refine, short), short, examples)
        chances = np.where(listed, shares * (chances * listed).sum(1, keepdims=True), chances)
    return logarithms(chances, examples)


def carried(chances: Array, source: Examples, target: Examples) -> tuple[Array, Array]:
    """Move probabilities from one choice of candidates to another for the same rows.

    Returns:
        Which of the target's candidates the source has too, and the probability of each.
    """
    same = target.pairs.lags[:, :, None] == source.pairs.lags[:, None]
    return same.any(2), (same * chances[:, None]).sum(2)


def logarithms(chances: Array, examples: Examples) -> Array:
    return np.where(examples.labels.allowed, np.log(chances + 1e-8), -np.inf).astype(np.float32)


def _chances(link_pass: LinkPass, examples: Examples) -> Array:
    barred = ~torch.from_numpy(examples.labels.allowed)
    return all_logits(link_pass, examples).masked_fill(barred, IMPOSSIBLE).softmax(-1).numpy()


def posteriors(
    linker: Linker, examples: Examples, prior: Array, recipe: AdaptRecipe, folder: Path
) -> Array:
    """Run one chunk of each EM+VI stage with `prior` held fixed, and return the posteriors.

    `em_weight` scales how far they move from the prior. Stage 2 trains the linker's own first
    pass. No label is read.
    """
    if not recipe.em_weight:
        return posterior(prior)
    # Two chunks are too few for EM to tell a parent from its own parent by their replies' text.
    m_step = MStepConfig(fewest_steps=60, sibling_text=False)
    settings = PretrainRecipe(seed=recipe.seed, m_step=m_step, features=linker.draft.features)
    chunk = as_chunk(examples, examples.channel_sizes <= settings.corpus.single_up_to, prior)
    torch.manual_seed(recipe.seed)
    model = Pretrainer(linker.draft, settings.m_step, None)
    progress = Progress(folder, Position(settings.e_step.confidence, switch=1))
    progress.restore(model)
    schedule = Schedule(model, settings, progress, lambda _: chunk, chunk[:_WATCHED], None)
    while progress.position.chunk < _STAGES:
        schedule.train_chunk()
    possible = np.isfinite(prior)
    matching = monitor.label(schedule.scorer(), chunk) - np.where(possible, prior, 0)
    # Matching says which parent fits, and little about whether there is one.
    moved = posterior(prior + recipe.em_weight * np.where(possible, matching, 0))
    start = posterior(prior)[:, :1]
    others = moved[:, 1:] / np.maximum(moved[:, 1:].sum(1, keepdims=True), 1e-9)
    return np.c_[start, others * (1 - start)]
