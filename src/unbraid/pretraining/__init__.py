"""EM+VI (Li et al., ACL 2023): learn reply structure from chat that has no labels."""

from unbraid.pretraining.recipe import PretrainRecipe
from unbraid.pretraining.run import pretrain

__all__ = ["PretrainRecipe", "pretrain"]
