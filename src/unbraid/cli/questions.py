"""`unbraid questions`."""

import datetime as dt
import heapq
import os
from collections.abc import Iterable
from contextlib import closing
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from unbraid.chat import Message
from unbraid.cli import options as o
from unbraid.cli.threads import link_inputs
from unbraid.files import refuse_overwriting, remember_output
from unbraid.progress import watched

if TYPE_CHECKING:
    from unbraid.insights import Question


class Status(StrEnum):
    answered = "answered"
    self_resolved = "self-resolved"
    unanswered = "unanswered"


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    jsonl = "jsonl"
    json = "json"
    csv = "csv"
    tsv = "tsv"
    parquet = "parquet"


def questions(
    context: Context,
    inputs: o.Inputs,
    output: o.Output = None,
    status: Annotated[
        list[Status] | None, Option(help="Keep questions of this status. Repeatable.")
    ] = None,
    repeated: Annotated[
        bool, Option("--repeated", help="Group what several people asked, the largest group first.")
    ] = False,
    latest: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep the N latest questions.")
    ] = None,
    format: Annotated[Format | None, Option(help="By default, that of OUT's extension.")] = None,
    model: Annotated[
        str | None,
        Option(metavar="M", help="best (the default), accurate, fast, a model folder or a hub id."),
    ] = None,
    corrections: o.Corrections = None,
    ignore_replies: o.IgnoreReplies = False,
    input_format: o.InputFormat = None,
    channels: o.Channels = None,
    since: o.Since = None,
    until: Annotated[
        str | None,
        Option(metavar="TIME", help="Keep questions up to this date or time. Later answers count."),
    ] = None,
    timezone: o.Timezone = None,
    date_order: o.Order = None,
    encoding: o.Encoding = None,
    columns: o.Columns = None,
    pseudonymise: o.Pseudonymise = False,
    strict: o.Strict = False,
    workspace_url: o.WorkspaceUrl = None,
) -> None:
    """List the questions of a chat, each with its answer."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from unbraid import insights
    from unbraid.writers.questions import write_questions

    refuse_overwriting(output, [*inputs, *(corrections or ())])
    # The answer to a question of the period may come after it, so the reader must not stop there.
    context.params["until"] = None
    context.params["model"] = model or insights.DEFAULT_MODEL
    linked = link_inputs(context)

    def chosen() -> Iterable["Question"]:
        """Nothing is read until the output has been opened."""
        found: Iterable[Question] = insights.questions(watched(linked, unit="messages"))
        if until:
            found = _until(found, until, timezone)
        if status:
            found = (each for each in found if each.status in status)
        if latest:
            found = _latest(found, latest)
        yield from insights.repeated(found) if repeated else found

    with closing(linked):
        write_questions(chosen(), output, format)
    remember_output(output, inputs)


def _until(found: Iterable["Question"], until: str, timezone: str | None) -> Iterable["Question"]:
    from unbraid.readers.options import checked
    from unbraid.readers.selection import Selection

    period = Selection(checked(None, None, until, timezone, None, None, None, False, False))
    return (each for each in found if any(period.in_period([Message("", "", time=each.time)])))


def _latest(found: Iterable["Question"], count: int) -> list["Question"]:
    """Return the latest questions, in the order that they came in. With no dates, the last."""

    def recency(numbered: tuple[int, "Question"]) -> tuple[dt.datetime, int]:
        position, time = numbered[0], numbered[1].time
        dated = time if isinstance(time, dt.datetime) else dt.datetime.min
        return dated.replace(tzinfo=dated.tzinfo or dt.UTC), position

    return [each for _, each in sorted(heapq.nlargest(count, enumerate(found), key=recency))]
