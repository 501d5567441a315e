"""Have a linker label the archives with the platforms' own replies and threads in sight.

    python recipes/label_archives.py data/modern/archives data/corpus/archives --model best

People press "reply" mostly for a parent that is far back, so pressed replies alone would teach a
model to distrust the previous message. Among the linker's guesses for the other messages they are
a fair sample again. This is an E-step: the next model learns from it with all the links hidden.
"""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import unbraid
from unbraid import Message, Threader
from unbraid.chat.identity import without_links
from unbraid.datasets import load

#: Scores are reported on the later parts of these, so only their train split is labelled.
SCORED = ("slack_en_futureofcoding", "slack_ja_dd2030", "zulip_en_lean")
STRETCH, CONTEXT = 500, 20


def stretches(archive: Path, most: int | None) -> list[list[Message]]:
    """Cut the archive up, and keep about `most` messages from all over it."""
    name, messages = archive.name.partition(".")[0], list(unbraid.read(archive))
    if name in SCORED:
        train = {(m.channel, m.id) for c in load(f"chat:{archive}", "train") for m in c.messages}
        messages = [message for message in messages if (message.channel, message.id) in train]
    found = []
    for channel, group in groupby(messages, lambda message: message.channel):
        whole = list(group)
        for first in range(0, len(whole) - 2 * CONTEXT, STRETCH):
            part = whole[first : first + STRETCH]
            found.append([replace(m, channel=f"{name}/{channel}/{first}") for m in part])
    share = min((most or len(messages)) / len(messages), 1)
    return [part for n, part in enumerate(found) if int((n + 1) * share) > int(n * share)]


def labelled(threader: Threader, stretch: list[Message]) -> Iterator[Message]:
    """Yield the messages with their links as labels. One whose parent is cut off gets none."""
    seen = set()
    for given, linked in zip(stretch, threader.link(stretch), strict=True):
        message = replace(without_links(given), meta={})
        cut_off = given.thread and given.thread != given.id and not linked.reply_to
        if given.thread:
            message.meta["platform_thread"] = given.thread
        if len(seen) >= CONTEXT and not cut_off and linked.reply_to in (None, *seen):
            message.reply_to, message.reply_source = linked.reply_to, "given"
            message.meta["labelled_by"] = "platform" if given.reply_to else "model"
        seen.add(given.id)
        yield message


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("archives", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default="best")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--most", type=int, help="messages to take from each archive")
    given = parser.parse_args()
    # A stretch's first replies point before it, and each would be warned of.
    logging.getLogger("unbraid").setLevel(logging.ERROR)
    threader = Threader.from_pretrained(given.model, device=given.device)
    messages = (
        message
        for archive in sorted(given.archives.glob("*.jsonl.gz"))
        for stretch in stretches(archive, given.most)
        for message in labelled(threader, stretch)
    )
    given.output.mkdir(parents=True, exist_ok=True)
    print(unbraid.write(messages, given.output / "train.jsonl"), "messages")


if __name__ == "__main__":
    main()
