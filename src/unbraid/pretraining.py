"""Pre-training: EM+VI (Li et al., ACL 2023), which needs no labels, and GIFT's backbones."""

from unbraid.tasks.mpc import pretrain_backbone
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.run import pretrain

__all__ = ["PretrainRecipe", "pretrain", "pretrain_backbone"]
