"""Measure the HTML page in headless Chromium, for a small chat and a large one.

    python benchmarks/page.py [--messages 100000]

Needs the `dev` extra and `chromium` on PATH.
"""

import argparse
import datetime as dt
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from unbraid.chat import Message
from unbraid.writers import write

# Each step is timed from its start to the end of the layout that it causes.
MEASURE = """async (action) => {
    const box = document.getElementById("timeline");
    const search = document.getElementById("search");
    const scrollTo = (top) => { box.scrollTop = top; box.dispatchEvent(new Event("scroll")); };
    const act = {
        scroll: () => scrollTo(box.scrollTop + 120),
        jump: (step) => scrollTo(box.scrollHeight * (step * 0.618 % 1)),
        isolate: (step) => (
            step % 2 ? document.getElementById("back") : box.querySelector(".threaded .message")
        ).click(),
        search: (step) => {
            search.value = "word123".slice(0, step % 8);
            search.dispatchEvent(new Event("input"));
        },
    }[action];
    const times = [];
    for (let step = 0; step < (action === "scroll" ? 150 : 40); step++) {
        await new Promise(requestAnimationFrame);
        const start = performance.now();
        act(step);
        box.offsetHeight;
        times.push(performance.now() - start);
    }
    return times;
}"""


def synthetic(n_messages: int) -> Iterator[Message]:
    """Yield a busy channel of 500 speakers, where one message in 20 has several lines."""
    rng = random.Random(0)
    threads: list[int] = []
    for position in range(n_messages):
        starts = position < 12 or rng.random() < 0.15
        parent = None if starts else position - rng.randint(1, 12)
        threads.append(position if parent is None else threads[parent])
        lines = (
            " ".join(f"word{rng.randrange(5_000)}" for _ in range(rng.randint(2, 16)))
            for _ in range(6 if rng.random() < 0.05 else 1)
        )
        yield Message(
            f"user{rng.randrange(500)}",
            "\n".join(lines),
            channel="busy",
            id=str(position),
            time=dt.datetime(2026, 1, 1) + dt.timedelta(seconds=15 * position),
            reply_to=None if parent is None else str(parent),
            thread=str(threads[-1]),
            reply_source="inferred",
            confidence=round(rng.betavariate(3, 1), 3),
        )


def measure(browser: Browser, n_messages: int, path: Path) -> dict[str, str]:
    """Return the figures for one size of chat."""
    write(synthetic(n_messages), path)
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector(".row")
    figures = {
        "file": f"{path.stat().st_size / 1e6:.1f} MB",
        "open": f"{time.perf_counter() - start:.1f} s",
        "elements": f"{page.locator('*').count():,}",
    }
    for action in ("scroll", "jump", "isolate", "search"):
        cuts = statistics.quantiles(page.evaluate(MEASURE, action), n=20)
        figures[f"{action}, median / p95"] = f"{cuts[9]:.0f} / {cuts[18]:.0f} ms"
    page.close()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the HTML page in headless Chromium.")
    parser.add_argument("--messages", type=int, default=100_000)
    sizes = (1_000, parser.parse_args().messages)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"Chromium {browser.version}, {os.cpu_count()} cores")
        small, large = (measure(browser, size, Path(folder, f"{size}.html")) for size in sizes)
    print(f"{'messages':24}{sizes[0]:>16,}{sizes[1]:>16,}")
    for name in small:
        print(f"{name:24}{small[name]:>16}{large[name]:>16}")


if __name__ == "__main__":
    main()
