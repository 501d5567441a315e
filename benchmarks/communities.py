"""Score linking models across communities, each beside its best simple rule.

    python benchmarks/communities.py DATA [--model accurate --model fast] [--split dev]

DATA holds `irc/` and `communities/`, as docs/results.md describes. Choose on `dev`, and use
`test` only to report.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import mean

from unbraid import Threader
from unbraid.chat.mentions import hide_mentions
from unbraid.datasets import load_links
from unbraid.evaluation import evaluate_links
from unbraid.models.folder import SHIPPED

IRC = ("link_f1", "vi", "one_to_one", "exact_f1")
# Each row's data, and the scores to show. The first score picks the best rule.
ROWS = {
    "Ubuntu IRC": ("irc:irc", IRC),
    "Ubuntu IRC, no nicks": ("irc:irc", ("link_f1", "one_to_one")),
    "IRC, channel two": ("irc:irc/channel-two", ("link_f1", "one_to_one")),
    "IRC, new domains": ("irc:irc/new-domains", ("link_f1", "one_to_one")),
    "gitter": ("chat:communities/gitter.jsonl", ("one_to_one",)),
    "slack": ("chat:communities/slack.jsonl", ("one_to_one",)),
    "zulip": ("chat:communities/zulip.jsonl", ("one_to_one",)),
    "reddit": ("chat:communities/reddit.jsonl", ("link_accuracy",)),
    "stac": ("chat:communities/stac.jsonl", ("link_accuracy",)),
}


def load(name: str, data: Path, split: str) -> list:
    kind, _, path = ROWS[name][0].partition(":")
    channels = load_links(f"{kind}:{data / path}", split)
    if name.endswith("no nicks"):
        return [replace(c, messages=list(hide_mentions(c.messages))) for c in channels]
    return channels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    arguments = parser.parse_args()
    models = arguments.model or SHIPPED
    threaders = [Threader.from_pretrained(model) for model in models]

    print(
        f"| Data | Score | Best rule | {' | '.join(models)} |\n" + "|---" * (3 + len(models)) + "|"
    )
    margins = []
    for name, (source, keys) in ROWS.items():
        # These logs have no dev part, so they are only ever reported.
        if name.endswith("new domains") and arguments.split == "dev":
            continue
        channels, single = load(name, arguments.data, arguments.split), "link_accuracy" in keys
        results = [evaluate_links(t, channels, single_thread=single) for t in threaders]
        rule, best = max(results[0].rules.items(), key=lambda entry: entry[1][keys[0]])
        cells = [
            " / ".join(f"{scores[key]:.1f}" for key in keys)
            for scores in (best, *(result.scores for result in results))
        ]
        cells[0] += f" ({rule})"
        print(f"| {name} | {' / '.join(keys)} | {' | '.join(cells)} |", flush=True)
        if source.startswith("chat:"):
            margins.append([result.scores[keys[0]] - best[keys[0]] for result in results])
    means = " | ".join(f"{mean(column):+.1f}" for column in zip(*margins, strict=True))
    print(f"| The five communities | mean gain over the rule | | {means} |")


if __name__ == "__main__":
    main()
