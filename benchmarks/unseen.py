"""Score linking models on communities that no model has learned from, beside the best simple rule.

    python benchmarks/unseen.py DATA [--model best --model accurate]

DATA holds `modern/unseen`, as docs/results.md describes. It is only for reporting.
"""

import argparse
from pathlib import Path

from unbraid import Threader
from unbraid.datasets import load_links
from unbraid.datasets.labelled import matches
from unbraid.evaluation import evaluate_links
from unbraid.models.folder import SHIPPED

#: These rooms are new, but half of their messages are by people who speak in the training data.
SHARED = ["*morimens*"]
PARTS = {
    "New communities": lambda channel: not matches(channel, SHARED),
    "Those in English": lambda channel: matches(channel, ["*_en_*"]),
    "The two `morimens` rooms": lambda channel: matches(channel, SHARED),
    "All": lambda channel: True,
}
LINKS = ("link_f1", "one_to_one", "platform_replies")
#: What else is shown for the whole set.
MORE = {
    "Calibration error, link / thread": ("calibration_error", "thread_calibration_error"),
    "In threads of over 50, found / labelled": ("in_long_threads", "gold_in_long_threads"),
}


def cell(scores: dict, keys: tuple) -> str:
    return " / ".join(f"{scores[key]:.1f}" for key in keys if scores.get(key) is not None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="append")
    given = parser.parse_args()
    models = given.model or SHIPPED
    threaders = [Threader.from_pretrained(model) for model in models]
    channels = load_links(f"chat:{given.data}/modern/unseen", "dev")

    def show(name: str, some: list, keys: tuple, *, shown: bool = False) -> list:
        results = [evaluate_links(threader, some, given=shown) for threader in threaders]
        best = {key: max(rule[key] for rule in results[0].rules.values()) for key in keys}
        cells = (cell(scores, keys) for scores in (best, *(result.scores for result in results)))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        return results

    print("Link accuracy / 1-1 / the share of hidden platform replies found\n")
    print(f"| | Best rule | {' | '.join(models)} |\n" + "|---" * (2 + len(models)) + "|")
    for name, is_part in PARTS.items():
        results = show(name, list(filter(is_part, channels)), LINKS)
    for name, keys in MORE.items():
        print(f"| {name} | | {' | '.join(cell(result.scores, keys) for result in results)} |")
    show("All, with the platform's replies given", channels, LINKS[:2], shown=True)


if __name__ == "__main__":
    main()
