"""`unbraid threads --follow`."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from unbraid.chat import Message
from unbraid.errors import OutputError

if TYPE_CHECKING:
    from unbraid.live import LiveThreader

Speakers = Annotated[
    list[str] | None,
    Option("--speaker", metavar="ID=NAME", help="Your bot, for is_for. Repeat it for more names."),
]


def speaker_names(context: Context) -> dict[str, list[str]]:
    """Return the names of each `--speaker`, by id. A bare name is its own id."""
    names: dict[str, list[str]] = {}
    for given in context.params["speakers"] or ():
        who, equals, name = given.partition("=")
        if not who or (equals and not name):
            context.fail("--speaker takes ID=NAME, as in --speaker U9=helper")
        names.setdefault(who, []).append(name or who)
    return names


def refuse_state_as_output(state: Path, output: str | None) -> None:
    to_stdout = output in (None, "-")
    same = not to_stdout and state.resolve() == Path(output or "").resolve()
    with suppress(OSError):
        same |= os.path.samestat(
            state.stat(), os.fstat(1) if to_stdout else Path(output or "").stat()
        )
    if same:
        raise OutputError(f"{state} cannot be both the state and the output")


def answers_with_errors(context: Context) -> bool:
    """Whether the output is JSON Lines on standard output, where a client may be waiting."""
    given = context.params
    is_jsonl = given["format"] == "jsonl" or not (given["format"] or sys.stdout.isatty())
    return is_jsonl and given["output"] in (None, "-", "/dev/stdout")


def print_error(place: str, problem: str) -> None:
    from unbraid.writers.escapes import to_json

    print(to_json({"error": f"{place}: {problem}"}, ascii_only=True), flush=True)


def pushed(live: "LiveThreader", messages: Iterable[Message]) -> Iterator[Message]:
    """Push until the input ends or Ctrl-C, which is the usual way to stop."""
    with suppress(KeyboardInterrupt):
        for linked in map(live.push, messages):
            if linked.thread is not None:
                yield replace(linked, meant_for={who: linked.is_for(who) for who in live.speakers})
