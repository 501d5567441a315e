"""The `--llm` flags, which `threads` and `adapt` share."""

from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

if TYPE_CHECKING:
    from unbraid.llm import LanguageModel

Url = Annotated[
    str | None,
    Option(
        "--llm",
        metavar="URL",
        help="Send chat to this OpenAI-compatible endpoint, with the key in UNBRAID_LLM_KEY.",
    ),
]
Name = Annotated[str | None, Option(metavar="NAME", help="The language model's name there.")]
Share = Annotated[
    float, Option(min=0, max=1, metavar="P", help="How much it reads, the most doubtful first.")
]
Messages = Annotated[int, Option(min=1, metavar="N", help="How many messages it labels.")]
ContextSize = Annotated[int, Option(min=2_048, metavar="N", help="Its context size, in tokens.")]
Parallel = Annotated[int, Option(min=1, metavar="N", help="Requests to run side by side.")]
Timeout = Annotated[int, Option(min=1, metavar="S", help="The most seconds for one answer.")]


def connect(context: Context) -> "LanguageModel | None":
    """Return the model that the flags name, once it has answered a test request."""
    given = context.params
    if given["llm"] is None:
        for flag in context.command.params:
            if (flag.name or "").startswith("llm_") and given[flag.name or ""] != flag.default:
                context.fail(f"{flag.opts[0]} needs --llm")
        return None
    if not given["llm_model"]:
        context.fail("--llm needs --llm-model")
    from unbraid.llm import LanguageModel

    return LanguageModel(
        given["llm"],
        given["llm_model"],
        context_size=given["llm_context"],
        parallel=given["llm_parallel"],
        timeout=given["llm_timeout"],
    )
