"""`unbraid finetune`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from unbraid.cli import options as o
from unbraid.errors import TrainingError

logger = logging.getLogger("unbraid")


class EncoderName(StrEnum):
    message = "message"


class Graph(StrEnum):
    none = "none"
    predicted = "predicted"


def finetune(
    context: Context,
    task: o.TaskName,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model folder.")],
    data: Annotated[
        list[str] | None,
        Option(metavar="KIND:PATH", help="irc:FOLDER or chat:EXPORT. Repeatable."),
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="M", help="Go on training this model.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="RECIPE.toml", help="Settings. Flags override them.")
    ] = None,
    encoder: Annotated[EncoderName, Option(help="The kind of encoder.")] = EncoderName.message,
    backbone: Annotated[
        str | None,
        Option(metavar="NAME", help="Sentence vectors: hashed, or an ONNX encoder's hub id."),
    ] = None,
    graph: Annotated[
        Graph | None, Option(help="predicted (the default) adds the GIFT pass; none omits it.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="The random seed.")] = None,
    max_steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Train each pass for N steps.")
    ] = None,
) -> None:
    """Train a model on labelled chat. Run it again to resume."""
    if not data and not config:
        context.fail("give --data KIND:PATH, or a --config that lists data")
    with _train_extra():
        from unbraid.tasks.links import DataSource, LinksRecipe, finetune_links
        from unbraid.training.config import read_recipe

    recipe = read_recipe(LinksRecipe, config) if config else LinksRecipe()
    recipe = replace(
        recipe,
        data=tuple(DataSource(source=source) for source in data) if data else recipe.data,
        start_from=start_from or recipe.start_from,
        backbone=backbone or recipe.backbone,
        passes={Graph.none: 1, Graph.predicted: 2, None: recipe.passes}[graph],
        seed=recipe.seed if seed is None else seed,
        draft=replace(recipe.draft, steps=max_steps or recipe.draft.steps),
        refine=replace(recipe.refine, steps=max_steps or recipe.refine.steps),
    )
    finetune_links(recipe, output)
    logger.info("saved the model in %s", output)


@contextmanager
def _train_extra() -> Iterator[None]:
    """Turn a missing training library into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TrainingError(
            f"training needs the train extra ({error.name} is missing): "
            "run pip install '.[train]' in a clone of unbraid"
        ) from error
