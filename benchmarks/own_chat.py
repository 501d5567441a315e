"""Pre-train on each modern archive with no labels and no flags, and score its dev stretches.

    python benchmarks/own_chat.py data runs/own-chat [--seed N] [--only NAME...]

Run again, it keeps the models that are done.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import unbraid
from unbraid.datasets import LabelledChannel, load_links
from unbraid.evaluation.links import evaluate_links, score_parents
from unbraid.evaluation.rules import GAP_RULES, RULES
from unbraid.pretraining import PretrainRecipe, pretrain

FEWEST_MESSAGES = 5_000
# With one parent to a message, link F1 is the accuracy with thread starts counted.
SCORES = "link_f1", "link_accuracy"


def predicted(folder: Path, channels: list[LabelledChannel]) -> list[list[int]]:
    """Return each message's parent, or itself for a start, as `unbraid evaluate` finds them."""
    threader, found = unbraid.Threader.from_pretrained(folder), []
    for channel in channels:
        places = {message.id: place for place, message in enumerate(channel.messages)}
        parents = list(range(len(channel.messages)))
        for record in evaluate_links(threader, [channel]).predictions:
            parents[places[record["id"]]] = places[record["answer"] or record["id"]]
        found.append(parents)
    return found


def row(name: str, channels: list[LabelledChannel], parents: list[list[int]]) -> str:
    """Each score has its own best rule, chosen on these same channels."""
    rules = [
        score_parents(channels, [rule(channel.messages) for channel in channels])
        for rule in (RULES | GAP_RULES).values()
    ]
    ours, count = score_parents(channels, parents), sum(len(c.parents) for c in channels)
    cells = (f"{max(rule[s] for rule in rules):.1f} / {ours[s]:.1f}" for s in SCORES)
    return f"| {name} | {count:,} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="The folder that holds modern/.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="Such as slack_ja_vimjp.")
    arguments = parser.parse_args()
    stretches = defaultdict(list)
    for channel in load_links(f"chat:{arguments.data / 'modern/links'}", "dev"):
        stretches[channel.messages[0].channel.partition("/")[0]].append(channel)

    print("| Best rule / EM+VI | Labels | Link accuracy | On replies alone |\n|---|---|---|---|")
    channels, parents = [], []
    for name in arguments.only or sorted(stretches):
        folder = arguments.folder / f"seed-{arguments.seed}" / name
        if not (folder / "config.json").exists():
            messages = list(unbraid.read(arguments.data / f"modern/archives/{name}.jsonl.gz"))
            if len(messages) < FEWEST_MESSAGES:
                continue
            pretrain(messages, folder, PretrainRecipe(seed=arguments.seed))
        found = predicted(folder, stretches[name])
        print(row(f"`{name}`", stretches[name], found), flush=True)
        channels += stretches[name]
        parents += found
    print(row("All", channels, parents))


if __name__ == "__main__":
    main()
