"""The model card that a run writes."""

from collections.abc import Sequence
from pathlib import PurePath

from unbraid.tasks.links.recipe import LinksRecipe
from unbraid.threader.config import ModelConfig


def model_card(recipe: LinksRecipe, config: ModelConfig, sizes: Sequence[int]) -> str:
    """Describe the model. Data sets go by their last name: a card may be published, a path not."""
    start = f"`{PurePath(recipe.start_from).name}`" if recipe.start_from else "random weights"
    rows = []
    for data, size in zip(recipe.data, sizes, strict=True):
        kind, _, path = data.source.partition(":")
        rows.append(f"| `{kind}:{PurePath(path).name}` | {size:,} |")
    return "\n".join(
        [
            "---\nlibrary_name: unbraid\ntags: [conversation-disentanglement]\n---\n",
            "# An unbraid linking model\n",
            "It finds which chat message answers which: `unbraid threads CHAT --model FOLDER`.\n",
            f"- Sentence vectors: `{config.backbone}`",
            f"- Passes: {', '.join(config.passes)}",
            f"- Trained from {start}, with seed {recipe.seed}\n",
            "| Training data | Examples |\n|---|---|",
            *rows,
            "\nThe data's own licence and credit apply. To measure the model beside simple rules:",
            "`unbraid evaluate links --data KIND:PATH --model FOLDER`.",
        ]
    )
