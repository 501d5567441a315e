"""Score a linker whole, and its first pass alone, which sees no later message.

python benchmarks/first_pass.py MODEL molweni:data/molweni --split dev --single-thread
"""

import argparse
from dataclasses import replace

from unbraid import Threader
from unbraid.datasets import load_links
from unbraid.evaluation import evaluate_links
from unbraid.models.folder import locate
from unbraid.models.runner import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("data", metavar="KIND:PATH")
    parser.add_argument("--split", default="test")
    parser.add_argument("--single-thread", action="store_true")
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    channels = load_links(arguments.data, arguments.split)
    if not channels:
        parser.error(f"{arguments.data} has no labels in its {arguments.split} split")
    model, rows = load_model(locate(arguments.model)), {}
    options = {"single_thread": arguments.single_thread, "limit": arguments.limit}
    for name, refine in {"The model": model.config.refine, "Its first pass alone": None}.items():
        model.config = replace(model.config, refine=refine)
        result = evaluate_links(Threader(model), channels, **options)
        rows[name] = result.scores
    rule = max(result.rules, key=lambda name: result.rules[name]["link_f1"])
    print("| | Link accuracy | Link F1 |\n|---|---|---|")
    for name, scores in (rows | {f"Best rule: {rule}": result.rules[rule]}).items():
        print(f"| {name} | {scores['link_accuracy']:.1f} | {scores['link_f1']:.1f} |")


if __name__ == "__main__":
    main()
