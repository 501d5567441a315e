"""BERT-base with and without EM+VI, and with and without GIFT, beside the published scores.

    unbraid datasets fetch molweni && unbraid datasets fetch irc
    python benchmarks/gpu_comparisons.py data runs/gpu [--size ten-minutes]

The recipes are the papers', with their plain heads, cut to a number of steps. It needs one GPU, and
has not been run on one: the sizes assume 15 steps a second. Run again, it resumes.
"""

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from unbraid import UnbraidError, datasets
from unbraid.files import write_whole
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.tasks import finetune
from unbraid.training.recipes import read_recipe

RECIPES = Path(__file__).parents[1] / "recipes"


@dataclass(frozen=True)
class Size:
    """How long the runs are.

    Attributes:
        steps: Of each of the ten fine-tuning runs.
        chunks, chunk_turns: Of EM+VI's pre-training, whose second half is stage 2.
        graph_rate: The learning rate of φ. It lets φ move about as far as in the paper's 195,000
            steps at 2e-5.
        scored: The most test examples to score.
    """

    steps: int
    chunks: int
    chunk_turns: int
    graph_rate: float
    scored: int | None = None


SIZES = {
    "hour": Size(steps=4_000, chunks=4, chunk_turns=20_000, graph_rate=1e-3),
    "ten-minutes": Size(steps=400, chunks=2, chunk_turns=3_000, graph_rate=1e-2, scored=1_000),
    "tiny": Size(steps=2, chunks=2, chunk_turns=20, graph_rate=1e-2, scored=8),
}

#: The published scores of BERT-base, without and with the method, for each task and score.
PUBLISHED = {
    "EM+VI": {
        "parsing": {"link_f1_official": (87.45, 89.59), "relation_f1_official": (60.71, 64.22)},
        "qa": {"exact_match": (46.81, 51.31), "f1": (60.20, 64.52)},
    },
    "GIFT": {
        "addressee": {"p_at_1": (82.88, 85.80)},
        "speaker": {"p_at_1": (71.81, 85.52)},
        "selection": {"r10_at_1": (73.42, 75.90)},
    },
}
NOTES = {
    "EM+VI": "Both are the Vanilla form on Molweni's test split. This run pre-trained on the text "
    "of its train split, and the paper on 17 million Reddit dialogues.",
    "GIFT": "The published scores are on Hu's data, and for speaker and selection GIFT saw the "
    "last message's gold edge. This run hides that edge. The rules see the gold graph.",
}


class Runs:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.size, self.folder = SIZES[arguments.size], arguments.folder / arguments.size
        self.molweni = f"molweni:{arguments.data / 'molweni'}"
        self.gift_data = arguments.gift_data or f"irc:{arguments.data / 'irc'}"
        self.shared = {"backbone": arguments.backbone, "seed": arguments.seed}
        self.precision = "bf16" if torch.cuda.is_available() else "no"

    def check(self) -> None:
        """Fail now, and not in half an hour, if data is missing or the folder is another run's."""
        for data in (self.molweni, self.gift_data):
            if not datasets.load(data, "test"):
                raise UnbraidError(f"{data} has no test split")
        settings = json.dumps([self.molweni, self.gift_data, self.shared])
        if (saved := self.folder / "settings.json").exists() and saved.read_text() != settings:
            raise UnbraidError(f"{self.folder} holds runs with {saved.read_text()}")
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(saved, settings.encode())

    def pretrained(self) -> Path:
        folder, size = self.folder / "emvi", self.size
        settings = self.shared | {
            # With `trees`, the links that parsing is to find would shape the dialogues.
            "corpus": {"chunks": size.chunks, "chunk_turns": size.chunk_turns, "trees": False},
            "corpus.held_out": min(size.chunk_turns, 1_000),
            "e_step.rounds": 1,
            "m_step.mixed_precision": self.precision,
            "stage_two": {"switch": "chunk", "chunk": size.chunks // 2 + 1},
        }
        if not (folder / "config.json").exists():
            recipe = read_recipe(PretrainRecipe, RECIPES / "emvi/paper-bert-base.toml", settings)
            channels = datasets.load(self.molweni, "train")
            pretrain(
                (message for channel in channels for message in channel.messages), folder, recipe
            )
        return folder

    def result(self, method: str, task: str, uses: bool) -> dict:
        """Train and score one model, unless that is done. `uses` says whether it has the method."""
        name = f"{task}-{'with' if uses else 'without'}"
        if (saved := self.folder / f"{name}.json").exists():
            return json.loads(saved.read_text())
        began = time.monotonic()
        training = {"steps": self.size.steps, "mixed_precision": self.precision, "keep": "last"}
        training |= {"checkpoint_every": 1_000, "dev_limit": self.size.scored or 1_000}
        if method == "GIFT":
            data, recipe = self.gift_data, "gift/paper-hu.toml"
            own = {"graph": "gold" if uses else "none"}
            training["graph_learning_rate"] = self.size.graph_rate
        else:
            data, recipe = self.molweni, f"tasks/paper-{task}.toml"
            own = {"form": "vanilla", "start_from": self.pretrained() if uses else None}
        settings = self.shared | own | {"training": training}
        model = finetune(task, data, self.folder / name, config=RECIPES / recipe, **settings)
        found = model.evaluate(data, limit=self.size.scored)
        result = {"scores": found.scores, "rules": found.rules, "examples": len(found.predictions)}
        write_whole(saved, json.dumps(result).encode())
        print(f"{name}: {(time.monotonic() - began) / 60:.1f} minutes", flush=True)
        return result

    def table(self, method: str) -> str:
        lines = [
            f"| Task | Score | Examples | Best rule | Without {method} | With it "
            "| Published, without | With it |",
            "|---" * 8 + "|",
        ]
        for task, published in PUBLISHED[method].items():
            without, with_it = (self.result(method, task, uses) for uses in (False, True))
            for score, theirs in published.items():
                rule = max(scores[score] for scores in with_it["rules"].values())
                cells = rule, without["scores"][score], with_it["scores"][score], *theirs
                figures = " | ".join(f"{cell:.1f}" for cell in cells)
                lines.append(f"| {task} | {score} | {with_it['examples']:,} | {figures} |")
        return "\n".join(["", *lines, "", NOTES[method]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="The folder that holds molweni/ and irc/.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", choices=SIZES, default="hour")
    parser.add_argument("--gift-data", metavar="KIND:PATH", help="Such as hu:FOLDER, for irc/.")
    parser.add_argument("--backbone", default="google-bert/bert-base-uncased")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.size != "tiny" and not torch.cuda.is_available():
        parser.error("torch finds no GPU; only --size tiny runs without one")
    runs = Runs(arguments)
    try:
        runs.check()
        print(*map(runs.table, PUBLISHED), sep="\n")
    except UnbraidError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
