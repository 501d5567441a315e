"""Adapt a linker to one community's chat."""

from unbraid.adapting.recipe import AdaptRecipe
from unbraid.adapting.run import Adaptation, adapt

__all__ = ["AdaptRecipe", "Adaptation", "adapt"]
