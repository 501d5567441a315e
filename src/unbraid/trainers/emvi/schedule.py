"""The order of EM+VI's steps. Each is saved, so a killed run goes on from within a chunk.

The corpus is cut into chunks. A chunk gets some rounds, each an E-step and then an M-step. Stage 1
trains matching alone; from some chunk on, stage 2 trains the graph predictor with it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState

from unbraid.trainers.emvi import monitor, posterior
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.e_step import Scorer
from unbraid.trainers.emvi.m_step import MatchingObjective
from unbraid.trainers.emvi.model import Pretrainer
from unbraid.trainers.emvi.progress import Progress
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.training.checkpoint import cpu_copies, keep_if_best, restore_best
from unbraid.training.loop import fit


@dataclass
class Schedule:
    """Runs EM+VI.

    Attributes:
        load_chunk: Returns a chunk by its number from 0.
        held_out: Unlabelled chat that is never trained on.
        validation: Labelled chat, if there is any.
    """

    model: Pretrainer
    recipe: PretrainRecipe
    progress: Progress
    load_chunk: Callable[[int], Chunk]
    held_out: Chunk
    validation: Chunk | None

    @property
    def chooses(self) -> bool:
        """Whether labels may steer the run."""
        return bool(self.validation) and self.recipe.validation_chooses

    def train_chunk(self) -> monitor.Measures:
        """Train on the next chunk, or on the rest of it, and return its figures."""
        progress, position, recipe = self.progress, self.progress.position, self.recipe
        chunk = self.load_chunk(position.chunk)
        opening = position.chunk == 0 and recipe.m_step.opening_epochs > 0
        rounds = recipe.e_step.rounds + opening
        while position.round < rounds:
            if not position.labelled:
                self._e_step(chunk)
                position.labelled = True
                progress.save(self.model)
            chunk.posterior = progress.found.posterior
            folder = progress.folder / f"chunk-{position.chunk + 1}-round-{position.round + 1}"
            self._m_step(chunk, folder, opening=opening and position.round == 0)
            if self.chooses or position.round == rounds - 1:
                self._measure()
            position.round, position.labelled = position.round + 1, False
            progress.save(self.model)
            if PartialState().is_main_process:
                for spent in folder.glob("*.safetensors"):
                    spent.unlink()
        return self._finish_chunk()

    def last_posteriors(self, count: int) -> Iterator[Chunk]:
        """Yield so many chunks from the last one on, labelled by the finished model."""
        for later in range(count):
            chunk = self.load_chunk(self.progress.position.chunk - 1 + later)
            scores = monitor.label(self.scorer(), chunk, evidence_alone=self.recipe.relearns)
            chunk.posterior = posterior.posterior(scores)
            yield chunk

    def scorer(self) -> Scorer:
        return Scorer(self.model, self.recipe, self.progress.position.head)

    def _e_step(self, chunk: Chunk) -> None:
        position, settings = self.progress.position, self.recipe.e_step
        rng = np.random.default_rng([self.recipe.seed, position.chunk, position.round])
        scores = np.where(np.isfinite(chunk.prior), 0.0, -np.inf)
        if (position.chunk, position.round) == (0, 0) or not settings.enabled:
            if settings.cold_start == "prior":
                parents = posterior.posterior(chunk.prior)
            else:
                parents = posterior.previous_message(chunk.rows, chunk.pairs.lags)
        else:
            if position.round:
                chunk.posterior = self.progress.found.posterior
                scores = self.scorer().e_step(chunk)
            else:
                scores = monitor.label(self.scorer(), chunk)
            parents = posterior.posterior(scores)
            if self.recipe.m_step.reinitialise:
                torch.manual_seed(int(rng.integers(2**62)))
                self.model.reinitialise()
        kept = posterior.most_confident(
            chunk.turns, scores, position.confidence, settings.keep, rng
        )
        self.progress.found.posterior, self.progress.found.kept = parents, kept

    def _m_step(self, chunk: Chunk, folder: Path, *, opening: bool) -> None:
        position, recipe = self.progress.position, self.recipe
        settings, best = recipe.m_step, folder / "best.safetensors"
        if position.switch is not None and position.chunk >= position.switch:
            position.head, tau = 2, posterior.temperature(position.chunk - position.switch + 1)
        else:
            position.head, tau = 1, None
        objective = MatchingObjective(chunk, self.progress.found.kept, recipe, position.head, tau)
        if opening:
            settings = replace(settings, epochs=settings.opening_epochs)
        if self.chooses:
            epoch = math.ceil(objective.steps_per_epoch / PartialState().num_processes)
            settings = replace(settings, checkpoint_every=epoch)
            objective = replace(objective, on_checkpoint=lambda: self._keep_if_best(best))
        seeds = np.random.SeedSequence([recipe.seed, position.chunk, position.round])
        seed = int(seeds.generate_state(1)[0])
        doubled = ("addressee", "mlm_head") if position.chunk == 0 else ()
        fit(self.model, objective, settings, folder, seed=seed, doubled=doubled)
        if self.chooses:
            restore_best(best, self.model)

    def _keep_if_best(self, path: Path) -> dict[str, float]:
        """Save this epoch's weights if they find the most validation parents so far."""
        assert self.validation
        score = monitor.accuracy(self.validation, monitor.label(self.scorer(), self.validation))
        keep_if_best(path, self.model, score)
        return {"accuracy": score}

    def _measure(self) -> None:
        progress, position = self.progress, self.progress.position
        first_guess = np.minimum(self.held_out.rows.position, 1)
        before = progress.found.parents if position.chunk else first_guess
        measures, parents = monitor.measure(self.scorer(), self.held_out, self.validation, before)
        position.confidence = measures.confidence or position.confidence
        if position.best is None or measures.merit > position.best.merit:
            position.best, progress.found.best_parents = measures, parents
            if self.chooses:
                progress.best_weights = cpu_copies(self.model.state_dict())

    def _finish_chunk(self) -> monitor.Measures:
        progress, position, settings = self.progress, self.progress.position, self.recipe.stage_two
        measures = position.best
        assert measures is not None
        if progress.best_weights:
            self.model.load_state_dict(progress.best_weights)
        progress.found.parents, progress.best_weights = progress.found.best_parents, {}
        position.history += (measures,)
        position.chunk, position.round, position.best = position.chunk + 1, 0, None
        stalled = monitor.has_stalled(position.history, settings.patience, by_accuracy=self.chooses)
        if settings.enabled and position.switch is None and stalled:
            position.switch = position.chunk
        progress.save(self.model)
        return measures
