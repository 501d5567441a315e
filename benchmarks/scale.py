"""Measure how time and peak memory grow when a chat is ten times as long.

python benchmarks/scale.py [EXPORT] [--messages 1000000] [--model fast]
"""

import argparse
import tempfile
from pathlib import Path

from workload import describe_machine, header, lines, row, run, save_discord, save_log


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("export", nargs="?", type=Path, help="Take the lines from this chat.")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--model", default="fast")
    options = parser.parse_args()
    sizes = options.messages // 10, options.messages
    describe_machine()

    names = [f"{size:,}" for size in sizes]
    header(
        "Input", *(f"Time, {n}" for n in names), "Ratio", *(f"Peak, {n}" for n in names), "Ratio"
    )
    for name, save in (("Line log", save_log), ("Discord JSON", save_discord)):
        with tempfile.TemporaryDirectory() as folder:
            flags = "--model", options.model, "-o", Path(folder, "out.jsonl")
            small, large = (
                run("threads", save(Path(folder, "chat"), lines(size, options.export)), *flags)
                for size in sizes
            )
        row(
            name,
            *(f"{each.seconds:.1f} s" for each in (small, large)),
            f"{large.seconds / small.seconds:.1f}",
            *(f"{each.peak_megabytes:.0f} MB" for each in (small, large)),
            f"{large.peak_megabytes / small.peak_megabytes:.2f}",
        )


if __name__ == "__main__":
    main()
