"""Settle a task's recipe, and make the model that training starts from."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from unbraid.errors import TrainingError
from unbraid.models.config import ModelConfig
from unbraid.models.embedders import load_embedder
from unbraid.models.folder import read_fields, read_settings
from unbraid.nn.backbones import DEFAULT_BACKBONE, load_token_encoder
from unbraid.tasks.common.config import Design, TaskConfig, TaskRecipe
from unbraid.tasks.common.graphs import GraphModel
from unbraid.tasks.common.task import Task
from unbraid.trainers.supervised.recipe import default_shape, shape_defaults
from unbraid.training.recipes import Values, layered, read_recipe
from unbraid.training.start import find_start
from unbraid.training.storage import saved_token_encoder, saved_weights

# Recipe defaults for each encoder. They replace a task's `defaults`, but not its `token_defaults`.
_MESSAGE = {"training.graph_learning_rate": 0.03, "training.fewest_steps": 500}
_TOKEN = {
    "training.batch": 16,
    "training.epochs": 1.0,
    "training.learning_rate": 1e-3,
    "training.backbone_learning_rate": 1e-4,
    "training.graph_learning_rate": 0.02,
    "training.weight_decay": 0.01,
    "training.warmup": 0.1,
    "training.checkpoint_every": 500,
    "training.dev_limit": 1_000,
}


def task_recipe(
    kind: type[Task], name: str, path: str | PathLike[str] | None, overrides: Values
) -> TaskRecipe:
    """Read a recipe over the task's defaults for its encoder, and what `start_from` settles."""

    def defaults(given: Values) -> Values:
        model, inherited = given.get("start_from"), dict[str, Any]()
        if model and isinstance(model, str):
            inherited = _inherited(find_start(model, read_any_config).config, kind, name)
        by_token = layered(kind.defaults, inherited, given).get("encoder") == "token"
        for_encoder = [_TOKEN, kind.token_defaults] if by_token else [_MESSAGE]
        graph_shape = shape_defaults(given, graph_training=default_shape("draft"))
        return layered(kind.defaults, *for_encoder, graph_shape, inherited, {"task": name})

    recipe = read_recipe(TaskRecipe, path, overrides, defaults)
    if recipe.start_from:
        start = find_start(recipe.start_from, read_any_config)
        start.require(encoder=recipe.encoder, backbone=recipe.backbone, features=recipe.features)
    if recipe.task != name:
        raise TrainingError(f"{path} is a recipe for {recipe.task}, and not for {name}")
    if kind.needs_tokens and recipe.encoder == "message":
        raise TrainingError(
            f"{name} needs token states, which a message model does not have: "
            "use --encoder token, and start from a token model if from any"
        )
    if recipe.form == "adaptation" and not kind.has_forms:
        raise TrainingError(f"{name} has no adaptation form: it would mark what must be hidden")
    return recipe


def new_task(kind: type[Task], recipe: TaskRecipe, graphs: GraphModel | None) -> tuple[Task, bool]:
    """Return the model, and whether it goes on from one that was trained for the same task."""
    tokens, embedder = recipe.token_config, load_embedder(recipe.vectors)
    design = {field.name: getattr(recipe, field.name) for field in fields(Design)}
    design["backbone"] = (recipe.backbone or DEFAULT_BACKBONE) if tokens else embedder.name
    config = TaskConfig(
        **design,
        vector_width=embedder.width,
        predictor=replace(graphs.config, checksums={}) if graphs else None,
        n_predictors=len(graphs.linkers) if graphs else 0,
    )
    torch.manual_seed(recipe.seed)
    if recipe.start_from is None:
        encoder = load_token_encoder(str(config.backbone), tokens) if tokens else None
        task, same = kind(config, encoder), False
    else:
        start = find_start(recipe.start_from, read_any_config)
        folder, base = start.folder, start.config
        task = kind(config, saved_token_encoder(folder, base, tokens))
        same = base.task == recipe.task
        _inherit(task, saved_weights(folder, base), same_task=same)
    task.graphs = graphs
    return task, same


def read_any_config(folder: Path) -> ModelConfig | TaskConfig:
    is_linker = read_fields(folder).get("task") == "links"
    return read_settings(folder, ModelConfig) if is_linker else read_settings(folder, TaskConfig)


def _inherited(base: ModelConfig | TaskConfig, kind: type[Task], name: str) -> dict[str, Any]:
    """Return the recipe values that let the model's weights fit."""
    if isinstance(base, TaskConfig) and base.task == name:
        return {k: v for k, v in asdict(base).items() if k in {f.name for f in fields(Design)}}
    values: dict[str, Any] = {"encoder": base.encoder, "backbone": base.backbone}
    values["features"] = base.features
    if base.encoder == "message":
        shape = base.draft if isinstance(base, ModelConfig) else base.shape
        kept = ("width", "vector_rank", "centring")
        return values | {f"shape.{key}": getattr(shape, key) for key in kept}
    assert base.tokens is not None
    if kind.token_defaults.get("tokens.speaker_embedding"):
        # Speakers reach the encoder in the way that it has learned: by tag, or by embedding.
        keys = ["speaker_embedding", "number_from_end"]
        if base.tokens.layout == "tags":
            keys.append("layout")
        values |= {f"tokens.{key}": getattr(base.tokens, key) for key in keys}
    return values


def _inherit(task: Task, weights: Mapping[str, torch.Tensor], *, same_task: bool) -> None:
    """Take the encoder's weights that fit, and any head that was trained for this task.

    The graph predictor is left behind, and the Vanilla form leaves the addressee embedding too.
    """
    own, taken = task.state_dict(), {}
    for saved, tensor in weights.items():
        name = saved.removeprefix("draft.").removeprefix(f"heads.{task.config.task}.")
        wanted = same_task or name.startswith("encoder.") or saved.startswith("heads.")
        if name == "encoder.addressee" and not same_task:
            wanted = task.adapts and bool(tensor.any())
        if wanted and name in own and own[name].shape == tensor.shape:
            taken[name] = tensor
    task.load_state_dict(taken, strict=False)
