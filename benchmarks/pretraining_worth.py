"""What EM+VI's pre-training is worth to a task, with 1%, 10% and all of its labels.

    python benchmarks/pretraining_worth.py parsing data runs/worth [--split dev]
    python benchmarks/pretraining_worth.py links data runs/worth [--split dev]

Each seed has its own pre-training and its own draw of labels. Runs with and without pre-training
have the same shape, steps and labels, and keep their last weights. The numbers of steps suit the
runs without it best, on dev. It can be stopped and resumed.
"""

import argparse
import json
import random
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

import unbraid
from unbraid import datasets
from unbraid.evaluation.links import score_rules
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.tasks import TASKS
from unbraid.tasks.common.graphs import new_graph_model
from unbraid.tasks.common.start import new_task, task_recipe
from unbraid.tasks.common.train import fit_task
from unbraid.trainers.emvi.run import link_accuracy
from unbraid.trainers.examples import make_examples
from unbraid.trainers.passes import train_passes
from unbraid.trainers.storage import load_linker, new_linker
from unbraid.trainers.supervised.recipe import Stage
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe
from unbraid.training.vector_cache import cached_embedder

RECIPES = Path(__file__).parents[1] / "recipes"
SEEDS = (0, 1, 2)


class Parsing:
    """Root-free link F1 on Molweni. A share of the labels is a share of the dialogues."""

    steps = {0.01: 40, 0.1: 120, 1.0: 800}  # noqa: RUF012
    starts = ("nothing", "its encoder", "its encoder and graph")
    kind, config = TASKS["parsing"], RECIPES / "tasks/parsing-small.toml"

    def __init__(self, data: Path, split: str) -> None:
        self.train, self.scored = (
            datasets.load(f"molweni:{data}/molweni", part) for part in ("train", split)
        )

    def pretrain(self, folder: Path, seed: int) -> None:
        messages = (message for channel in self.train for message in channel.messages)
        pretrain(messages, folder, PretrainRecipe(seed=seed))

    def score(self, model: Path, start: str, share: float, seed: int, folder: Path) -> float:
        settings = {"seed": seed, "training.steps": self.steps[share]}
        if start != "nothing":
            settings["start_from"] = str(model)
        if start.endswith("graph"):
            settings |= {"graph": "predicted", "last_edge": "predicted", "graph_model": str(model)}
        recipe = task_recipe(self.kind, "parsing", self.config, settings)
        known = random.Random(seed).sample(self.train, round(share * len(self.train)))
        corpora = [self.kind.read_corpus(part, recipe.features) for part in (known, self.scored)]
        graphs = new_graph_model(recipe, corpora[0])[0] if recipe.needs_predictor else None
        task = new_task(self.kind, recipe, graphs)[0]
        train, scored = ((corpus, task.examples(corpus)) for corpus in corpora)
        task.prepare(*train)
        fit_task(task, train, None, recipe, folder)
        return task.score(scored[1], task.ask(*scored))["link_f1"]

    def best_rule(self) -> float:
        recipe = task_recipe(self.kind, "parsing", self.config, {})
        task = new_task(self.kind, recipe, None)[0]
        examples = task.examples(corpus := task.corpus(self.scored))
        answers = task.rules(corpus, examples, lambda: None).values()
        return max(task.score(examples, records)["link_f1"] for records in answers)


class Links:
    """Link accuracy on modern chat, starts included. Labels are drawn in runs of 20 messages."""

    steps = {0.01: 30, 0.1: 100, 1.0: 600}  # noqa: RUF012
    starts = ("nothing", "the whole linker")

    def __init__(self, data: Path, split: str) -> None:
        self.archives = sorted((data / "modern/archives").glob("*.jsonl*"))
        self.channels = [
            datasets.load_links(f"chat:{data}/modern/links", part) for part in ("train", split)
        ]
        features = tomllib.loads((RECIPES / "fast.toml").read_text())["features"]
        self.recipe = read_recipe(
            PretrainRecipe, RECIPES / "emvi/modern.toml", {"features": features}
        )
        text = TextEncoder(cached_embedder(self.recipe.backbone))
        self.train, self.scored = (
            make_examples(part, text, self.recipe.features) for part in self.channels
        )

    def pretrain(self, folder: Path, seed: int) -> None:
        pretrain(self._stretches(seed), folder, replace(self.recipe, seed=seed))

    def _stretches(self, seed: int) -> Iterator[unbraid.Message]:
        """Yield 20 stretches of 300 messages from each community, mixed together."""
        rng, chosen = random.Random(seed), []
        for path in self.archives:
            chosen += rng.sample(found := _cut(path), min(len(found), 20))
        rng.shuffle(chosen)
        for number, stretch in enumerate(chosen):
            yield from (replace(message, channel=str(number)) for message in stretch)

    def score(self, model: Path, start: str, share: float, seed: int, folder: Path) -> float:
        linker, config = load_linker(model)
        if start == "nothing":
            shapes = {name: getattr(config, name) for name in ("draft", "refine", "tokens")}
            linker, _ = new_linker(
                config.backbone,
                **shapes,
                decoding=config.decoding,
                seed=seed,
                features=config.features,
            )
        rows, labels = self.train.trainable, self.train.labels
        runs = np.array_split(rows, len(rows) // 20)
        known = np.zeros((len(self.train), 1), bool)
        known[np.concatenate(random.Random(seed).sample(runs, round(share * len(runs))))] = True
        labels = replace(labels, gold=labels.gold & known, kin=labels.kin & known)
        # Each rate is the best of a few on dev. With few labels, a high one undoes pre-training.
        rate = 1e-3 if start != "nothing" and share < 0.1 else 3e-3
        stage = Stage(steps=self.steps[share], learning_rate=rate, weight_decay=0.15)
        train = [replace(self.train, labels=labels)]
        train_passes(linker, {"draft": stage}, train, [], folder, seed=seed)
        return link_accuracy(linker, self.scored)

    def best_rule(self) -> float:
        return max(rule["link_f1"] for rule in score_rules(self.channels[1]).values())


@cache
def _cut(archive: Path) -> list[list[unbraid.Message]]:
    messages = sorted(unbraid.read(archive), key=lambda message: message.channel or "")
    channels = [list(group) for _, group in groupby(messages, lambda message: message.channel)]
    return [part[n : n + 300] for part in channels for n in range(0, len(part) - 150, 300)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=["parsing", "links"])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    task = {"parsing": Parsing, "links": Links}[arguments.task](arguments.data, arguments.split)

    def score(start: str, share: float, seed: int) -> float:
        model = arguments.folder / f"{arguments.task}-pretrained-{seed}"
        if not (model / "config.json").exists():
            task.pretrain(model, seed)
        folder = arguments.folder / f"{arguments.task}-{start}-{share}-{seed}"
        if not (saved := folder / f"{arguments.split}.json").exists():
            saved.write_text(json.dumps(task.score(model, start, share, seed, folder)))
        return json.loads(saved.read_text())

    print(
        f"Best rule: {task.best_rule():.1f}\n\n| From EM+VI | 1% | 10% | All |\n|---|---|---|---|"
    )
    for start in task.starts:
        scores = np.array([[score(start, share, seed) for seed in SEEDS] for share in task.steps])
        cells = (f"{row.mean():.1f} ± {row.std(ddof=1):.1f}" for row in scores)
        print(f"| {start.capitalize()} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
