"""The chat that a linker is adapted to: encoding it, and tuning the vectors on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from unbraid.datasets import LabelledChannel
from unbraid.features.table import Array
from unbraid.models.config import ModelConfig
from unbraid.models.embedders import Embedder
from unbraid.models.folder import OWN_ENCODER
from unbraid.models.transformer import TunedVectors, is_tuned
from unbraid.trainers.adapting.evidence import Evidence, find_evidence
from unbraid.trainers.adapting.recipe import AdaptRecipe
from unbraid.trainers.encoder.matching import ReadChat
from unbraid.trainers.encoder.readings import KeptReadings, run_readings
from unbraid.trainers.encoder.tuning import load_chat_layers, save_chat_layers, tune
from unbraid.training.corpus import build_corpus, select
from unbraid.training.run import Run
from unbraid.training.vector_cache import cached_embedder


@dataclass
class Community:
    """A run's chat. The backbone reads each of its texts once, however the vectors change."""

    channels: Sequence[LabelledChannel]
    recipe: AdaptRecipe
    run: Run

    def evidence(self, config: ModelConfig) -> Evidence:
        """Describe the chat as the model with this config sees it."""
        return find_evidence(
            self.channels,
            self._embedder(config.backbone),
            config.features,
            single_thread=self.recipe.single_thread,
            seed=self.recipe.seed,
        )

    def tuned(self, config: ModelConfig, evidence: Evidence, log_chances: Array) -> str:
        """Tune the model's chat layers into the run's folder, and return the new `backbone`.

        This is a step of hard EM: each message's parent is the linker's likeliest among those that
        the evidence allows. Evidence that is kept aside is not used.
        """
        gold = evidence.examples.labels.gold & ~evidence.aside[:, None]
        likeliest = np.where(gold | ~gold.any(1, keepdims=True), log_chances, -np.inf).argmax(1)
        lags = np.take_along_axis(evidence.examples.pairs.lags, likeliest[:, None], 1)
        corpus = build_corpus(select(self.channels), ReadChat.FEATURES)
        chat = ReadChat.of(corpus, self._backbone, lags, np.ones(lags.shape))

        recipe, folder = self.recipe, (self.run.output / OWN_ENCODER).resolve()
        torch.manual_seed(recipe.seed)
        layers = load_chat_layers(Path(config.backbone))
        tune(layers, [chat], [1.0], [], recipe.vectors, self.run.state / "chat", seed=recipe.seed)
        save_chat_layers(layers, folder)
        return str(folder)

    @cached_property
    def _backbone(self) -> KeptReadings:
        return run_readings(self.run)

    def _embedder(self, name: str) -> Embedder:
        return TunedVectors(self._backbone, Path(name)) if is_tuned(name) else cached_embedder(name)
