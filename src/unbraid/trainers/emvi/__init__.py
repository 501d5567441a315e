"""EM+VI (Li et al., ACL 2023): train a linker with no labels. `unbraid.pretraining` exports it."""
