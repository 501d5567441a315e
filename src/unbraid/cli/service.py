"""`unbraid serve` and `unbraid mcp`."""

import os
import shutil
import signal
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from unbraid.cli import options as o
from unbraid.cli.live import Speakers, speaker_names
from unbraid.cli.search import IndexModel
from unbraid.cli.threads import link_choices, read_inputs
from unbraid.errors import needs_extra

if TYPE_CHECKING:
    from unbraid.search import Index


def serve(
    context: Context,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a token in UNBRAID_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, metavar="N", help="0 picks a free one.")] = 8000,
    model: o.Model = None,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the state here, through any restart.")
    ] = None,
    speakers: Speakers = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that clients call it by. Repeatable.")
    ] = None,
    max_body: Annotated[int, Option(min=1, metavar="BYTES", help="The largest request.")] = 2**20,
    max_channels: Annotated[
        int, Option(min=1, metavar="N", help="Channels in memory. Others wait on disk.")
    ] = 256,
    single_thread: o.SingleThread = False,
    max_gap: o.MaxGap = None,
    min_confidence: o.MinConfidence = 0.0,
    no_infer: o.NoInfer = False,
    skip: o.Skip = None,
) -> None:
    """Link live messages over HTTP, for a bot in any programming language."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    names, choices = speaker_names(context), link_choices(context)
    with needs_extra("serve", "serve"):
        from unbraid.service import http
    from unbraid.threader import Threader
    from unbraid.threader.parallel import tune_process

    tune_process()
    token = os.environ.get(http.TOKEN_VARIABLE)
    with http.listen(host, port, token) as listener:
        threader = Threader.from_pretrained(model)
        live = threader.live(
            state=state, durable=bool(state), speakers=names, max_channels=max_channels, **choices
        )
        hosts = [host, *(allow_host or ())]
        app = http.create_app(threader, live, token=token, hosts=hosts, max_body=max_body)
        with live, suppress(KeyboardInterrupt):
            http.serve(app, listener)


def mcp(
    context: Context,
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="An index, or files, folders and archives.")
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
    """Let an assistant search and read an index or an export, over MCP."""
    if "-" in inputs:
        context.fail("mcp talks over standard input, so it cannot read chat from there")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with needs_extra("mcp", "serve"):
        from unbraid.service.assistant import create_server
    from unbraid.search import Index
    from unbraid.search.database import is_index
    from unbraid.service.indexing import Indexing
    from unbraid.threader.origin import ModelOrigin

    with suppress(KeyboardInterrupt):
        if any(is_index(Path(name)) for name in inputs):
            server = create_server(_lasting_index(context))
            _exit_on_signal()
            server.run()
            return
        # A missing model, or an input that is not chat, fails here and not at the first question.
        if model:
            ModelOrigin.find(model)
        messages = read_inputs(context)
        start = list(islice(messages, 1))
        with TemporaryDirectory(prefix="unbraid-", ignore_cleanup_errors=True) as folder:
            _exit_on_signal(folder)
            index = Index(Path(folder, "chat.db"), model)
            create_server(index, Indexing(index, chain(start, messages))).run()


def _exit_on_signal(temporary: str | None = None) -> None:
    """Have Ctrl-C and `kill` delete a folder, and end the process.

    To unwind would wait for the server's next line of input. A client then kills it outright, and
    the chat's copy stays on disk.
    """

    def end(*_: object) -> None:
        if temporary:
            shutil.rmtree(temporary, ignore_errors=True)
        os._exit(0)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)


def _lasting_index(context: Context) -> "Index":
    """Open the index that `mcp` was given, with what `--channel` and the dates leave of it."""
    from unbraid.search import Index
    from unbraid.search.database import read_settings

    given = context.params
    if len(given["inputs"]) > 1:
        context.fail("mcp serves one index alone; unbraid index adds an export to it")
    usable = ("inputs", "channels", "since", "until", "pseudonymise")
    for option in context.command.params:
        if option.name not in usable and given.get(option.name or ""):
            context.fail(f"{option.opts[0]} is for an export; give it to unbraid index")
    limits = {"channel": given["channels"], "since": given["since"], "until": given["until"]}
    index = Index(given["inputs"][0], **limits)
    with index.opened() as database:
        if given["pseudonymise"] and read_settings(database)["names"] != "pseudonyms":
            context.fail("the index has the real names; make one with unbraid index --pseudonymise")
    return index
