"""Predicted reply graphs, for data that has no links and for links that a task must not see."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import nn

from unbraid.chat import Message
from unbraid.datasets import LabelledChannel
from unbraid.features.table import Array
from unbraid.models.config import ModelConfig
from unbraid.models.folder import locate
from unbraid.nn import Linker, TokenEncoder
from unbraid.nn.backbones import load_token_encoder
from unbraid.tasks.common.config import TaskRecipe
from unbraid.tasks.common.corpus import UNKNOWN, TaskCorpus, without_names
from unbraid.trainers.examples import Examples, unlabelled_examples
from unbraid.trainers.objective import all_logits
from unbraid.trainers.passes import train_passes
from unbraid.trainers.storage import load_linker
from unbraid.trainers.supervised.recipe import default_shape
from unbraid.trainers.text import TextEncoder
from unbraid.training.corpus import Corpus, CorpusStretch, build_corpus, select
from unbraid.training.vector_cache import cached_embedder

_FEWEST_LINKS = 50
_DIALOGUES_AT_ONCE = 2_000

logger = logging.getLogger("unbraid")


class GraphModel(nn.Module):
    """Linkers of either encoder. With one pass, no edge depends on a later message.

    Two linkers are the two halves of a cross-fit: each learned from one half of the training
    rows, and predicts the other. On any other data their probabilities are averaged.
    """

    def __init__(self, config: ModelConfig, count: int) -> None:
        super().__init__()
        self.config = config
        self.linkers = nn.ModuleList(Linker(config, _token_encoder(config)) for _ in range(count))
        self.requires_grad_(False)

    def parents(self, corpus: TaskCorpus, *, halves: Array | None = None) -> Array:
        """Return each row's parent as a lag, from the texts with their names.

        Args:
            halves: For the training data, each row's half, from `halves_of`.
        """
        return self._lags(self._examples(self._with_names(corpus)), halves)

    def last_parents(self, dialogues: Sequence[list[Message]], halves: Array | None) -> Array:
        """Return the lag of each dialogue's last parent. The caller has hidden what it must."""
        lags = []
        for start in range(0, len(dialogues), _DIALOGUES_AT_ONCE):
            part = slice(start, start + _DIALOGUES_AT_ONCE)
            channels = map(LabelledChannel, dialogues[part])
            examples = self._examples(self._read(select(channels)))
            examples.labels.allowed[:, 0] = False
            sizes = [len(dialogue) for dialogue in dialogues[part]]
            spread = None if halves is None else np.repeat(halves[part], sizes)
            lags.append(self._lags(examples, spread)[examples.following == 0])
        return np.concatenate(lags)

    def cross_fit(self, corpus: TaskCorpus, recipe: TaskRecipe, folder: Path) -> None:
        """Train each linker on one half of the corpus's links, and set `corpus.predicted`."""
        whole, halves = [self._examples(self._with_names(corpus))], halves_of(corpus)
        if recipe.last_edge == "predicted":
            # A last edge is predicted from text without names, so that is learned too.
            whole.append(self._examples(self._read(map(without_names, corpus.stretches))))
        stages = {"draft": replace(recipe.graph_training, thread_loss=0.0)}
        for half, linker in enumerate(self.linkers):
            assert isinstance(linker, Linker)
            known = np.where(halves == half, corpus.gold, UNKNOWN)
            train = [_labelled(examples, known) for examples in whole]
            place, weights = folder / f"graph-{half + 1}", [1.0] * len(train)
            linker.requires_grad_()
            train_passes(linker, stages, train, [], place, seed=recipe.seed, weights=weights)
        self.requires_grad_(False)
        corpus.predicted = self._lags(whole[0], halves)

    def _read(self, stretches: Iterable[CorpusStretch]) -> Corpus:
        return build_corpus(stretches, self.config.features)

    def _with_names(self, corpus: TaskCorpus) -> Corpus:
        """Describe the corpus again only if the task hides names, or has other features."""
        fits = not corpus.strips_names and corpus.features == self.config.features
        return corpus if fits else self._read(corpus.stretches)

    def _examples(self, corpus: Corpus) -> Examples:
        encode = TextEncoder(cached_embedder(self.config.vectors), cast(Linker, self.linkers[0]))
        text = encode(corpus.texts, corpus.bodies)
        examples = unlabelled_examples(corpus.rows.with_text(text), self.config.features)
        examples.labels.allowed[:, 0] = self.config.draft.thread_start
        return examples

    def _lags(self, examples: Examples, halves: Array | None) -> Array:
        """Return each row's likeliest parent, by the linkers that did not train on its half."""
        total = np.zeros(examples.pairs.lags.shape)
        for half, linker in enumerate(self.linkers):
            assert isinstance(linker, Linker)
            chances = all_logits(linker.draft.eval(), examples).softmax(-1).numpy()
            if linker.refine:
                examples = examples.drafted(chances, linker.refine.features)
                return _likeliest(examples, all_logits(linker.refine.eval(), examples).numpy())
            unseen = True if halves is None or len(self.linkers) == 1 else halves[:, None] != half
            total += chances * unseen
        return _likeliest(examples, total)


def new_graph_model(recipe: TaskRecipe, corpus: TaskCorpus) -> tuple[GraphModel, bool]:
    """Return the recipe's graph model, and whether it has yet to be cross-fitted."""
    gold, position = corpus.gold, corpus.rows.position
    if recipe.graph_model is None and (gold > 0).sum() >= _FEWEST_LINKS:
        # Labels that never show a start, as in an export of replies, cannot teach one.
        starts = bool(((gold == 0) & (position > 0)).any())
        shape = recipe.graph_training.model or default_shape("draft")
        embedder = cached_embedder(recipe.vectors)
        config = ModelConfig(
            backbone=embedder.name,
            vector_width=embedder.width,
            features=recipe.features,
            draft=replace(shape, thread_start=starts),
        )
        torch.manual_seed(recipe.seed)
        return GraphModel(config, 2), True

    if recipe.graph_model is None:
        logger.info("the data has too few known replies to learn from, so 'fast' predicts them")
    linker, config = load_linker(locate(recipe.graph_model or "fast"))
    # A second pass looks ahead, which would give away what the other tasks hide.
    if not (recipe.task == "parsing" and recipe.whole_dialogue):
        config = replace(config, refine=None)
    model = GraphModel(config, 1)
    model.linkers[0].load_state_dict(linker.state_dict(), strict=False)
    return model, False


def halves_of(corpus: TaskCorpus) -> Array:
    """Return 0 for the rows up to the middle known reply, and 1 for the rest."""
    counts = np.cumsum(corpus.gold > 0)
    return (counts > counts[-1] // 2).astype(int)


def _token_encoder(config: ModelConfig) -> TokenEncoder | None:
    """Return the backbone that a `token` linker started from, for its own weights to replace."""
    return load_token_encoder(config.backbone, config.tokens) if config.tokens else None


def _likeliest(examples: Examples, scores: Array) -> Array:
    best = np.where(examples.labels.allowed, scores, -np.inf).argmax(1)
    return examples.pairs.lags[np.arange(len(best)), best]


def _labelled(examples: Examples, parent_lags: Array) -> Examples:
    gold = (examples.pairs.lags == parent_lags[:, None]) & examples.labels.allowed
    return replace(examples, labels=replace(examples.labels, gold=gold))
