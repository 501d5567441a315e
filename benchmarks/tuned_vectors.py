"""What `pretrain --tune-vectors` is worth in finding a platform's hidden replies.

    python benchmarks/tuned_vectors.py data/modern/archives/telegram_ru_qaload.jsonl.gz runs/vectors

Both models are pre-trained on the whole chat, with no labels. Each linker then learns from a share
of the replies before the last 8,000 messages, and is scored on those. Run again, it resumes.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import unbraid
from unbraid.datasets.chat import label_channels
from unbraid.evaluation.links import score_rules
from unbraid.metrics import paired_p_value
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.trainers.examples import Examples, make_examples
from unbraid.trainers.objective import all_logits
from unbraid.trainers.passes import train_passes
from unbraid.trainers.storage import load_linker
from unbraid.trainers.supervised.recipe import Stage
from unbraid.trainers.text import TextEncoder
from unbraid.training.vector_cache import cached_embedder

SCORED = 8_000
#: By share of the labels.
STEPS = {0.0: 0, 0.01: 30, 0.1: 100, 1.0: 600}


def with_share(examples: Examples, share: float) -> Examples:
    """Keep the labels of a share of the runs of 20 messages."""
    runs = np.random.default_rng(0).permutation(len(examples) // 20 + 1)
    known = (runs < share * len(runs)).repeat(20)[: len(examples), None]
    labels = examples.labels
    return replace(examples, labels=replace(labels, gold=labels.gold & known))


def hits_by_share(model: Path, parts: list[list]) -> list[list[int]]:
    """Return, for each share, whether the first choice among parents is each hidden reply's."""
    config, found = load_linker(model)[1], []
    text = TextEncoder(cached_embedder(config.backbone))
    train, scored = (make_examples(part, text, config.features) for part in parts)
    for share, steps in STEPS.items():
        linker = load_linker(model)[0]
        if steps:
            stage = Stage(steps=steps, learning_rate=1e-3, weight_decay=0.15, thread_loss=0.0)
            known, folder = [with_share(train, share)], model / "training" / f"labels-{share}"
            train_passes(linker, {"draft": stage, "refine": None}, known, [], folder, seed=0)
        chosen = all_logits(linker.eval().draft, scored)[:, 1:].argmax(1).numpy() + 1
        right = scored.labels.gold[np.arange(len(scored)), chosen]
        found.append((100 * right[scored.scored & (scored.rows.position > 0)]).tolist())
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("chat")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    messages = list(unbraid.read(arguments.chat))
    parts = [label_channels(messages[:-SCORED]), label_channels(messages[-SCORED:])]
    for channel in (channel for part in parts for channel in part):
        # A reply to a message outside its part would pass for a thread start.
        for position in channel.parents.keys() - channel.pressed:
            del channel.parents[position]
        channel.threads.clear()

    hits = {}
    for name in ("untuned", "tuned"):
        if not (saved := arguments.folder / f"{name}.json").exists():
            if not ((model := arguments.folder / name) / "config.json").exists():
                pretrain(messages, model, PretrainRecipe(tune_vectors=name == "tuned"))
            saved.write_text(json.dumps(hits_by_share(model, parts)))
        hits[name] = np.array(json.loads(saved.read_text()))

    rule = max(scores["platform_replies"] for scores in score_rules(parts[1]).values())
    print(f"{hits['tuned'].shape[1]:,} replies; the best rule finds {rule:.1f}\n")
    print(f"| Labels | {' | '.join(f'{share:.0%}' for share in STEPS)} |\n{'|---' * 5}|")
    for name, rows in hits.items():
        print(f"| {name.capitalize()} | {' | '.join(f'{row.mean():.1f}' for row in rows)} |")
    print(f"| p | {' | '.join(f'{p:.4f}' for p in map(paired_p_value, *hits.values()))} |")


if __name__ == "__main__":
    main()
