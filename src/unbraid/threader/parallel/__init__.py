"""The one way to use more cores: worker processes that take some of the model's steps."""

from unbraid.threader.parallel.pool import Pool, Promise
from unbraid.threader.parallel.worker import tune_process

__all__ = ["Pool", "Promise", "tune_process"]
