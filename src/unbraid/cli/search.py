"""`unbraid index` and `unbraid search`."""

import logging
import os
import sys
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from unbraid.cli import options as o
from unbraid.cli.questions import Status
from unbraid.cli.threads import read_inputs
from unbraid.progress import watched

if TYPE_CHECKING:
    from unbraid.search import Hit

IndexModel = Annotated[
    str | None,
    Option(
        "--model",
        metavar="M",
        help="best, accurate, fast, a folder or a hub id [default: the index's own, or best].",
    ),
]

logger = logging.getLogger("unbraid")


def index(
    context: Context,
    inputs: o.Inputs,
    output: Annotated[
        Path, Option("--output", "-o", metavar="INDEX", help="The index to make or to update.")
    ],
    model: IndexModel = None,
    corrections: o.Corrections = None,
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
    """Make a search index of chat, or bring one up to date.

    Between a channel's first and last message in the input, what the input lacks is deleted.
    """
    if output == Path("-"):
        context.fail("an index is a file, and cannot go to standard output")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from unbraid.search import Index

    messages = watched(read_inputs(context), unit="messages")
    changes = Index(output, model).add(messages, pseudonymised=pseudonymise)
    counts = f"{changes.added:,}", f"{changes.removed:,}"
    logger.info("%s: messages added %s, removed %s", output, *counts)


def search(
    path: Annotated[Path, Argument(metavar="INDEX", help="What unbraid index made.")],
    query: Annotated[
        list[str], Argument(metavar="QUERY", help="Plain words or a question, in any language.")
    ],
    limit: Annotated[int, Option(min=1, metavar="N", help="The most hits.")] = 10,
    channels: o.Channels = None,
    speakers: Annotated[
        list[str] | None,
        Option("--speaker", metavar="NAME", help="Match this name's or id's messages. Repeatable."),
    ] = None,
    since: o.Since = None,
    until: o.Until = None,
    status: Annotated[
        list[Status] | None, Option(help="Keep passages with such a question. Repeatable.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Write a JSON line for each hit.")] = False,
) -> None:
    """Search an index by words and by meaning, across languages."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from unbraid.search import Index
    from unbraid.writers.escapes import to_json

    hits = Index(path).search(
        " ".join(query),
        limit,
        channel=channels,
        speaker=speakers,
        since=since,
        until=until,
        status=status,
    )
    if not hits:
        logger.info("nothing in the index matches")
    elif json:
        sys.stdout.buffer.write("".join(f"{to_json(hit.to_record())}\n" for hit in hits).encode())
    else:
        sys.stdout.buffer.write("\n".join(map(_shown, hits)).encode(sys.stdout.encoding, "replace"))


def _shown(hit: "Hit") -> str:
    """Return a hit for a terminal. Chat is indented, so that none can pass for a heading."""
    from unbraid.writers.escapes import one_line, shorten, visible

    day = (hit.start or "")[:16].replace("T", " ")
    about = f"{hit.score:.2f}", hit.channel, day, f"thread {hit.thread}", hit.status, hit.permalink
    lines = ["  ".join(one_line(each) for each in about if each), indent(visible(hit.text), "    ")]
    if hit.answer_text:
        lines.append(
            f"  Answer: {shorten(one_line(f'{hit.answer_speaker}: {hit.answer_text}'), 300)}"
        )
    return "\n".join(lines) + "\n"
