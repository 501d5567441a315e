"""How long a large index takes to make, to update and to search, and whether daily updates add up.

    python benchmarks/search_speed.py EXPORT [--size 300000] [--days 5] [--model M]

The export's lines are repeated up to the size, in channels of 50,000. The queries are those of
`search_quality.py`. Then the first lines become a Discord and a WhatsApp export of a few days.
"""

import argparse
import datetime as dt
import json
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from search_quality import read_lines
from workload import Line, describe_machine, header, lines, row, save_log

import unbraid
from unbraid.search import Index

CHANNEL, DAY = 50_000, 200
START = dt.datetime(2026, 1, 13)


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def speed(source: Path, size: int, model: str | None, folder: Path) -> None:
    chat, index = list(lines(size, source)), Index(folder / "large.db", model)
    header("Step", "Seconds")
    for step, part in ((f"Index {size - DAY:,}", chat[:-DAY]), (f"Add {DAY} more", chat)):
        log = save_log(folder / "chat.log", part, channel=lambda position: position // CHANNEL)
        row(step, f"{seconds(index.add, unbraid.read(log)):.1f}")
    row("Load, and search once", f"{seconds(index.search, 'backup'):.2f}")
    print(f"\nThe file has {index.path.stat().st_size / 1e6:,.0f} MB.")

    queries = [each["query"] for each in read_lines("dev")[::3]]
    filters = {"channel": "#c0", "speaker": chat[0][0], "since": "2026-01-01", "status": "answered"}
    header("Filter", "Median seconds", "Slowest")
    for given in ({}, *({name: value} for name, value in filters.items())):
        times = [seconds(index.search, query, **given) for query in queries]
        row(next(iter(given), "None"), f"{statistics.median(times):.3f}", f"{max(times):.3f}")


def time_of(position: int) -> dt.datetime:
    return START + dt.timedelta(days=position // DAY, seconds=25 * (position % DAY))


def save_discord(path: Path, chat: list[Line], positions: range) -> None:
    """Every tenth message replies, and a day's first to the day before."""
    records = [
        {
            "id": str(10**18 + n),
            "type": "Default" if n % 10 or not n else "Reply",
            "timestamp": f"{time_of(n).isoformat()}+00:00",
            "content": chat[n][1],
            "author": {"id": chat[n][0], "name": chat[n][0]},
            "reference": None if n % 10 or not n else {"messageId": str(10**18 + n - 3)},
        }
        for n in positions
    ]
    export = {"guild": {"id": "1"}, "channel": {"id": "2", "name": "room"}, "messages": records}
    path.write_text(json.dumps(export))


def save_whatsapp(path: Path, chat: list[Line], positions: range) -> None:
    said = (f"{time_of(n):%d/%m/%Y, %H:%M} - {': '.join(chat[n])}\n" for n in positions)
    path.write_text("".join(said), "utf-8")


def contents(index: Index) -> list[list[tuple]]:
    with closing(sqlite3.connect(index.path)) as database:
        tables = "channels", "messages", "words", "vectors"
        return [database.execute(f"SELECT rowid, * FROM {t} ORDER BY 1").fetchall() for t in tables]


def daily(source: Path, days: int, model: str | None, folder: Path) -> bool:
    chat, verdicts = list(lines(days * DAY, source)), []
    header("Export", "Daily equals at once")
    for name, save in (("Discord.json", save_discord), ("WhatsApp.txt", save_whatsapp)):
        stepwise, whole = (Index(folder / f"{name}-{way}.db", model) for way in ("daily", "whole"))
        steps = [(stepwise, range(day * DAY, (day + 1) * DAY)) for day in range(days)]
        for index, positions in (*steps, (whole, range(len(chat)))):
            save(folder / name, chat, positions)
            index.add(unbraid.read(folder / name))
        verdicts.append(contents(stepwise) == contents(whole))
        row(Path(name).stem, "Yes" if verdicts[-1] else "NO")
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("export", type=Path)
    parser.add_argument("--size", type=int, default=300_000)
    parser.add_argument("--days", type=int, default=5)
    parser.add_argument("--model")
    options = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        speed(options.export, options.size, options.model, Path(folder))
        sys.exit(not daily(options.export, options.days, options.model, Path(folder)))


if __name__ == "__main__":
    main()
