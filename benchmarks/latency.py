"""Time a live push, and a short chat from the command's start.

python benchmarks/latency.py [EXPORT] [--messages 1000]
"""

import argparse
import compileall
import statistics
import time
from pathlib import Path

from workload import EXAMPLE, describe_machine, header, lines, row, run

import unbraid
from unbraid.models.folder import SHIPPED

# Enough to fill the window, so that every timed push costs what it does in a busy channel.
_WARM_UP = 200


def milliseconds(seconds: list[float]) -> str:
    cuts = statistics.quantiles(seconds, n=20)
    return f"{cuts[9] * 1e3:.1f} / {cuts[18] * 1e3:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("export", nargs="?", type=Path, help="Take the lines from this chat.")
    parser.add_argument("--messages", type=int, default=1_000)
    parser.add_argument("--runs", type=int, default=5, help="Of each command.")
    options = parser.parse_args()
    compileall.compile_dir(Path(unbraid.__file__).parent, quiet=1)  # As an install does.
    describe_machine()

    header("A push", "Wall time", "CPU time")
    for model in SHIPPED:
        live = unbraid.Threader.from_pretrained(model).live(speakers={"U9": "helper"})
        walls, cpus = [], []
        for number, line in enumerate(lines(_WARM_UP + options.messages, options.export)):
            wall, cpu = time.perf_counter(), time.process_time()
            live.push(unbraid.Message(*line, time=9 * number))
            walls.append(time.perf_counter() - wall)
            cpus.append(time.process_time() - cpu)
        row(f"`{model}`", milliseconds(walls[_WARM_UP:]), milliseconds(cpus[_WARM_UP:]))

    header("Command", "Wall time", "CPU time")
    for label, arguments in (
        ("--help", ["--help"]),
        ("threads examples/chat.log", ["threads", EXAMPLE]),
    ):
        runs = [run(*arguments) for _ in range(options.runs)]
        times = [each.seconds for each in runs], [each.cpu_seconds for each in runs]
        row(f"`unbraid {label}`", *(f"{statistics.median(each):.2f} s" for each in times))


if __name__ == "__main__":
    main()
