"""`unbraid pretrain` and `unbraid finetune`."""

import logging
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from unbraid.chat import Message
from unbraid.cli import options as o
from unbraid.errors import train_extra

logger = logging.getLogger("unbraid")


Graph = Literal["none", "mentions", "predicted", "gold"]
LastEdge = Literal["hidden", "predicted", "gold"]
Form = Literal["vanilla", "adaptation"]
Ablation = Literal["none", "no-reply", "no-direction", "no-self"]
Objective = Literal["emvi", "mpc-bert", "sa-bert"]
Encoder = Annotated[
    Literal["message", "token"] | None, Option(help="The kind of encoder; message by default.")
]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A hub id or folder: of an ONNX sentence encoder (or 'hashed') for message, "
        "of a BERT-like model for token.",
    ),
]


def pretrain(
    context: Context,
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Chat in any format, or KIND:PATH for its train split."),
    ],
    output: o.Folder,
    objective: Annotated[Objective, Option(help="What to learn by.")] = "emvi",
    config: o.Config = None,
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
    tune_vectors: Annotated[
        bool, Option("--tune-vectors", help="First tune the sentence vectors on the chat.")
    ] = False,
    seed: o.Seed = None,
    max_steps: o.MaxSteps = None,
) -> None:
    """Pre-train on chat; with emvi, learn replies without labels. Run it again to resume."""
    with train_extra("training"):
        from unbraid import pretraining
        from unbraid.training.recipes import read_recipe
        from unbraid.training.run import is_from_first_release

    flags: dict[str, Any] = {"encoder": encoder, "backbone": backbone, "seed": seed}
    if objective != "emvi":
        if validation or single_thread or chunks or tune_vectors:
            only_emvi = "--validation, --single-thread, --chunks and --tune-vectors"
            context.fail(f"{only_emvi} are for --objective emvi")
        flags["training.steps"] = max_steps
        pretraining.pretrain_backbone(objective, inputs, output, config=config, **flags)
        logger.info("saved the model in %s", output)
        return
    flags |= {
        "validation": validation,
        "corpus.chunks": chunks,
        "tune_vectors": tune_vectors or None,
        "corpus.single_up_to": 2**62 if single_thread else None,
        **{
            f"{stage}.steps": max_steps
            for stage in ("vectors", "m_step", "draft", "relearning", "refine")
        },
    }
    kind = pretraining.PretrainRecipe
    defaults = kind.first_defaults if is_from_first_release(output) else kind.defaults
    recipe = read_recipe(kind, config, flags, defaults)
    pretraining.pretrain(_messages(inputs), output, recipe, inputs=inputs)


def finetune(
    context: Context,
    task: o.TaskName,
    output: o.Folder,
    data: Annotated[
        list[str] | None, Option(metavar="KIND:PATH", help=f"{o.DATA_KINDS} Repeatable.")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="M", help="Go on training this model.")
    ] = None,
    config: o.Config = None,
    encoder: Encoder = None,
    backbone: Backbone = None,
    graph: Annotated[Graph | None, Option(help="The reply graph that GIFT attends over.")] = None,
    last_edge: Annotated[
        LastEdge | None, Option(help="The last message's own link. gold is an oracle.")
    ] = None,
    form: Annotated[Form | None, Option(help="adaptation keeps the addressee embedding.")] = None,
    ablation: Annotated[Ablation | None, Option(help="Tie some of GIFT's weights.")] = None,
    length: Annotated[
        int | None, Option(min=2, metavar="N", help="The most messages in an example.")
    ] = None,
    seed: o.Seed = None,
    max_steps: o.MaxSteps = None,
) -> None:
    """Train a model on labelled chat. Run it again to resume."""
    if not data and not config:
        context.fail("give --data KIND:PATH, or a --config that lists data")
    with train_extra("training"):
        from unbraid import tasks
        from unbraid.tasks.links import LinksRecipe, finetune_links
        from unbraid.training.recipes import read_recipe

    flags: dict[str, Any] = {"encoder": encoder, "backbone": backbone, "seed": seed}
    flags["start_from"] = start_from
    if task is o.Task.links:
        if last_edge or form or ablation or length or graph in ("mentions", "gold"):
            context.fail("links takes only --graph none or predicted, which adds the GIFT pass")
        flags |= {
            "data": [{"source": source} for source in data] if data else None,
            "passes": None if graph is None else 1 + (graph == "predicted"),
            "draft.steps": max_steps,
            "refine.steps": max_steps,
        }
        finetune_links(read_recipe(LinksRecipe, config, flags), output)
    else:
        flags |= {"last_edge": last_edge, "form": form, "ablation": ablation, "graph": graph}
        flags |= {"length": length, "training.steps": max_steps}
        tasks.finetune(task.value, data or None, output, config=config, **flags)
    logger.info("saved the model in %s", output)


def _messages(inputs: list[str]) -> Iterator[Message]:
    from unbraid.datasets import is_named, load
    from unbraid.readers import read

    data = list(filter(is_named, inputs))
    if files := [name for name in inputs if name not in data]:
        yield from read(*files)
    for source in data:
        for channel in load(source, "train"):
            for message in channel.messages:
                message.channel = f"{source}/{message.channel}"
                yield message
