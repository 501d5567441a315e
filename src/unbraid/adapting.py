"""Adapt a linker to one community's chat."""

from unbraid.trainers.adapting.recipe import AdaptRecipe
from unbraid.trainers.adapting.run import Adaptation, adapt

__all__ = ["AdaptRecipe", "Adaptation", "adapt"]
