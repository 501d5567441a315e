"""Which message answers which."""

from unbraid.tasks.links.finetune import finetune_links
from unbraid.tasks.links.recipe import DataSource, LinksRecipe, Stage
from unbraid.tasks.links.storage import load_linker

__all__ = ["DataSource", "LinksRecipe", "Stage", "finetune_links", "load_linker"]
