"""Join the project's labels with the chat that they are about, as data sets to train on.

    python recipes/modern_corpus.py data/modern/archives data/corpus

It writes `read/train.jsonl` and `casual/train.jsonl`, the model-labelled stretches of the archives,
and `small-talk/train.jsonl`, the model-written chats.
"""

import argparse
import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import unbraid
from unbraid import Message
from unbraid.chat.identity import without_links

LABELS = Path(__file__).parents[1] / "labels"
#: Unlabelled messages kept before each stretch, as its reader had them.
CONTEXT = 30


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def stretches(archive: Path, labels: Path) -> Iterator[Message]:
    """Yield each run of labelled messages, after its context, as a channel of its own."""
    parents = {(row["channel"], row["id"]): row["parent"] or None for row in rows_of(labels)}
    for name, group in groupby(unbraid.read(archive), lambda message: message.channel):
        channel, start = list(group), 0
        for is_labelled, run in groupby(channel, lambda m: (m.channel, m.id) in parents):
            stop = start + len(list(run))
            if is_labelled:
                messages = channel[max(start - CONTEXT, 0) : stop]
                yield from labelled(messages, parents, f"{labels.stem}/{name}/{start}")
            start = stop


def labelled(messages: list[Message], parents: dict, name: str) -> Iterator[Message]:
    """Give each message its label. Where the platform knows better, it has the last word."""
    threads, latest = {}, {}
    for message in messages:
        copy = replace(without_links(message), channel=name, meta={})
        parent = parents.get((message.channel, message.id), "unlabelled")
        if message.thread:
            copy.meta["platform_thread"] = message.thread
        if message.reply_to in threads:
            copy.reply_to, copy.reply_source = message.reply_to, "given"
            copy.meta["labelled_by"] = "platform"
        elif parent is None or parent in threads:
            copy.reply_to, copy.reply_source = parent, "given"
            copy.meta["labelled_by"] = "model"
            if message.thread in latest and threads.get(copy.reply_to) != message.thread:
                copy.reply_to = latest[message.thread]
        threads[message.id] = message.thread
        if message.thread:
            latest[message.thread] = message.id
        yield copy


def small_talk(path: Path) -> Iterator[Message]:
    for row in rows_of(path):
        parent = row.pop("parent") or None
        yield Message(**row, reply_to=parent, reply_source="given")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", type=Path)
    parser.add_argument("output", type=Path)
    given = parser.parse_args()

    def joined(folder: str) -> Iterator[Iterator[Message]]:
        for path in sorted(LABELS.glob(f"{folder}/*.csv")):
            yield stretches(given.archives / f"{path.stem}.jsonl.gz", path)

    parts = {
        "read": joined("links"),
        "casual": joined("casual"),
        "small-talk": map(small_talk, sorted(LABELS.glob("small-talk/*.csv"))),
    }
    for name, chats in parts.items():
        (given.output / name).mkdir(parents=True, exist_ok=True)
        messages = (message for chat in chats for message in chat)
        print(name, unbraid.write(messages, given.output / name / "train.jsonl"), "messages")


if __name__ == "__main__":
    main()
