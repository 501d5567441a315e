"""Pre-training: EM+VI (Li et al., ACL 2023), which needs no labels, and GIFT's backbones."""

from unbraid.pretraining.mpc import pretrain_backbone
from unbraid.pretraining.recipe import PretrainRecipe
from unbraid.pretraining.run import pretrain

__all__ = ["PretrainRecipe", "pretrain", "pretrain_backbone"]
