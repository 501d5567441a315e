"""Which message answers which."""

from unbraid.trainers.storage import load_linker
from unbraid.trainers.supervised.finetune import finetune_links
from unbraid.trainers.supervised.recipe import DataSource, LinksRecipe, Stage

__all__ = ["DataSource", "LinksRecipe", "Stage", "finetune_links", "load_linker"]
