"""How often is a comment's true parent among the candidates of the paper's E-step?

python benchmarks/comment_trees.py RC_2006-01.bz2 RS_2006-01.bz2
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from unbraid import Message, read
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.trees import tree_dialogues
from unbraid.training.recipes import read_recipe

RECIPE = read_recipe(
    PretrainRecipe, Path(__file__).parents[1] / "recipes/emvi/paper-bert-base.toml"
)


def cut(messages: list[Message]) -> list[list[Message]]:
    """Return the dialogues, as `make_chunk` cuts them."""
    channels, length = defaultdict(list), RECIPE.corpus.dialogue_length
    for message in messages:
        channels[message.channel].append(message)
    parts = (c[n : n + length] for c in channels.values() for n in range(0, len(c), length))
    return [part for part in parts if len(part) > 1]


def main() -> None:
    messages = list(read(*sys.argv[1:]))
    sizes = Counter(message.channel for message in messages)
    for message in messages:
        # Dialogues have no links and other channels, so the truth travels in `meta`.
        message.meta |= {"parent": message.reply_to, "large": sizes[message.channel] > 50}
    replies = [message.meta["large"] for message in messages if message.reply_to]
    print(
        f"{len(replies):,} replies have their parent in the data; {sum(replies):,} in large posts"
    )
    ways = {"time order": messages, "trees": list(tree_dialogues(messages, RECIPE))}
    for name, dialogues in zip(ways, map(cut, ways.values()), strict=True):
        lag, large, position = np.array(
            [
                (lag, message.meta["large"], n)
                for dialogue in dialogues
                for n, message in enumerate(dialogue)
                for lag in range(1, min(n, RECIPE.e_step.window) + 1)
                if dialogue[n - lag].id == message.meta["parent"]
            ]
        ).T
        print(
            f"{name}: a candidate {len(lag) / len(replies):.1%}, "
            f"in posts of over 50 {large.sum() / max(sum(replies), 1):.1%}; "
            f"of those, the previous message {np.mean(lag == 1):.1%}, "
            f"and from the third turn on {np.mean(lag[position > 1] == 1):.1%}; "
            f"mean length {np.mean([len(d) for d in dialogues]):.1f}"
        )


if __name__ == "__main__":
    main()
