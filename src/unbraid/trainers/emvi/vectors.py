"""Tune the sentence vectors on the chat itself, by EM with no labels, before EM+VI reads them."""

from dataclasses import replace
from pathlib import Path

import torch
from accelerate import PartialState

from unbraid.datasets import LabelledChannel
from unbraid.models.embedders import Embedder, load_embedder
from unbraid.models.folder import OWN_ENCODER
from unbraid.models.multilingual import MULTILINGUAL, SUBJECT_WIDTH
from unbraid.models.transformer import MEANING_WIDTH, TunedVectors, is_tuned
from unbraid.nn.chat_layers import ChatLayers, ChatShape
from unbraid.trainers.emvi.choosing import chosen_prior, sample_of
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.spool import Spool
from unbraid.trainers.encoder.matching import ReadChat
from unbraid.trainers.encoder.readings import run_readings
from unbraid.trainers.encoder.tuning import save_chat_layers, tune
from unbraid.trainers.text import TextEncoder
from unbraid.training.corpus import build_corpus, select
from unbraid.training.run import Run

#: The backbone's readings are held in memory, at about 10 kB a message.
_MOST_MESSAGES = 60_000


def with_tuned_vectors(
    recipe: PretrainRecipe, spool: Spool, stop: int, run: Run
) -> tuple[PretrainRecipe, Embedder]:
    """Train new chat layers on messages before `stop`, and return a recipe that reads them."""
    folder = (run.output / OWN_ENCODER).resolve()
    if not is_tuned(str(folder)):
        _train(recipe, spool, stop, run, folder)
    features = replace(
        recipe.features,
        blank_placeholders=ReadChat.FEATURES.blank_placeholders,
        vector_start=MEANING_WIDTH,
        subject_width=SUBJECT_WIDTH,
        pair_cues=tuple(dict.fromkeys([*recipe.features.pair_cues, "fit", "fit_over_usual"])),
    )
    # The vectors are now a backbone like any other.
    ready = replace(recipe, tune_vectors=False, backbone=str(folder), features=features)
    return ready, TunedVectors(run_readings(run), folder)


def _train(recipe: PretrainRecipe, spool: Spool, stop: int, run: Run, folder: Path) -> None:
    """EM's prior is the run's own, on the untuned vectors."""
    text, parts = TextEncoder(load_embedder(MULTILINGUAL)), sample_of(spool, stop, _MOST_MESSAGES)
    chunk = make_chunk(parts, text, recipe, chosen_prior(recipe, sample_of(spool, stop), text))
    corpus = build_corpus(select(LabelledChannel(part) for part, _ in parts), ReadChat.FEATURES)
    chat = ReadChat.of(corpus, run_readings(run), chunk.pairs.lags, chunk.posterior)
    torch.manual_seed(recipe.seed)
    layers = ChatLayers(ChatShape(layers=0), MEANING_WIDTH)
    tune(layers, [chat], [1.0], [], recipe.vectors, run.state / "chat", seed=recipe.seed)
    if run.leads:
        save_chat_layers(layers, folder)
    PartialState().wait_for_everyone()
