"""Measure what becomes of a platform's own threads: rooms, ordinary posts and Slack's roots.

    python benchmarks/structure.py DATA [--model accurate] [--size 2000] [--posts N] [--only PART]

DATA holds `modern/`, as docs/results.md describes.
"""

import argparse
import random
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path

import unbraid
from unbraid import Message, Threader
from unbraid.metrics import one_to_one

BUSY = {
    "discord_en_morimens": "morimens-game-chat",
    "discord_en_morimensrooms": "game-question",
    "discord_ru_morimens": "русский-канал",
    "discord_en_komodo": "support",
    "discord_en_ethrnd": "allcoredevs",
    "telegram_en_cryptocom": "cryptocom",
    "telegram_ru_qaload": "qa_load",
}
SLACK = (
    *("slack_en_futureofcoding", "slack_en_openlineage", "slack_en_clojurians"),
    *("slack_ja_dd2030", "slack_ja_vimjp"),
)


def archive(data: Path, name: str, **options):
    return unbraid.read(data / f"modern/archives/{name}.jsonl.gz", **options)


def as_post(messages: list[Message], channel: str) -> list[Message]:
    """Return the messages as Discord's readers give a forum post."""
    post = {"channel": channel, "thread": "post", "thread_source": "given"}
    return [replace(m, **post, meta={"topic": "post"}) for m in messages]


def rooms(data: Path, threader: Threader, size: int) -> None:
    print(f"\n1-1 of {size:,} messages as a forum post with the same as a channel\n")
    print("| Channel | As one thread | Untangled |\n|---|---|---|")
    for name, channel in BUSY.items():
        messages = list(islice(archive(data, name, channels=channel), size))
        wanted = [m.thread for m in threader.link(messages)]
        found = [m.thread for m in threader.link(as_post(messages, channel))]
        scores = (one_to_one(threads, wanted) for threads in ([0] * len(wanted), found))
        print(f"| `{name}` | {' | '.join(f'{score:.1f}' for score in scores)} |", flush=True)


def posts(data: Path, threader: Threader, most: int | None) -> None:
    threads = defaultdict(list)
    for name in SLACK:
        for message in archive(data, name):
            if message.thread is not None:
                threads[f"{name} {message.channel} {message.thread}"].append(message)
    print("\nSlack threads as forum posts\n\n| Messages | Threads | Whole, % |\n|---|---|---|")
    for low, high in ((2, 49), (50, 200)):
        names = [name for name, thread in threads.items() if low <= len(thread) <= high]
        names = random.Random(0).sample(names, min(len(names), most or len(names)))
        found = defaultdict(set)
        for message in threader.link(m for name in names for m in as_post(threads[name], name)):
            found[message.channel].add(message.thread)
        whole = 100 * sum(len(each) == 1 for each in found.values()) / len(names)
        print(f"| {low} to {high} | {len(names):,} | {whole:.1f} |", flush=True)


def roots(data: Path, threader: Threader) -> None:
    """Only the training stretches are still in the archives, which have their threads."""
    threads = {(name, m.id): m.thread for name in SLACK for m in archive(data, name) if m.thread}
    gold, shown = {}, []
    for message in unbraid.read(data / "modern/links/train.jsonl.gz"):
        if (name := message.channel.partition("/")[0]) in SLACK:
            thread = threads.get((name, message.id))
            if thread == message.id and message.reply_source:
                gold[message.channel, message.id] = message.reply_to
            shown.append(replace(message, reply_to=None, reply_source=None, thread=thread))
    found = [(m, gold[key]) for m in threader.link(shown) if (key := (m.channel, m.id)) in gold]
    linked = [m.reply_to == parent for m, parent in found if m.reply_to]
    print(f"\nOf {len(found)} Slack roots in the model-labelled training stretches:")
    print(f"- {sum(parent is None for _, parent in found)} start a thread")
    print(f"- {sum(m.reply_to == parent for m, parent in found)} get the right link")
    print(f"- {len(linked)} get a parent, and {sum(linked)} the right one")
    joined = [parent for m, parent in found if m.thread != m.id]
    print(f"- {len(joined)} join an earlier thread, {joined.count(None)} of which start one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--size", type=int, default=2_000, help="messages of each busy channel")
    parser.add_argument("--posts", type=int, help="sample this many Slack threads of each size")
    parser.add_argument("--only", action="append", choices=["rooms", "posts", "roots"])
    given = parser.parse_args()
    threader, parts = (
        Threader.from_pretrained(given.model),
        given.only or ["rooms", "posts", "roots"],
    )
    if "rooms" in parts:
        rooms(given.data, threader, given.size)
    if "posts" in parts:
        posts(given.data, threader, given.posts)
    if "roots" in parts:
        roots(given.data, threader)


if __name__ == "__main__":
    main()
