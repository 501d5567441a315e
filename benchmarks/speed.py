"""Time `unbraid threads` on real chat, alone or beside another version.

python benchmarks/speed.py EXPORT [--beside SRC] [--model fast accurate best] [--messages 300 3000]

The first table has each model's rate, memory and time on the short example. SRC is the `src` folder
of another checkout. With it, both versions also run the models that it ships, on the export cut to
each length and put in each shape.
"""

import argparse
import filecmp
import logging
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from workload import EXAMPLE, Run, describe_machine, header, row, run

import unbraid
from unbraid import Message
from unbraid.models.folder import SHIPPED

ONE, REUSED = "One channel", "`--reuse` after 5% more"
#: Each gives a message's channel, from its position.
SHAPES: dict[str, Callable[[int], int]] = {
    ONE: lambda _: 0,
    "50 channels in turn": lambda position: position % 50,
    "Channels of 4": lambda position: position // 4,
    REUSED: lambda _: 0,
}
# A run of under so many seconds is mostly the start, whose time varies. The best of two counts.
_SHORT = 2


def timed(
    chat: list[Message], shape: str, output: Path, *flags: object, src: Path | None = None
) -> Run:
    """Thread the chat from JSON Lines into `output`, with this version or the one in `src`."""
    shaped = [replace(message, channel=str(SHAPES[shape](n))) for n, message in enumerate(chat)]
    source, runs = output.with_name("chat.jsonl"), list[Run]()
    command = "threads", source, "-o", output, *flags
    while not runs or (len(runs) < 2 and runs[0].seconds < _SHORT):
        if shape == REUSED:
            output.with_name(f".{output.name}.reuse").unlink(missing_ok=True)
            unbraid.write(shaped[: round(len(chat) * 0.95)], source)
            run(*command, "--reuse", install=src)
        unbraid.write(shaped, source)
        runs.append(run(*command, *["--reuse"] * (shape == REUSED), install=src))
    return min(runs)


def show_rate(label: str, chat: list[Message], folder: Path, model: str, src: Path | None) -> None:
    shared, alone, flags = folder / "shared.jsonl", folder / "alone.jsonl", ("--model", model)
    example = min(run("threads", EXAMPLE, *flags, install=src) for _ in range(3))
    runs = [timed(chat, ONE, shared, *flags, src=src)]
    if not src:
        runs.append(timed(chat, ONE, alone, *flags, "--jobs", 1))
        if not filecmp.cmp(shared, alone, shallow=False):
            sys.exit(f"with {model}, --jobs changes the output")
    rates = [f"{len(chat) / each.seconds:,.0f}" for each in runs] + [""]
    memory = f"{runs[0].peak_megabytes:.0f} MB"
    row(label, f"{len(chat):,}", *rates[:2], memory, f"{example.seconds:.2f} s")


def compare(chat: list[Message], shape: str, folder: Path, model: Path, src: Path) -> None:
    outputs = folder / "this.jsonl", folder / "other.jsonl"
    this = timed(chat, shape, outputs[0], "--model", model)
    other = timed(chat, shape, outputs[1], "--model", model, src=src)
    times = (f"{s:.2f} s" for each in (this, other) for s in (each.seconds, each.cpu_seconds))
    row(f"`{model.name}`", shape, f"{len(chat):,}", *times, f"{this.seconds / other.seconds:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("export", type=Path)
    parser.add_argument("--beside", type=Path, metavar="SRC")
    parser.add_argument("--model", nargs="+", default=SHIPPED)
    parser.add_argument("--messages", nargs="+", type=int, default=[300, 3_000, 20_000])
    parser.add_argument("--best-messages", type=int, default=3_000, help="The most for `best`.")
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=SHAPES)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    chat = list(islice(unbraid.read(options.export), max(options.messages)))
    theirs = (Path(options.beside or "", "unbraid/models/shipped", name) for name in options.model)
    shared = [path for path in theirs if options.beside and path.is_dir()]
    describe_machine()

    with tempfile.TemporaryDirectory() as name:
        # Both versions then start from compiled code, as an install does, even if one is read-only.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"], folder = name, Path(name)
        header("Model", "Messages", "A second", "With `--jobs 1`", "Peak memory", "`chat.log`")
        for model in options.model:
            part = chat[: options.best_messages] if model == "best" else chat
            show_rate(f"`{model}`", part, folder, model, None)
        for path in shared:
            show_rate(f"The other's `{path.name}`", chat, folder, path.name, options.beside)
        if shared:
            header("Model", "Shape", "Messages", "Time", "CPU", "The other", "CPU", "Ratio")
        for path, size, shape in product(shared, options.messages, options.shape):
            compare(chat[:size], shape, folder, path, options.beside)


if __name__ == "__main__":
    main()
