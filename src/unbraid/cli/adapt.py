"""`unbraid adapt`."""

from typing import Annotated

from typer import Context, Option

from unbraid.chat.corrections import apply_corrections
from unbraid.chat.identity import without_replies
from unbraid.cli import llm as language
from unbraid.cli import options as o
from unbraid.errors import train_extra


def adapt(
    context: Context,
    inputs: o.Inputs,
    output: o.Folder,
    start_from: Annotated[
        str | None, Option("--from", metavar="M", help="The model to adapt; accurate by default.")
    ] = None,
    backbone: Annotated[
        str | None,
        Option(metavar="NAME", help="Change to this sentence encoder: a hub id or folder."),
    ] = None,
    single_thread: o.SingleThread = False,
    ignore_replies: o.IgnoreReplies = False,
    corrections: o.Corrections = None,
    channels: o.Channels = None,
    since: o.Since = None,
    until: o.Until = None,
    config: o.Config = None,
    seed: o.Seed = None,
    max_steps: o.MaxSteps = None,
    pseudonymise: o.Pseudonymise = False,
    llm: language.Url = None,
    llm_model: language.Name = None,
    llm_messages: language.Messages = 5_000,
    llm_context: language.ContextSize = 8_192,
    llm_parallel: language.Parallel = 4,
    llm_timeout: language.Timeout = 300,
) -> None:
    """Make a model for your own community, and say whether it is any better."""
    language_model = language.connect(context)
    with train_extra("adapt"):
        from unbraid import adapting
        from unbraid.readers import read
        from unbraid.training.recipes import read_recipe

    flags = {
        "start_from": start_from,
        "backbone": backbone,
        "seed": seed,
        "single_thread": single_thread or None,
        **dict.fromkeys(["vectors.steps", "draft.steps", "refine.steps"], max_steps),
    }
    recipe = read_recipe(adapting.AdaptRecipe, config, flags)
    messages = read(
        *inputs, channels=channels or None, since=since, until=until, pseudonymise=pseudonymise
    )
    if corrections:
        messages = apply_corrections(messages, corrections)
    if ignore_replies:
        messages = map(without_replies, messages)
    if language_model:
        from unbraid.llm import label

        messages = label(
            messages, language_model, count=llm_messages, single_thread=recipe.single_thread
        )
    result = adapting.adapt(messages, output, recipe)
    print(*result.summary(), f"To use it: unbraid threads CHAT --model {output}", sep="\n")
