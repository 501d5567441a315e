"""`unbraid pretrain` and `unbraid finetune`."""

import logging
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from unbraid.chat import Message
from unbraid.cli import options as o
from unbraid.errors import train_extra

logger = logging.getLogger("unbraid")


class EncoderName(StrEnum):
    message = "message"
    token = "token"


class Graph(StrEnum):
    none = "none"
    predicted = "predicted"


class Objective(StrEnum):
    emvi = "emvi"


Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model folder.")]
Config = Annotated[
    Path | None, Option(metavar="RECIPE.toml", help="Settings. Flags override them.")
]
Encoder = Annotated[EncoderName | None, Option(help="The kind of encoder; message by default.")]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A hub id or folder: of an ONNX sentence encoder (or 'hashed') for message, "
        "of a BERT-like model for token.",
    ),
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="The random seed.")]
MaxSteps = Annotated[
    int | None, Option(min=1, metavar="N", help="Train each pass, and each M-step, for N steps.")
]


def pretrain(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Chat in any format, or KIND:PATH for its train split."),
    ],
    output: Folder,
    objective: Annotated[Objective, Option(help="What to learn by.")] = Objective.emvi,
    config: Config = None,
    encoder: Encoder = None,
    backbone: Backbone = None,
    validation: Annotated[
        str | None,
        Option(metavar="KIND:PATH", help="Labelled data whose dev split steers the run."),
    ] = None,
    single_thread: Annotated[
        bool, Option("--single-thread", help="Take every channel to be one conversation.")
    ] = False,
    chunks: Annotated[int | None, Option(min=1, metavar="N", help="Train on N chunks.")] = None,
    seed: Seed = None,
    max_steps: MaxSteps = None,
) -> None:
    """Learn replies from chat that has no labels. Run it again to resume."""
    with train_extra("training"):
        from unbraid import pretraining
        from unbraid.training.config import read_recipe

    flags = _shared_flags(encoder, backbone, seed, max_steps) | {
        "validation": validation,
        "corpus.chunks": chunks,
        "corpus.single_up_to": 2**62 if single_thread else None,
        "m_step.steps": max_steps,
    }
    recipe = read_recipe(pretraining.PretrainRecipe, config, flags)
    pretraining.pretrain(_messages(inputs), output, recipe)
    logger.info("saved the model in %s, and its report in %s", output, output / "report")


def finetune(
    context: Context,
    task: o.TaskName,
    output: Folder,
    data: Annotated[
        list[str] | None, Option(metavar="KIND:PATH", help=f"{o.DATA_KINDS} Repeatable.")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="M", help="Go on training this model.")
    ] = None,
    config: Config = None,
    encoder: Encoder = None,
    backbone: Backbone = None,
    graph: Annotated[
        Graph | None, Option(help="predicted adds the GIFT pass, and none omits it.")
    ] = None,
    seed: Seed = None,
    max_steps: MaxSteps = None,
) -> None:
    """Train a model on labelled chat. Run it again to resume."""
    if not data and not config:
        context.fail("give --data KIND:PATH, or a --config that lists data")
    with train_extra("training"):
        from unbraid.tasks.links import LinksRecipe, finetune_links
        from unbraid.training.config import read_recipe

    flags = _shared_flags(encoder, backbone, seed, max_steps) | {
        "data": [{"source": source} for source in data] if data else None,
        "start_from": start_from,
        "passes": {Graph.none: 1, Graph.predicted: 2, None: None}[graph],
    }
    finetune_links(read_recipe(LinksRecipe, config, flags), output)
    logger.info("saved the model in %s", output)


def _shared_flags(
    encoder: EncoderName | None, backbone: str | None, seed: int | None, max_steps: int | None
) -> dict[str, Any]:
    return {
        "encoder": encoder and encoder.value,
        "backbone": backbone,
        "seed": seed,
        "draft.steps": max_steps,
        "refine.steps": max_steps,
    }


def _messages(inputs: list[str]) -> Iterator[Message]:
    from unbraid.datasets import LOADERS, load_links
    from unbraid.readers import read

    data = [
        name for name in inputs if name.partition(":")[0] in LOADERS and not Path(name).exists()
    ]
    if files := [name for name in inputs if name not in data]:
        yield from read(*files)
    for source in data:
        for channel in load_links(source, "train"):
            for message in channel.messages:
                message.channel = f"{source}/{message.channel}"
                yield message
