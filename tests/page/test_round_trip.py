"""Random corrections, from the page to the file and into a run on an export that has changed."""

import datetime as dt
import random
from dataclasses import replace

import pytest
from page.steps import saved

import unbraid
from unbraid.chat.corrections import apply_corrections

TOPICS = [
    ["my kiln will not heat", "check the kiln fuse", "the fuse is fine", "try a new element"],
    ["which glaze is safe for food?", "celadon is safe", "is that glaze cone six?", "yes"],
    ["lunch anyone?", "pizza at noon", "I had pizza yesterday", "thanks {name}"],
    ["ok", "ok", "+1", "{name}: really?"],
]
NAMES = ["odile", "pavel", "quinn", "rosa"]

#: Playwright's own keys would take a hundred times as long.
PRESS = """() => {
    window.press = (key) => document.body.dispatchEvent(
        new KeyboardEvent("keydown", { key, bubbles: true }),
    );
}"""
#: Do what a reader does, in one go: select each message, and press a key or choose its parent.
CORRECT = """async (steps) => {
    for (const [id, key, back] of steps) {
        await new Promise((done) => { onpopstate = done; location.hash = `message=${id}`; });
        press(key);
        if (key !== "r") continue;
        for (let step = 0; step < back; step++) press("k");
        press("Enter");
    }
}"""
#: Return the ids in the thread of each correction that the page lists.
THREADS = """async () => {
    const threads = {};
    for (const { hash } of [...document.querySelectorAll("#correction-list a")]) {
        await new Promise((done) => { onpopstate = done; location.hash = `${hash}&again`; });
        const ids = [];
        press("Home");
        const size = parseInt(document.getElementById("status").textContent);
        for (; ids.length < size; press("j")) {
            ids.push(Number(document.getElementById("details").textContent.split(" ")[1]));
        }
        threads[ids[0]] = ids;
    }
    return Object.values(threads);
}"""


@pytest.fixture(scope="module")
def threader():
    return unbraid.Threader.from_pretrained("fast")


def irc_lines(rng, count):
    """Return a log with no ids, in which many lines say the same, some in the same minute."""
    time, lines = dt.datetime(2026, 3, 9, 14), []
    for _ in range(count):
        time += dt.timedelta(minutes=rng.choice([0, 0, 0, 1, 1, 9]))
        text = rng.choice(rng.choice(TOPICS)).format(name=rng.choice(NAMES))
        lines.append(f"{time:%Y-%m-%d %H:%M} <{rng.choice(NAMES)}> {text}\n")
    return lines


@pytest.mark.parametrize(
    ("seed", "in_page", "in_run", "linking"),
    [
        (0, {}, {}, {}),
        (1, {}, {"pseudonymise": True}, {"ignore_replies": True}),
        (2, {"pseudonymise": True}, {"timezone": "Asia/Tokyo"}, {"single_thread": True}),
        (3, {"timezone": "UTC"}, {}, {"min_confidence": 0.8}),
    ],
)
def test_the_readers_threads_come_back_and_nothing_else_changes(
    show, threader, tmp_path, caplog, seed, in_page, in_run, linking
):
    rng = random.Random(seed)
    lines, shift, size = irc_lines(rng, 110), rng.randint(1, 20), 70
    (first := tmp_path / "first.log").write_text("".join(lines[shift : shift + size]))
    (grown := tmp_path / "grown.log").write_text("".join(lines))
    page = show(threader.link(unbraid.read(first, **in_page)))
    ids = rng.sample(range(8, size), 9)
    steps = [(id, rng.choice("xr"), rng.randint(1, 8)) for id in [*ids, *ids[:2]]]
    steps.insert(7, (rng.choice(ids[2:7]), "z", 0))
    page.evaluate(PRESS)
    page.evaluate(CORRECT, steps)
    made = sorted([id + shift for id in thread] for thread in page.evaluate(THREADS))
    assert len(made) >= 2
    (path := tmp_path / "corrections.jsonl").write_text(saved(page))

    def threads(found):
        """Return the threads that hold the reader's, less the messages that came later."""
        whole = (next(each for each in found if thread[0] in each) for thread in made)
        return [[id for id in thread if id < shift + size] for thread in whole]

    def members(linked):
        return [[int(m.id) for m in linked if m.thread == each.thread] for each in linked]

    plain = list(threader.link(unbraid.read(grown, **in_run), **linking))
    linked = list(threader.link(apply_corrections(unbraid.read(grown, **in_run), path), **linking))
    assert threads(members(linked)) == made != threads(members(plain))
    assert "not applied" not in caplog.text
    touched = {plain[id].thread for thread in made for id in thread}
    assert all(
        new == old for new, old in zip(linked, plain, strict=True) if old.thread not in touched
    )
    corrected = [each for each in linked if each.meta.get("corrected")]
    assert {int(each.id) - shift for each in corrected} <= set(ids)
    assert len(corrected) == len(path.read_text().splitlines())

    # The browser's own memory of them gives the same threads, in a page of the changed export.
    shown = list(threader.link(unbraid.read(grown, **in_page), **linking))
    page = show(replace(each, channel="first") for each in shown)
    page.evaluate(PRESS)
    assert threads(page.evaluate(THREADS)) == made
