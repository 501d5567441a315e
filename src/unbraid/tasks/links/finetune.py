"""`finetune links`: train the draft pass, then the GIFT pass on the draft's own graphs."""

import hashlib
import logging
import os
import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch
from accelerate import PartialState
from scipy.optimize import minimize_scalar

from unbraid.datasets import LabelledChannel, load_links
from unbraid.datasets.variations import vary
from unbraid.errors import TrainingError
from unbraid.nn import Linker
from unbraid.progress import tracked
from unbraid.tasks.links.card import model_card
from unbraid.tasks.links.examples import Examples, make_examples
from unbraid.tasks.links.objective import (
    LinkObjective,
    all_logits,
    scored_logits,
    surprise,
    with_draft,
)
from unbraid.tasks.links.recipe import DEFAULT_BACKBONE, DEFAULT_SHAPES, LinksRecipe, Stage
from unbraid.tasks.links.storage import load_linker, save_linker
from unbraid.threader.config import Decoding, ModelConfig
from unbraid.threader.folder import locate
from unbraid.threader.vectors import Embedder
from unbraid.training.loop import fit
from unbraid.training.run import open_run
from unbraid.training.vector_cache import cached_embedder

_ENOUGH_TO_CALIBRATE = 100

logger = logging.getLogger("unbraid")

Splits = dict[tuple[str, str], list[LabelledChannel]]


def finetune_links(recipe: LinksRecipe, output: str | os.PathLike[str]) -> None:
    """Train a linker and write its model folder. Run again on the same folder, it resumes."""
    splits = _load(recipe)
    linker, config, embedder = _start(recipe)
    identity = asdict(recipe) | {"labels": _fingerprint(splits), "weights": config.checksums}
    identity["data"] = [source | {"source": None} for source in identity["data"]]

    with open_run(Path(output), identity) as state:
        train, dev = _examples(recipe, splits, embedder)
        shares = [s.weight * len(e.trainable) for s, e in zip(recipe.data, train, strict=True)]
        for name, link_pass in linker.items():
            if name == "refine":
                for sets in (train, dev):
                    for index, examples in enumerate(sets):
                        sets[index] = with_draft(examples, all_logits(linker["draft"], examples))
            stage: Stage = getattr(recipe, name)
            objective = LinkObjective(
                train,
                shares,
                dev,
                windows=stage.windows,
                window_length=stage.window_length,
                thread_loss=stage.thread_loss,
                live_share=stage.live_share,
            )
            fit(link_pass, objective, stage, state / name, seed=recipe.seed)

        if PartialState().is_main_process:
            config = replace(config, decoding=_calibrate(link_pass, dev, config.decoding))
            card = model_card(recipe, config, [len(examples.trainable) for examples in train])
            save_linker(linker, config, Path(output), card)


def _load(recipe: LinksRecipe) -> Splits:
    if not recipe.data:
        raise TrainingError("no data: give --data KIND:PATH, or [[data]] in the recipe")
    wanted = [(source.source, "train") for source in recipe.data]
    wanted += [(source.source, "dev") for source in recipe.data if source.validate]
    return {
        (source, split): load_links(os.path.expandvars(source), split)
        for source, split in dict.fromkeys(wanted)
    }


def _start(recipe: LinksRecipe) -> tuple[Linker, ModelConfig, Embedder]:
    """Return the linker before training: new, or with the passes that `start_from` has."""
    old, base = load_linker(locate(recipe.start_from)) if recipe.start_from else (None, None)
    if base and recipe.backbone not in (None, base.backbone):
        raise TrainingError(f"{recipe.start_from} was trained on the backbone {base.backbone}")
    embedder = cached_embedder(base.backbone if base else recipe.backbone or DEFAULT_BACKBONE)

    shapes = {}
    for name in list(DEFAULT_SHAPES)[: recipe.passes or (len(base.passes) if base else 2)]:
        asked, inherited = getattr(recipe, name).model, base and base.passes.get(name)
        if asked and inherited and asked != inherited:
            raise TrainingError(f"{name}.model differs from that of {recipe.start_from}")
        shapes[name] = inherited or asked or DEFAULT_SHAPES[name]
    config = ModelConfig(
        backbone=embedder.name,
        vector_width=embedder.width,
        draft=shapes["draft"],
        refine=shapes.get("refine"),
        decoding=recipe.decoding or (base.decoding if base else Decoding()),
        checksums=base.checksums if base else {},
    )
    torch.manual_seed(recipe.seed)
    linker = Linker(config)
    if old is not None:
        linker.load_state_dict(old.state_dict(), strict=False)
    return linker, config, embedder


def _examples(
    recipe: LinksRecipe, splits: Splits, embedder: Embedder
) -> tuple[list[Examples], list[Examples]]:
    train, dev = [], {}
    for number, source in enumerate(recipe.data):
        channels = splits[source.source, "train"]
        channels_read = tracked(
            channels, f"preparing data set {number + 1}", len(channels), unit="channels"
        )
        varied = vary(channels_read, source, random.Random(f"{recipe.seed} {number}"))
        examples = make_examples(varied, embedder, single_thread=source.single_thread)
        if examples is None or not len(examples.trainable):
            raise TrainingError(f"{source.source} has no labelled messages in its train split")
        logger.info("%s: %d training examples", source.source, len(examples.trainable))
        train.append(examples)
        held_out = splits.get((source.source, "dev"))
        # A folder with no splits gives the same logs for each.
        if source.validate and held_out and held_out != channels and source.source not in dev:
            dev[source.source] = make_examples(
                held_out, embedder, single_thread=source.single_thread
            )
    return train, [examples for examples in dev.values() if examples and len(examples.trainable)]


def _calibrate(link_pass: torch.nn.Module, dev: Sequence[Examples], start: Decoding) -> Decoding:
    """Return `start` with the temperature under which the dev labels are likeliest."""
    if sum(len(examples.trainable) for examples in dev) < _ENOUGH_TO_CALIBRATE:
        logger.warning("under %d dev labels: confidence is not calibrated", _ENOUGH_TO_CALIBRATE)
        return start
    logits, gold = map(torch.cat, zip(*(scored_logits(link_pass, e) for e in dev), strict=True))
    best = minimize_scalar(lambda t: surprise(logits / t, gold).sum().item(), bounds=(0.5, 4.0))
    return replace(start, temperature=round(float(best.x), 2))


def _fingerprint(splits: Splits) -> str:
    digest = hashlib.sha256()
    for channel in (channel for channels in splits.values() for channel in channels):
        content = [(m.speaker_id, m.speaker, m.text, str(m.time), m.kind) for m in channel.messages]
        digest.update(ascii((content, channel.parents, channel.threads)).encode())
    return digest.hexdigest()
