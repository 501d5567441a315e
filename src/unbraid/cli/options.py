"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Task(StrEnum):
    links = "links"
    addressee = "addressee"
    speaker = "speaker"
    selection = "selection"
    parsing = "parsing"
    qa = "qa"
    newcomer = "newcomer"
    generation = "generation"


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


DATA_KINDS = "KIND is irc, molweni, hu, ouchi, snep, or chat for any export."

TaskName = Annotated[Task, Argument(metavar="TASK", help=f"One of {', '.join(Task)}.")]
Model = Annotated[
    str | None,
    Option(
        "--model", metavar="M", help="fast, accurate (the default), best, a folder or a hub id."
    ),
]
TaskModel = Annotated[
    str | None,
    Option(
        "--model", metavar="M", help="A shipped name, a folder or a hub id [default: the task's]."
    ),
]
Lookahead = Annotated[
    int | None,
    Option(min=0, metavar="N", help="Let a link depend on at most N later messages [default: 16]."),
]
SingleThread = Annotated[
    bool, Option("--single-thread", help="Give every message after a channel's first a parent.")
]

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, folders or archives; - is standard input.")
]
InputFormat = Annotated[
    str | None, Option(metavar="NAME", help="Read as this format, and do not detect one.")
]
Channels = Annotated[
    list[str] | None, Option("--channel", metavar="NAME", help="Keep this channel. Repeatable.")
]
Since = Annotated[str | None, Option(metavar="TIME", help="Keep messages from this date or time.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Keep messages up to this date or time.")]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="The time zone to place times in, as in Europe/Paris.")
]
Order = Annotated[DateOrder | None, Option(help="How to read dates such as 01/02/03.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The input's text encoding.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="A table's column for a field. Repeatable."),
]
Pseudonymise = Annotated[
    bool, Option("--pseudonymise", "--pseudonymize", help="Replace names, in mentions too.")
]
WorkspaceUrl = Annotated[
    str | None, Option(metavar="URL", help="The address of a Slack or Zulip site, for permalinks.")
]
Strict = Annotated[bool, Option("--strict", help="Stop at the first broken record.")]
IgnoreReplies = Annotated[
    bool, Option("--ignore-replies", help="Hide the platform's own replies and threads.")
]
MaxGap = Annotated[
    str | None, Option(metavar="TIME", help="Infer no link across a longer silence, as in 3d.")
]
MinConfidence = Annotated[
    float,
    Option(min=0, max=1, metavar="P", help="Start a thread unless one is at least this probable."),
]
NoInfer = Annotated[bool, Option("--no-infer", help="Keep the platform's own structure alone.")]
Skip = Annotated[str | None, Option(metavar="bots,system", help="Leave these messages out.")]

Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="OUT", help="Where to write. Its extension picks the format."),
]
Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="F",
        help="jsonl, json, csv, tsv, parquet, markdown, html, convokit or text.",
    ),
]
ByThread = Annotated[bool, Option("--by-thread", help="Write one JSON line for each thread.")]
ChangedSince = Annotated[
    str | None,
    Option(metavar="FILE", help="With --by-thread, write only what differs from this output."),
]
Corrections = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Apply the corrections that the page saved. Repeatable."),
]
MaxChars = Annotated[
    int | None, Option(min=1, metavar="N", help="With --by-thread, split threads longer than this.")
]

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model folder.")]
Config = Annotated[
    Path | None, Option(metavar="RECIPE.toml", help="Settings. Flags override them.")
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="The random seed.")]
MaxSteps = Annotated[
    int | None, Option(min=1, metavar="N", help="Train each pass, and each M-step, for N steps.")
]
