"""Progress bars on standard error, shown only when that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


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
