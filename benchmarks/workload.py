"""Chat of any length for the benchmarks, and a timed run of the command."""

import datetime as dt
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, count, cycle, islice
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import psutil

import unbraid

#: A speaker and a text.
Line = tuple[str, str]

COMMAND = sys.executable, "-m", "unbraid"
EXAMPLE = Path(__file__).parents[1] / "examples" / "chat.log"
_START = dt.datetime(2026, 1, 1)


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float
    cpu_seconds: float


def lines(size: int, source: Path | None = None) -> Iterator[Line]:
    """Yield the spoken lines of an export, over and over, or else made-up ones."""
    if source is None:
        return islice(_made_up(), size)
    spoken = (m for m in unbraid.read(source) if m.kind == "message")
    return islice(cycle((m.speaker, " ".join(m.text.split())) for m in spoken), size)


def _made_up() -> Iterator[Line]:
    """Twelve words a line on average. New speakers and new words keep coming."""
    rng = random.Random(0)
    words = list(dict.fromkeys(w for m in unbraid.read(EXAMPLE) for w in m.text.split()))
    weights = list(accumulate(1 / rank for rank in range(5, len(words) + 5)))
    for position in count():
        speaker, listener = (f"user{position // 20 + rng.randrange(25)}" for _ in range(2))
        text = rng.choices(words, cum_weights=weights, k=rng.randint(1, 22))
        if rng.random() < 0.3:
            text.append(f"{rng.getrandbits(16):x}")
        yield speaker, (f"{listener}: " if rng.random() < 0.4 else "") + " ".join(text)


def save_log(
    path: Path, chat: Iterable[Line], *, channel: Callable[[int], int] = lambda _: 0
) -> Path:
    """Write an IRC log whose lines are in the channels that `channel` gives their positions."""
    with path.open("w", encoding="utf-8") as file:
        for position, (speaker, text) in enumerate(chat):
            stamp = _START + dt.timedelta(seconds=9 * position)
            print(
                f"#c{channel(position)} {stamp:%Y-%m-%d [%H:%M:%S]} <{speaker}> {text}", file=file
            )
    return path


def save_discord(path: Path, chat: Iterable[Line]) -> Path:
    """Write one DiscordChatExporter document. One message in ten replies, at any distance."""
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write('{"guild": {"id": "1"}, "channel": {"id": "2", "name": "busy"}, "messages": [\n')
        for position, (speaker, text) in enumerate(chat):
            back = int(rng.paretovariate(0.5))
            replies = rng.random() < 0.1 and back <= position
            record = {
                "id": str(10**18 + position),
                "type": "Reply" if replies else "Default",
                "timestamp": f"{(_START + dt.timedelta(seconds=9 * position)).isoformat()}+00:00",
                "content": text,
                "author": {"id": speaker, "name": speaker, "nickname": speaker, "isBot": False},
                "attachments": [],
                "mentions": [],
                "reference": {"messageId": str(10**18 + position - back)} if replies else None,
            }
            file.write((",\n" if position else "") + json.dumps(record))
        file.write("\n]}\n")
    return path


def run(*arguments: object, install: Path | None = None) -> Run:
    """Run `unbraid` in a process of its own, and time it from start to exit.

    Args:
        install: A folder that holds another version's package, to run in place of this one.
    """
    command = [*COMMAND, *map(str, arguments)]
    env = os.environ | ({"PYTHONPATH": str(install)} if install else {})
    start, sizes = time.perf_counter(), [0]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env
    ) as process:
        Thread(target=_watch_memory, args=[psutil.Process(process.pid), sizes], daemon=True).start()
        errors = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {' '.join(command)}\n{errors}")
    return Run(seconds, max(sizes) / 1e6, usage.ru_utime + usage.ru_stime)


def _watch_memory(process: psutil.Process, sizes: list[int]) -> None:
    """Note the memory of a process and its workers together, five times a second."""
    while process.is_running():
        with suppress(psutil.Error):
            sizes.append(sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.2)


def cpu_clock(pid: int) -> int:
    """Return what clock_getcpuclockid(3) does on Linux, for `time.clock_gettime`."""
    return ~pid << 3 | 2


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def describe_machine() -> None:
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
