"""`finetune links`: from labelled chat to a model folder."""

import logging
import os
import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import torch
from scipy.optimize import minimize_scalar

from unbraid.datasets import LabelledChannel, load_links
from unbraid.datasets.labelled import fingerprint, matches
from unbraid.datasets.variations import vary
from unbraid.errors import TrainingError
from unbraid.features.config import FeatureConfig
from unbraid.models.config import Decoding, ModelConfig
from unbraid.models.folder import read_config
from unbraid.nn import Linker
from unbraid.nn.linker import LinkPass
from unbraid.progress import tracked
from unbraid.trainers.examples import Examples, make_examples
from unbraid.trainers.growing import grow
from unbraid.trainers.objective import LinkObjective, scored_logits, surprise
from unbraid.trainers.passes import train_passes
from unbraid.trainers.storage import load_linker, new_linker, save_linker
from unbraid.trainers.supervised.recipe import LinksRecipe, default_shape
from unbraid.trainers.text import TextEncoder
from unbraid.training.card import model_card, public_name, public_source
from unbraid.training.run import open_run
from unbraid.training.start import find_start
from unbraid.training.vector_cache import cached_embedder

_ENOUGH_TO_CALIBRATE = 100

logger = logging.getLogger("unbraid")

Splits = dict[tuple[str, str], list[LabelledChannel]]


def finetune_links(recipe: LinksRecipe, output: str | os.PathLike[str]) -> None:
    """Train a linker and write its model folder. Run again on the same folder, it resumes."""
    splits = _load(recipe)
    linker, config = _start(recipe)
    labels = fingerprint(channel for channels in splits.values() for channel in channels)
    data = [asdict(source) | {"source": None} for source in recipe.data]

    with open_run(output, recipe, data=data, labels=labels, weights=config.checksums) as run:
        text = TextEncoder(cached_embedder(config.vectors), linker)
        train, dev = _examples(recipe, splits, text, config.features)
        stages = {"draft": recipe.draft, "refine": recipe.refine}
        weights = [source.weight for source in recipe.data]
        goal = partial(LinkObjective, start_odds=[source.start_odds for source in recipe.data])
        train_passes(
            linker, stages, train, dev, run.state, seed=recipe.seed, weights=weights, objective=goal
        )
        decoding = config.decoding
        if dev or not recipe.decoding:
            decoding = _calibrate(linker.refine or linker.draft, dev, decoding)
        if run.leads:
            card = _card(recipe, config, train)
            save_linker(linker, replace(config, decoding=decoding), run.output, card)


def _load(recipe: LinksRecipe) -> Splits:
    if not recipe.data:
        raise TrainingError("no data: give --data KIND:PATH, or [[data]] in the recipe")
    wanted = [(source.source, "train") for source in recipe.data]
    wanted += [(source.source, "dev") for source in recipe.data if source.validate]

    def is_kept(channel: LabelledChannel) -> bool:
        return not matches(channel, recipe.leave_out)

    return {
        (source, split): list(filter(is_kept, load_links(os.path.expandvars(source), split)))
        for source, split in dict.fromkeys(wanted)
    }


def _start(recipe: LinksRecipe) -> tuple[Linker, ModelConfig]:
    """Return the linker before training: new, or with the passes that `start_from` has."""
    shapes = {"draft": recipe.draft.model, "refine": recipe.refine.model}
    encoder, backbone, old, base = recipe.encoder, recipe.backbone, None, None
    if recipe.start_from:
        start = find_start(recipe.start_from, read_config)
        start.require(encoder=encoder, backbone=backbone, features=recipe.features)
        old, base = load_linker(start.folder)
        encoder, backbone = base.encoder, base.backbone
        for name, inherited in base.passes.items():
            shape = shapes[name] = shapes[name] or inherited
            start.require(**{name: replace(shape, dropout=inherited.dropout)})

    by_token = encoder == "token"
    passes = recipe.passes or (len(base.passes) if base else 2 - by_token)
    decoding = recipe.decoding or (base.decoding if base else Decoding())
    if old and base and by_token:
        if passes != len(base.passes):
            raise TrainingError(f"a token model keeps its number of passes, {len(base.passes)}")
        return old, replace(base, decoding=decoding)
    linker, config = new_linker(
        backbone,
        draft=shapes["draft"] or default_shape("draft"),
        refine=(shapes["refine"] or default_shape("refine")) if passes == 2 else None,
        tokens=recipe.tokens if by_token else None,
        decoding=decoding,
        seed=recipe.seed,
        features=base.features if base else recipe.features or FeatureConfig(),
    )
    if old and base:
        linker.load_state_dict(old.state_dict(), strict=False)
        config = replace(config, checksums=base.checksums)
    if recipe.grow_from:
        old, base = load_linker(find_start(recipe.grow_from, read_config).folder)
        grow(linker, config, old, base)
        config = replace(config, checksums=base.checksums)
    return linker, config


def _examples(
    recipe: LinksRecipe, splits: Splits, text: TextEncoder, features: FeatureConfig
) -> tuple[list[Examples], list[Examples]]:
    train, dev = [], {}
    for number, source in enumerate(recipe.data):
        channels = splits[source.source, "train"]
        channels_read = tracked(
            channels, f"preparing data set {number + 1}", len(channels), unit="channels"
        )
        varied = vary(channels_read, source, random.Random(f"{recipe.seed} {number}"))
        examples = make_examples(
            varied,
            text,
            features,
            single_thread=source.single_thread,
            show_given=source.show_platform,
        )
        if examples is None or not len(examples.trainable):
            raise TrainingError(f"{source.source} has no labelled messages in its train split")
        logger.info("%s: %d training examples", source.source, len(examples.trainable))
        train.append(examples)
        held_out = splits.get((source.source, "dev"))
        # A folder with no splits gives the same logs for each.
        if source.validate and held_out and held_out != channels and source.source not in dev:
            dev[source.source] = make_examples(
                held_out, text, features, single_thread=source.single_thread
            )
    return train, [examples for examples in dev.values() if examples and len(examples.trainable)]


def _calibrate(link_pass: LinkPass, dev: Sequence[Examples], start: Decoding) -> Decoding:
    """Return `start` with the temperature under which the dev labels are likeliest."""
    if sum(len(examples.trainable) for examples in dev) < _ENOUGH_TO_CALIBRATE:
        logger.warning("under %d dev labels: confidence is not calibrated", _ENOUGH_TO_CALIBRATE)
        return start
    logits, gold = map(torch.cat, zip(*(scored_logits(link_pass, e) for e in dev), strict=True))
    best = minimize_scalar(lambda t: surprise(logits / t, gold).sum().item(), bounds=(0.5, 4.0))
    return replace(start, temperature=round(float(best.x), 2))


def _card(recipe: LinksRecipe, config: ModelConfig, train: Sequence[Examples]) -> str:
    earlier = recipe.start_from or recipe.grow_from
    start = f" from `{public_name(earlier)}`" if earlier else ""
    facts = [f"Trained on labels{start}, with seed {recipe.seed}"]
    for data, examples in zip(recipe.data, train, strict=True):
        facts.append(f"{len(examples.trainable):,} examples from `{public_source(data.source)}`")
    return model_card(config, facts)
