import random
import runpy
from pathlib import Path

import numpy as np

from unbraid.live.is_for import NAMED
from unbraid.metrics import positive_f1

RECIPES = Path(__file__).parents[2] / "recipes"


def test_the_recipe_learns_to_tell_a_call_from_a_mention(fast, monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    recipe = runpy.run_path(str(RECIPES / "is_for.py"))

    def examples(split):
        chats = recipe["played"](split, 2, random.Random(0))
        return list(recipe["examples"](chats, fast, by_parents=False))

    weights = recipe["fit"](examples("train"), NAMED)
    named = [row for case, *row in examples("dev") if case == NAMED]
    inputs, truth = map(np.array, zip(*named, strict=True))
    assert positive_f1(inputs @ weights >= 0, truth) > positive_f1(np.ones_like(truth), truth) + 5
