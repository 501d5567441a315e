import runpy
from pathlib import Path

from unbraid.live.is_for import probabilities
from unbraid.metrics import positive_f1

RECIPES = Path(__file__).parents[2] / "recipes"


def test_the_recipe_fits_what_the_linker_alone_gets_wrong(fast, monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    recipe = runpy.run_path(str(RECIPES / "is_for.py"))
    examples = recipe["Examples"]()
    examples.add(list(recipe["played"]("dev", 2)), fast, weight=1, others=False)
    examples.rows *= 20
    weights = recipe["fit"](examples)
    recipe["calibrate"](weights, examples)
    found, truth, _ = examples.arrays()
    alone = positive_f1(found.cues[:, 0] >= 1, truth)
    assert positive_f1(probabilities(found, weights) >= 0.5, truth) > alone + 5
