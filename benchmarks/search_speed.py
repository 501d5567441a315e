"""How long a large index takes to make, to update and to search, and whether daily updates add up.

    python benchmarks/search_speed.py EXPORT [--size 300000] [--days 5] [--model M] [--keep FILE]

The export's first 25,000 lines are indexed as one channel, whose rows are then copied into further
channels up to the size. The queries are those of `search_quality.py`. Last, the first lines become
a Discord and a WhatsApp export of a few days, or with `--days 0` do not.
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
from unbraid.search.database import CHANNEL_SPAN, writing

CHANNEL, DAY = 25_000, 200
START = dt.datetime(2026, 1, 13)
NUMBERS = "number", "parent", "thread", "answer"


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def copy_channel(index: Index, copies: int) -> None:
    """Fill the index with copies of its only channel."""
    moved = ", ".join(f"{name} = {name} + {CHANNEL_SPAN}" for name in NUMBERS)
    with writing(index.path) as database:
        run, end = database.execute, 2 * CHANNEL_SPAN
        run("CREATE TEMP TABLE copy AS SELECT * FROM messages")
        for n in range(1, copies + 1):
            run("INSERT INTO channels (name) VALUES (?)", [f"#c{n}"])
            run(f"UPDATE copy SET {moved}")
            run("INSERT INTO messages SELECT * FROM copy")
            for table, column in (("words", "terms"), ("vectors", "vector")):
                rows = f"SELECT rowid + {n * CHANNEL_SPAN}, {column} FROM {table}"
                run(f"INSERT INTO {table} (rowid, {column}) {rows} WHERE rowid < {end}")
            rows = f"SELECT {n + 1}, digest, vector FROM encodings WHERE channel = 1"
            run(f"INSERT INTO encodings {rows}")


def make(index: Index, source: Path, size: int, folder: Path) -> None:
    chat = list(lines(min(size, CHANNEL) + DAY, source))

    def add(step: str, part: list[Line]) -> None:
        log, start = save_log(folder / "chat.log", part), time.process_time()
        index.add(unbraid.read(log))
        row(step, f"{time.process_time() - start:.1f}")

    header("Step", "Seconds of CPU")
    add(f"Index {len(chat) - DAY:,}", chat[:-DAY])
    copy_channel(index, size // CHANNEL - 1)
    add(f"Add {DAY} to them", chat)


def speed(index: Index) -> None:
    loading = seconds(index.search, "backup")
    with index.opened() as database:
        (size,) = database.execute("SELECT count(*) FROM messages").fetchone()
        busiest = "SELECT speaker FROM messages GROUP BY 1 ORDER BY count(*) DESC"
        (speaker,) = database.execute(busiest).fetchone()
    print(f"\n{size:,} messages in {index.path.stat().st_size / 1e6:,.0f} MB.")
    print(f"The first search, which loads them, takes {loading:.2f} s.")
    queries = [each["query"] for each in read_lines("dev")[::4]]
    filters = {"channel": "#c0", "speaker": speaker, "since": "2026-01-01", "status": "answered"}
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
    parser.add_argument("--keep", type=Path, help="the large index, which is made if it is missing")
    options = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        index = Index(options.keep or Path(folder, "large.db"), options.model)
        if not index.path.exists():
            make(index, options.export, options.size, Path(folder))
        speed(index)
        if options.days and not daily(options.export, options.days, options.model, Path(folder)):
            sys.exit(1)


if __name__ == "__main__":
    main()
