"""Progress bars on standard error, shown only when that is a terminal."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


@contextmanager
def progress_bar(
    title: str, total: int | None, *, unit: str, done: int = 0, shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Yield a function that moves the bar on. With no total, it shows a count and the time."""
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return

    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(f"{{task.completed:,.0f}}{f' of {total:,}' if total else ''} {unit}"),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
    ]
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda steps: bar.advance(task, steps)


def tracked(items: Iterable[T], title: str, total: int | None = None, *, unit: str) -> Iterator[T]:
    """Yield the items, with a bar that ends when they do."""
    with progress_bar(title, total, unit=unit) as advance:
        for item in items:
            yield item
            advance(1)


def report(stage: str, share: float) -> None:
    """Say how far a stage of lazy work has come, from 0 to 1, in case `watched` is showing it."""
    if listener := _listener.get():
        listener(stage, share)


def watched(items: Iterable[T], *, unit: str) -> Generator[T, None, None]:
    """Yield the items, with a bar and the time left for the stage that last called `report`."""
    if not sys.stderr.isatty():
        yield from items
        return

    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn(f"{{task.fields[count]:,}} {unit}"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task = bar.add_task("", total=1, count=0)

    def show(stage: str, share: float) -> None:
        if stage != bar.tasks[0].description:
            bar.reset(task, description=stage, completed=0)
        bar.update(task, completed=share)

    _listener.set(show)
    try:
        with bar:
            for count, item in enumerate(items, 1):
                yield item
                if count % 256 == 0:
                    bar.update(task, count=count)
    finally:
        _listener.set(None)
