"""Score linking models on modern chat, each beside the best simple rule.

    python benchmarks/modern.py DATA [--model accurate --model fast] [--split dev] [--no-archives]

DATA holds `modern/`, as docs/results.md describes. Choose on `dev`, and use `test` only to report.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from unbraid import Threader
from unbraid.datasets import LabelledChannel, load, load_links
from unbraid.datasets.variations import select_messages
from unbraid.evaluation import evaluate_links
from unbraid.models.folder import SHIPPED

LANGUAGES = {
    "All": ("en", "ru", "ja"),
    "English": ("en",),
    "Russian and Japanese": ("ru", "ja"),
    "Japanese": ("ja",),
}
THREADED = ("slack_en_futureofcoding", "slack_ja_dd2030", "zulip_en_lean")
LINK_SCORES = ("link_f1", "one_to_one", "start_f1")
CONTEXT = 300


def source(channel: LabelledChannel) -> str:
    """Return the channel's archive, which is named PLATFORM_LANGUAGE_COMMUNITY."""
    return channel.messages[0].channel.partition("/")[0]


def archive(data: Path, name: str, split: str) -> Iterator[LabelledChannel]:
    """Yield the split's channels, less all but the end of their context and what was trained on."""
    trained = [c for c in load(f"chat:{data}/modern/links", "train") if source(c) == name]
    seen = {(message.id, message.text) for channel in trained for message in channel.messages}
    for channel in load_links(f"chat:{data}/modern/archives/{name}.jsonl.gz", split):
        keys = [(message.id, message.text) for message in channel.messages]
        if unseen := [n for n in channel.labelled if keys[n] not in seen]:
            kept = range(max(unseen[0] - CONTEXT, 0), len(keys))
            cut, firsts = select_messages(channel.scoring(unseen), kept), {}
            # A thread whose opening was cut off is named by its first message that is left.
            yield replace(cut, threads={n: firsts.setdefault(t, n) for n, t in cut.threads.items()})


def row(name: str, threaders: list, channels: list, keys: tuple, given: bool = False) -> str:
    """Give the rules their best for each score."""
    results = [evaluate_links(threader, channels, given=given) for threader in threaders]
    best = {key: max(rule[key] for rule in results[0].rules.values()) for key in keys}
    cells = [
        " / ".join(f"{s[key]:.1f}" for key in keys) for s in (best, *(r.scores for r in results))
    ]
    if keys == LINK_SCORES:
        errors = ("calibration_error", "thread_calibration_error")
        cells += [" / ".join(f"{r.scores[key]:.1f}" for key in errors) for r in results]
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--no-archives", action="store_true")
    given = parser.parse_args()
    models = given.model or SHIPPED
    threaders = [Threader.from_pretrained(model) for model in models]

    print("Link accuracy / 1-1 / F1 of starts, then the calibration error of link / thread\n")
    print(f"| | Best rule | {' | '.join(models * 2)} |\n" + "|---" * (2 + 2 * len(models)) + "|")
    channels = load_links(f"chat:{given.data}/modern/links", given.split)
    for name, languages in LANGUAGES.items():
        some = [channel for channel in channels if source(channel).split("_")[1] in languages]
        print(row(name, threaders, some, LINK_SCORES), flush=True)
    some = [channel for channel in channels if channel.platform_replies]
    print(row("With the platform's replies given", threaders, some, LINK_SCORES, given=True))
    if given.no_archives:
        return
    print("\n1-1, with the platform's threads hidden\n")
    print(f"| | Best rule | {' | '.join(models)} |\n" + "|---" * (2 + len(models)) + "|")
    for name in THREADED:
        if some := list(archive(given.data, name, given.split)):
            print(row(f"`{name}`", threaders, some, ("one_to_one",)), flush=True)


if __name__ == "__main__":
    main()
