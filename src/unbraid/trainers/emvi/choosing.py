"""Choose from the chat itself what a recipe leaves unset."""

import re
from dataclasses import replace

import numpy as np

from unbraid.features.config import FeatureConfig
from unbraid.features.phrases import PHRASES
from unbraid.models.embedders import MINILM
from unbraid.models.multilingual import MULTILINGUAL
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.learned_prior import LearnedPrior, learn_prior
from unbraid.trainers.emvi.recipe import ChunkConfig, PretrainRecipe
from unbraid.trainers.emvi.spool import ChannelPart, Spool
from unbraid.trainers.text import TextEncoder

_PLAIN = FeatureConfig()
#: The cues for long channels: in any language, and with all that the learned prior reads.
_FEATURES = FeatureConfig(
    n_candidates=20,
    blank_placeholders=True,
    text_cues=(
        *(name for name in _PLAIN.text_cues if not name.startswith("en_")),
        *("length", "lines", "attachment", "wordless", "lower_case", "full_stop", "quotes"),
        *(f"{place}_{kind}" for place in ("opens", "holds") for kind in PHRASES),
    ),
    pair_cues=(*_PLAIN.pair_cues, "likeness", "seconds_old", "closes_burst"),
)
#: In fewer steps, a pass does not even learn the prior.
_FEWEST_STEPS = 400
_CHUNK_TURNS = 10_000
_STRETCH_LENGTH, _FEWEST_TURNS = 2_000, 50
_ENGLISH = re.compile(r"\b(the|and|you|that|this|it|with|have|what)\b", re.IGNORECASE)


def sample_of(spool: Spool, stop: int, most: int = 8_000) -> list[ChannelPart]:
    """Return stretches of so many messages in all, spread evenly over those before `stop`."""
    count = -(-min(most, stop) // _STRETCH_LENGTH)
    edges = [stop * n // count for n in range(count + 1)]
    spans = (range(*edges[n : n + 2])[:_STRETCH_LENGTH] for n in range(count))
    return [part for span in spans for part in spool.read(span)]


def chosen_recipe(recipe: PretrainRecipe, sample: list[ChannelPart]) -> PretrainRecipe:
    """Return the recipe with the vectors, cues, chunks and passes that suit this chat."""
    if not recipe.from_chat:
        return recipe
    texts = [message.text for part, _ in sample for message in part]
    is_long = 2 * sum(len(part) for part, _ in _long(sample, recipe)) > len(texts)
    is_english = 3 * sum(bool(_ENGLISH.search(text)) for text in texts) > len(texts)
    if recipe.encoder == "message" and recipe.backbone is None and not recipe.tune_vectors:
        recipe = replace(recipe, backbone=MINILM if is_english and not is_long else MULTILINGUAL)
    if is_long and recipe.relearns:
        # With no reply evidence the posteriors stay, so more steps cannot confirm mistakes.
        fewest = max(recipe.relearning.fewest_steps, _FEWEST_STEPS)
        recipe = replace(recipe, relearning=replace(recipe.relearning, fewest_steps=fewest))
    if not (is_long and recipe.learns_prior and recipe.encoder == "message"):
        return recipe
    if recipe.corpus.chunk_turns == ChunkConfig.chunk_turns:
        recipe = replace(recipe, corpus=replace(recipe.corpus, chunk_turns=_CHUNK_TURNS))
    return replace(
        recipe,
        features=_FEATURES if recipe.features == _PLAIN else recipe.features,
        # In a long channel no later message bears on a posterior, so a second pass has no teacher.
        passes=1 if recipe.passes is None else recipe.passes,
        draft=replace(recipe.draft, fewest_steps=max(recipe.draft.fewest_steps, _FEWEST_STEPS)),
    )


def chosen_prior(
    recipe: PretrainRecipe, sample: list[ChannelPart], text: TextEncoder
) -> LearnedPrior | None:
    """Learn the prior of the long channels, if the recipe leaves it open and there are any."""
    parts = _long(sample, recipe)
    turns = sum(message.kind != "system" for part, _ in parts for message in part) - len(parts)
    if not recipe.learns_prior or turns < _FEWEST_TURNS:
        return None
    chunk, rng = make_chunk(parts, text, recipe), np.random.default_rng(recipe.seed)
    # The matching head reads likeness too, so it takes half. Tuned vectors leave that head out.
    share = 0.5 if recipe.reads_fit else 0.25
    return learn_prior(chunk.rows, chunk.pairs.lags, recipe.features, share, rng)


def _long(sample: list[ChannelPart], recipe: PretrainRecipe) -> list[ChannelPart]:
    return [(part, size) for part, size in sample if size > recipe.corpus.single_up_to]
