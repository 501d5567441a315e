"""The E-step with late marking, against one encoder pass for each candidate parent.

python benchmarks/e_step.py molweni:data/molweni
"""

import sys
import time

import numpy as np

from unbraid.datasets import load
from unbraid.pretraining import PretrainRecipe
from unbraid.trainers.emvi import run
from unbraid.trainers.emvi.chunk import make_chunk
from unbraid.trainers.emvi.e_step import Scorer
from unbraid.trainers.emvi.monitor import label
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe
from unbraid.training.vector_cache import cached_embedder

DIALOGUES = {"message": 200, "token": 8}


def main() -> None:
    channels = load(sys.argv[1], "dev")
    print(
        "| Encoder | Turns | A pass for each candidate | Shared | Speed-up |\n|---|---|---|---|---|"
    )
    for encoder, count in DIALOGUES.items():
        settings = {"encoder": encoder, "m_step.states": True, "e_step.reply_evidence": 0.0}
        recipe = read_recipe(PretrainRecipe, None, settings)
        linker, config, model = run.new_pretrainer(recipe)
        stretches = [(channel.messages, len(channel.messages)) for channel in channels[:count]]
        table = make_chunk(stretches, TextEncoder(cached_embedder(config.vectors), linker), recipe)
        label(Scorer(model, recipe, 1), table)

        times, scores = [], []
        for plain in (True, False):
            started = time.perf_counter()
            scores.append(Scorer(model, recipe, 1, plain).e_step(table))
            times.append(time.perf_counter() - started)
        np.testing.assert_allclose(*scores, atol=1e-3)
        slow, quick = times
        turns = len(table.turns)
        print(f"| `{encoder}` | {turns:,} | {slow:.2f} s | {quick:.2f} s | {slow / quick:.1f} |")


if __name__ == "__main__":
    main()
