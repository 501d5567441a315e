"""Choose a linker's start bias and temperature on communities that it was not trained on.

    python recipes/choose_decoding.py chat:data/modern/casual MODEL='*morimens*' OTHER='*_ru_*'

Each model is a run of one recipe whose `leave_out` had these patterns, separated by commas. Scores
are means over the models, with the platforms' replies hidden and given. Put the best row under
`[decoding]` in the recipe, and train it on everything.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mean

from unbraid import Threader
from unbraid.datasets import LabelledChannel, load_links
from unbraid.datasets.labelled import matches
from unbraid.evaluation import evaluate_links
from unbraid.features.rows import EncodedText
from unbraid.models.runner import load_model

SCORES = ("link_f1", "one_to_one", "calibration_error", "in_long_threads", "gold_in_long_threads")
#: Stretches for each archive, so that no large community outweighs the others.
MOST_STRETCHES = 3


class Remembering:
    """A model that encodes each text once, however often the chat is threaded."""

    def __init__(self, folder: Path) -> None:
        self._model, self._known = load_model(folder), {}
        self.config, self.run = self._model.config, self._model.run

    def encode(self, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
        if (key := tuple(texts)) not in self._known:
            self._known[key] = self._model.encode(texts, bodies)
        return self._known[key]


def left_out(channels: list[LabelledChannel], patterns: list[str]) -> Iterator[LabelledChannel]:
    counts = Counter()
    for channel in channels:
        counts[archive := channel.messages[0].channel.partition("/")[0]] += 1
        if matches(channel, patterns) and counts[archive] <= MOST_STRETCHES:
            yield channel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("folds", nargs="+", metavar="MODEL=PATTERNS")
    parser.add_argument("--start-bias", type=float, nargs="+", default=[0.0, 0.5, 1.0, 1.5, 2.0])
    parser.add_argument("--temperature", type=float, nargs="+", default=[1.0, 1.1, 1.2])
    given = parser.parse_args()
    channels = load_links(given.data, "train")
    folds = [
        (Remembering(Path(model)), list(left_out(channels, patterns.split(","))))
        for model, patterns in (fold.split("=") for fold in given.folds)
    ]
    print(f"| start_bias | temperature | Replies | {' | '.join(SCORES)} |")
    for bias, temperature, shown in product(given.start_bias, given.temperature, (False, True)):
        scores = []
        for model, some in folds:
            decoding = replace(model.config.decoding, start_bias=bias, temperature=temperature)
            model.config = replace(model.config, decoding=decoding)
            scores.append(evaluate_links(Threader(model), some, given=shown).scores)
        cells = " | ".join(f"{mean(found[key] for found in scores):.1f}" for key in SCORES)
        print(
            f"| {bias} | {temperature} | {'given' if shown else 'hidden'} | {cells} |", flush=True
        )


if __name__ == "__main__":
    main()
