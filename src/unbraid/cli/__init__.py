"""The `unbraid` command. Each subcommand imports what it needs only when it runs."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from unbraid import __version__
from unbraid.cli import (
    adapt,
    datasets,
    evaluate,
    predict,
    questions,
    search,
    service,
    threads,
    train,
)
from unbraid.cli.console import ConsoleHandler
from unbraid.errors import UnbraidError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    threads.threads,
    threads.convert,
    questions.questions,
    search.index,
    search.search,
    service.serve,
    service.mcp,
    adapt.adapt,
    train.pretrain,
    train.finetune,
    evaluate.evaluate,
    predict.predict,
):
    app.command()(command)
app.add_typer(datasets.app, name="datasets")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"unbraid {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Untangle group chat: who answers whom, and what the threads are."""


def _hang_up(number: int, _: object) -> None:
    # The terminal and the shell each send one, and the second must not break off the tidying.
    signal.signal(number, signal.SIG_IGN)
    signal.raise_signal(signal.SIGTERM)


def main() -> None:
    """Run the command. Exit status: 0 success, 1 bad input or a failed run, 2 wrong usage."""
    logger = logging.getLogger("unbraid")
    logger.handlers, logger.propagate = [ConsoleHandler()], False
    logger.setLevel(logging.INFO)
    # Unwind on `kill` or a closed terminal as on Ctrl-C, so that half-written files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, _hang_up)
    try:
        app(prog_name="unbraid")
    except (UnbraidError, OSError) as error:
        if isinstance(error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            logger.error("%s", error)
        sys.exit(1)
