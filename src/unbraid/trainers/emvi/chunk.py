"""A chunk: a part of the corpus as one table, cut into dialogues."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unbraid.datasets import LabelledChannel
from unbraid.errors import TrainingError
from unbraid.features.table import Array
from unbraid.trainers.emvi.learned_prior import LearnedPrior
from unbraid.trainers.emvi.masking import TokenWords, token_words
from unbraid.trainers.emvi.posterior import log_prior, posterior, with_matching
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.spool import ChannelPart
from unbraid.trainers.examples import Examples, make_examples, unlabelled_examples
from unbraid.trainers.text import TextEncoder
from unbraid.training.corpus import build_corpus, select
from unbraid.training.processes import shared_out

#: How much of tuned vectors' own logit joins the prior. They have learned this very chat.
_FIT_SHARE = 0.35


@dataclass(eq=False)
class Chunk(Examples):
    """Examples with what EM believes about their parents. Only a validation set's have labels.

    Attributes:
        single: Whether the row's channel is taken to be one conversation.
        prior: The prior log-weight of each candidate parent, (rows, candidates).
        posterior: The probability of each, from the last E-step.
        words: What masking needs to know of each token.
    """

    single: Array
    prior: Array
    posterior: Array
    words: TokenWords

    @property
    def turns(self) -> Array:
        """The rows that can be a response: all but the first of each dialogue."""
        return np.flatnonzero(self.rows.position > 0)


def as_chunk(
    examples: Examples, single: Array, prior: Array, words: TokenWords | None = None
) -> Chunk:
    """Return the examples as they stand before any E-step."""
    words = words or TokenWords(*np.empty((2, len(examples), 0)))
    return Chunk(
        **vars(examples), single=single, prior=prior, posterior=posterior(prior), words=words
    )


def make_chunk(
    parts: Iterable[ChannelPart],
    text: TextEncoder,
    recipe: PretrainRecipe,
    learned: LearnedPrior | None = None,
) -> Chunk:
    """Describe unlabelled messages as the threader would, and cut long channels into dialogues.

    Each process describes a share of the channels, and all get the whole chunk.
    """
    shares = shared_out(partial(_described, text=text, recipe=recipe, learned=learned), list(parts))
    if not any(share.rows.position.any() for share in shares):
        raise TrainingError("a chunk holds no dialogue; raise corpus.chunk_turns or held_out")
    return Chunk.join(shares)


def _described(
    parts: Sequence[ChannelPart],
    text: TextEncoder,
    recipe: PretrainRecipe,
    learned: LearnedPrior | None,
) -> list[Chunk]:
    """Return the parts as one chunk, or as none if nobody speaks in them."""
    settings = recipe.corpus
    corpus = build_corpus(select(LabelledChannel(part) for part, _ in parts), recipe.features)
    if not corpus.stretches:
        return []
    rows = replace(corpus.rows, position=corpus.rows.position % settings.dialogue_length)
    examples = unlabelled_examples(
        rows.with_text(text(corpus.texts, corpus.bodies)), recipe.features
    )
    sizes = np.array([size for part, size in parts for m in part if m.kind != "system"])
    single = sizes <= settings.single_up_to
    words = token_words(text.encoder.tokenise(corpus.texts), corpus.texts, corpus.bodies)
    return [as_chunk(examples, single, _prior(examples, single, text, recipe, learned), words)]


def labelled_chunk(
    channels: Sequence[LabelledChannel],
    text: TextEncoder,
    recipe: PretrainRecipe,
    learned: LearnedPrior | None = None,
) -> Chunk | None:
    """Make a chunk with labels, or return None if no reply has one."""
    if (examples := make_examples(channels, text, recipe.features)) is None:
        return None
    examples.scored &= examples.rows.position > 0
    single = examples.channel_sizes <= recipe.corpus.single_up_to
    chunk = as_chunk(examples, single, _prior(examples, single, text, recipe, learned))
    return chunk if chunk.scored.any() else None


def _prior(
    examples: Examples,
    single: Array,
    text: TextEncoder,
    recipe: PretrainRecipe,
    learned: LearnedPrior | None,
) -> Array:
    """Return the prior, in which a message that the encoder would not get to see is impossible."""
    rows, lags = examples.rows, examples.pairs.lags
    prior = log_prior(rows, lags, single, recipe.e_step, learned(rows, lags) if learned else None)
    if recipe.reads_fit:
        # The cue is half the logit.
        fit = 2 * examples.pairs.cues[..., recipe.features.pair_cues.index("fit")]
        prior = with_matching(prior, _FIT_SHARE * fit, rows, lags)
    if not recipe.shares_dialogues:
        reach = text.encoder.reach(examples.rows.tokens).clip(1, recipe.tokens.max_messages - 1)
        prior[examples.pairs.lags > reach[:, None]] = -np.inf
    return prior
