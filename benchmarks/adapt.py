"""What `adapt` gains on a community's unseen chat, and how long it takes.

    python benchmarks/adapt.py data/communities/reddit.jsonl --known 0.1 [--from best] [--split dev]

It adapts on the first 60% of the chat, with all but that share of the replies hidden, and scores
both models on a later split: by link accuracy where replies are known, and else by 1-1.
"""

import argparse
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from unbraid import Threader
from unbraid.adapting import AdaptRecipe, adapt
from unbraid.datasets import load_links
from unbraid.evaluation import evaluate_links
from unbraid.training.recipes import read_recipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("chat")
    parser.add_argument("--known", type=float, default=0.0)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--from", dest="start_from")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    data, rng = f"chat:{arguments.chat}", random.Random(arguments.seed)
    flags = {"seed": arguments.seed, "start_from": arguments.start_from}
    recipe = read_recipe(AdaptRecipe, arguments.config, flags)

    messages = []
    for channel in load_links(data, "train"):
        for position, message in enumerate(channel.messages):
            parent = channel.parents.get(position, [position])[0]
            is_known = parent != position and rng.random() < arguments.known
            messages.append(
                replace(message, reply_to=channel.messages[parent].id if is_known else None)
            )
    unseen = load_links(data, arguments.split)
    single = any(channel.parents for channel in unseen)
    key = "link_accuracy" if single else "one_to_one"

    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        result = adapt(messages, folder, recipe)
        print(*result.summary(), f"That took {time.perf_counter() - started:.0f} s.", sep="\n")
        before, after = (
            evaluate_links(Threader.from_pretrained(model), unseen, single_thread=single).scores[
                key
            ]
            for model in (recipe.start_from, folder)
        )
    print(f"{key} on the {arguments.split} split: {before:.1f} before, {after:.1f} after")


if __name__ == "__main__":
    main()
