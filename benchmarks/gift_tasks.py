"""GIFT's three tasks by graph setting, in short runs of equal length, with three seeds.

    python benchmarks/gift_tasks.py irc:data/irc runs/gift --emvi runs/emvi [--split dev]

Each run equals `unbraid finetune TASK --graph G --seed N --max-steps 1200`, except that all share
one cross-fitted graph predictor and keep their last weights. The graph `emvi` is a predicted one
whose `graph_model` was made by `unbraid pretrain`. With `--config`, that recipe sets the encoder
and the steps. It can be stopped and resumed.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from unbraid import datasets, metrics
from unbraid.tasks import TASKS
from unbraid.tasks.common.graphs import halves_of, new_graph_model
from unbraid.tasks.common.start import new_task, task_recipe
from unbraid.tasks.common.train import fit_task

NAMES = ("addressee", "speaker", "selection")
GRAPHS = ("none", "mentions", "emvi", "predicted", "gold")
SEEDS = (0, 1, 2)
TRAINING = {"steps": 1_200, "checkpoint_every": 1_200}
# The heads also get cues from the graph. With those off, GIFT is its only way in.
GIFT_ALONE = {"graph": "gold", "shape.graph_cues": False}
ONE_SEED = {
    "gold, with the oracle last edge": {"graph": "gold", "last_edge": "gold"},
    "GIFT alone": GIFT_ALONE,
    **{
        f"GIFT alone, {tie}": GIFT_ALONE | {"ablation": tie}
        for tie in ("no-reply", "no-direction", "no-self")
    },
    **{
        f"{graph}, length {length}": {"graph": graph, "length": length}
        for length in (5, 15)
        for graph in ("none", "gold")
    },
}


class Runs:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.folder, self.split, self.emvi = arguments.folder, arguments.split, arguments.emvi
        self.config, self.limit = arguments.config, arguments.limit
        kind = TASKS[NAMES[0]]
        self.recipe = task_recipe(kind, NAMES[0], None, {})
        self.corpora = {
            part: kind.read_corpus(datasets.load(arguments.data, part), self.recipe.features)
            for part in ("train", self.split)
        }
        self.predictions: dict[str, tuple] = {}

    def predicted_by(self, graph: str):
        """Return the graph model, and put its graphs in the corpora."""
        train, scored = self.corpora.values()
        if graph not in self.predictions:
            recipe = replace(self.recipe, graph_model=self.emvi if graph == "emvi" else None)
            model, unfitted = new_graph_model(recipe, train)
            if unfitted:
                model.cross_fit(train, recipe, self.folder)
            own = train.predicted if unfitted else model.parents(train)
            self.predictions[graph] = model, own, model.parents(scored)
        model, train.predicted, scored.predicted = self.predictions[graph]
        return model

    def result(self, name: str, graph: str, **settings) -> dict:
        """Return each example's 0 or 100, and the scores of the rules on the same graph."""
        folder = self.folder / "-".join([name, graph, *map(str, settings.values())])
        if (saved := folder / f"{self.split}.json").exists():
            return json.loads(saved.read_text())
        settings["graph"] = "predicted" if graph == "emvi" else graph
        settings["training"] = {} if self.config else TRAINING
        recipe = task_recipe(TASKS[name], name, self.config, settings)
        graphs = self.predicted_by(graph) if recipe.needs_predictor else None
        task = new_task(TASKS[name], recipe, graphs)[0]
        splits = {part: (corpus, task.examples(corpus)) for part, corpus in self.corpora.items()}
        for part, (corpus, examples) in splits.items():
            task.prepare(corpus, examples, halves_of(corpus) if part == "train" else None)
        fit_task(task, splits["train"], None, recipe, folder)

        corpus, examples = splits[self.split]
        examples = examples[: self.limit]

        def hits(records: list) -> list[float]:
            pairs = zip(examples, records, strict=True)
            return [next(iter(task.score([e], [r]).values())) for e, r in pairs]

        rules = task.rules(corpus, examples, lambda: None)
        result = {
            "hits": hits(task.answers(corpus, examples)),
            "rules": {rule: np.mean(hits(records)) for rule, records in rules.items()},
        }
        saved.write_text(json.dumps(result))
        print(f"{folder.name}: {np.mean(result['hits']):.1f}", flush=True)
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--emvi", help="A model from `unbraid pretrain` on the same text.")
    parser.add_argument("--config", type=Path, help="A recipe, such as recipes/gift/minilm.toml.")
    parser.add_argument("--limit", type=int, help="Score only the first so many examples.")
    parser.add_argument("--tasks", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--graphs", nargs="+", default=GRAPHS, choices=GRAPHS)
    parser.add_argument("--ablations", action="store_true", help="Add the one-seed runs.")
    arguments = parser.parse_args()
    graphs = [graph for graph in arguments.graphs if graph != "emvi" or arguments.emvi]
    runs = Runs(arguments)

    rows: dict[str, list[str]] = {}
    for name in arguments.tasks:
        cells = _by_graph({g: [runs.result(name, g, seed=seed) for seed in SEEDS] for g in graphs})
        for title, settings in ONE_SEED.items() if arguments.ablations else ():
            result = runs.result(name, **settings)
            cells[title] = f"{np.mean(result['hits']):.1f}; rule {_best_rule(result)}"
        for title, cell in cells.items():
            rows.setdefault(title, []).append(cell)
    print(f"\n| | {' | '.join(arguments.tasks)} |\n|---{'|---' * len(arguments.tasks)}|")
    print("\n".join(f"| {title} | {' | '.join(cells)} |" for title, cells in rows.items()))


def _by_graph(results: dict[str, list[dict]]) -> dict[str, str]:
    hits = {g: np.array([result["hits"] for result in seeds]) for g, seeds in results.items()}
    cells = {"examples": f"{next(iter(hits.values())).shape[1]:,}"}
    for graph, own in hits.items():
        score = f"{own.mean():.1f} ± {own.mean(1).std(ddof=1):.1f}"
        cells[graph] = f"{score}; rule {_best_rule(results[graph][0])}"
        if graph != "none" and {"none", "gold"} <= hits.keys():
            none, gold = hits["none"], hits["gold"]
            share = (own.mean() - none.mean()) / (gold.mean() - none.mean())
            p = metrics.paired_p_value(own.mean(0), none.mean(0))
            cells[f"{graph} against none"] = f"{share:.0%} of gold's gain, p = {p:.4f}"
    return cells


def _best_rule(result: dict) -> str:
    rule, score = max(result["rules"].items(), key=lambda entry: entry[1])
    return f"{score:.1f} ({rule})"


if __name__ == "__main__":
    main()
