"""`unbraid threads` and `unbraid convert`."""

import logging
import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unbraid.chat import Message
from unbraid.chat.corrections import Corrections, apply_corrections, taken_apart
from unbraid.chat.identity import without_replies
from unbraid.cli import live
from unbraid.cli import llm as language
from unbraid.cli import options as o
from unbraid.files import refuse_overwriting, remember_output
from unbraid.progress import watched

if TYPE_CHECKING:
    from unbraid.threader import Threader

logger = logging.getLogger("unbraid")

Linked = Generator[Message, None, None]


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def threads(
    context: typer.Context,
    inputs: o.Inputs,
    output: o.Output = None,
    model: o.Model = None,
    format: o.Format = None,
    by_thread: o.ByThread = False,
    max_chars: o.MaxChars = None,
    changed_since: o.ChangedSince = None,
    corrections: o.Corrections = None,
    ignore_replies: o.IgnoreReplies = False,
    single_thread: o.SingleThread = False,
    max_gap: o.MaxGap = None,
    min_confidence: o.MinConfidence = 0.0,
    no_infer: o.NoInfer = False,
    skip: o.Skip = None,
    lookahead: o.Lookahead = None,
    reuse: Annotated[
        bool,
        typer.Option("--reuse", help="Keep notes on disk, and next time thread only what is new."),
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Work in N processes [default: 2]."),
    ] = None,
    device: Annotated[
        Device, typer.Option(help="cuda needs onnxruntime-gpu, or torch for a token model.")
    ] = Device.cpu,
    follow: Annotated[
        bool, typer.Option("--follow", help="Link lines as they arrive, like tail -f.")
    ] = False,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --follow -, keep the state here."),
    ] = None,
    speakers: live.Speakers = None,
    input_format: o.InputFormat = None,
    channels: o.Channels = None,
    since: o.Since = None,
    until: o.Until = None,
    timezone: o.Timezone = None,
    date_order: o.Order = None,
    encoding: o.Encoding = None,
    columns: o.Columns = None,
    pseudonymise: o.Pseudonymise = False,
    strict: o.Strict = False,
    workspace_url: o.WorkspaceUrl = None,
    llm: language.Url = None,
    llm_model: language.Name = None,
    llm_share: language.Share = 0.3,
    llm_context: language.ContextSize = 8_192,
    llm_parallel: language.Parallel = 4,
    llm_timeout: language.Timeout = 300,
) -> None:
    """Give each message its parent, thread and addressee."""
    if follow and (len(inputs) > 1 or lookahead):
        context.fail("--follow takes one input, and has no look-ahead")
    if state and not (follow and inputs == ["-"]):
        context.fail("--state needs --follow with - as the input: a file is read from its start")
    if follow and (reuse or (jobs or 1) > 1):
        context.fail("--follow cannot go with --reuse or --jobs")
    if llm is not None and (follow or no_infer):
        context.fail("--llm cannot go with --follow or --no-infer")
    if speakers and not follow:
        context.fail("--speaker needs --follow")
    notes = _notes_path(context) if reuse else None
    # The matrices are small, and OpenBLAS's idle threads spin on cores that the encoder needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _check_output(context)
    if follow:
        _follow(context, state)
        return
    language_model = language.connect(context)
    choices = link_choices(context)
    keywords = {"lookahead": lookahead, "reuse": notes, **choices}
    if language_model:
        from unbraid.llm import reread

        limits = {n: choices[n] for n in ("single_thread", "max_gap", "min_confidence")}
        keywords["reread"] = partial(reread, model=language_model, share=llm_share, **limits)
    linked = link_inputs(context, **keywords)
    with closing(linked):
        _write(context, linked)


def convert(
    context: typer.Context,
    inputs: o.Inputs,
    output: o.Output = None,
    format: o.Format = None,
    by_thread: o.ByThread = False,
    max_chars: o.MaxChars = None,
    changed_since: o.ChangedSince = None,
    corrections: o.Corrections = None,
    ignore_replies: o.IgnoreReplies = False,
    input_format: o.InputFormat = None,
    channels: o.Channels = None,
    since: o.Since = None,
    until: o.Until = None,
    timezone: o.Timezone = None,
    date_order: o.Order = None,
    encoding: o.Encoding = None,
    columns: o.Columns = None,
    pseudonymise: o.Pseudonymise = False,
    strict: o.Strict = False,
    workspace_url: o.WorkspaceUrl = None,
) -> None:
    """Write what was read, with nothing inferred."""
    _check_output(context)
    messages = read_inputs(context)
    _write(context, map(without_replies, messages) if ignore_replies else messages)


def _notes_path(context: typer.Context) -> Path:
    """Return the hidden file in which `--reuse` keeps its notes.

    It lies beside the whole output, which with `--changed-since` is the earlier one and not OUT.
    """
    from unbraid.writers.destinations import is_special

    output = context.params["changed_since"] or context.params["output"]
    if output in (None, "-", "/dev/stdout") or is_special(Path(output)):
        context.fail("--reuse needs -o with a file or folder to keep its notes beside")
    path = Path(output).resolve()
    return path.parent / f".{path.name}.reuse"


def link_inputs(
    context: typer.Context, reread: Callable[[Linked], Linked] | None = None, **keywords: Any
) -> Linked:
    """Read and thread a command's inputs. `keywords` go to `Threader.link`.

    A reader's corrections have the last word, after any `reread` by a language model.
    """
    given, (messages, corrections) = context.params, taken_apart(read_inputs(context))
    keywords |= {"jobs": given.get("jobs"), "ignore_replies": given["ignore_replies"]}
    linked = _threader(context).link(messages, **keywords)
    linked = reread(linked) if reread else linked
    return corrections.applied(linked) if corrections else linked


def link_choices(context: typer.Context) -> dict[str, Any]:
    """Check the flags that `link` and `live` share, and return them as keywords."""
    from unbraid.threader.options import link_options

    given = context.params
    choices = {name: given[name] for name in ("single_thread", "max_gap", "min_confidence")}
    choices |= {"infer": not given["no_infer"], "skip": given["skip"] or ()}
    try:
        link_options(**choices)
    except ValueError as error:
        context.fail(str(error).replace("max_gap", "--max-gap").replace("skip", "--skip", 1))
    return choices


def read_inputs(context: typer.Context) -> Iterator[Message]:
    from unbraid import readers

    given = context.params
    settings = _reading(context) | {"workspace_url": given["workspace_url"]}
    messages = readers.read(*given["inputs"], **settings)
    if not given["corrections"]:
        return messages
    # A correction of a message that was not selected is no fault.
    is_whole = not (given["channels"] or given["since"] or given["until"])
    return apply_corrections(messages, given["corrections"], strict=given["strict"] and is_whole)


def _reading(context: typer.Context) -> dict[str, Any]:
    """Check the flags that `read` and `follow` share, and return them as keywords."""
    from unbraid import readers

    given = context.params
    _check_choice(context, "--input-format", given["input_format"], readers.FORMATS)
    if not all("=" in column for column in given["columns"] or ()):
        context.fail("--column takes FIELD=NAME, as in --column speaker=Author")
    names = ("since", "until", "timezone", "date_order", "encoding", "pseudonymise", "strict")
    return {name: given[name] for name in names} | {
        "format": given["input_format"],
        "channels": given["channels"] or None,
        "columns": dict(column.split("=", 1) for column in given["columns"] or ()) or None,
    }


def _check_output(context: typer.Context) -> None:
    from unbraid import writers

    given = context.params
    _check_choice(context, "--format", given["format"], writers.FORMATS)
    for name in ("max_chars", "changed_since"):
        if given[name] and not given["by_thread"]:
            context.fail(f"--{name.replace('_', '-')} needs --by-thread")
    refuse_overwriting(given["output"], [*given["inputs"], *(given["corrections"] or ())])


def _check_choice(
    context: typer.Context, flag: str, name: str | None, known: Iterable[str]
) -> None:
    if name is not None and name not in known:
        context.fail(f"{flag} must be one of {', '.join(known)}, not {name!r}")


def _threader(context: typer.Context) -> "Threader":
    from unbraid.threader import Threader
    from unbraid.threader.parallel import tune_process

    tune_process()
    device = str(context.params.get("device", Device.cpu))
    return Threader.from_pretrained(context.params["model"], device=device)


def _follow(context: typer.Context, state: Path | None) -> None:
    from unbraid.readers import follow

    given, settings, choices = context.params, _reading(context), link_choices(context)
    names = live.speaker_names(context)
    if state:
        live.refuse_state_as_output(state, given["output"])
    threader = _threader(context)
    with threader.live(state=state, durable=bool(state), speakers=names, **choices) as session:
        on_broken = live.print_error if live.answers_with_errors(context) else None
        messages = follow(given["inputs"][0], on_broken=on_broken, register=session, **settings)
        if given["ignore_replies"]:
            messages = map(without_replies, messages)
        linked = live.pushed(session, messages)
        if given["corrections"]:
            linked = Corrections(given["corrections"]).applied_live(linked)
        _write(context, linked, live=True)


def _write(context: typer.Context, messages: Iterable[Message], *, live: bool = False) -> None:
    from unbraid.writers import write

    output = context.params["output"]
    to_file = output not in (None, "-")
    names = ("format", "by_thread", "max_chars", "changed_since", "channels", "since", "until")
    settings = {name: context.params[name] for name in names}
    append = live and context.params["state"] is not None
    with ExitStack() as stack:
        # A bar would tear the lines that stream to the same terminal.
        if not live and (to_file or not sys.stdout.isatty() or context.params["format"] is None):
            messages = stack.enter_context(closing(watched(messages, unit="messages")))
        count = write(messages, output, live=live, append=append, **settings)
    remember_output(output, context.params["inputs"])
    if to_file and sys.stderr.isatty():
        logger.info("wrote %s messages to %s", f"{count:,}", output)
