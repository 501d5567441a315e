"""Train, score and use models for the papers' seven tasks. `unbraid.tasks.links` trains linkers.

model = finetune("addressee", "irc:data/irc", "addressee-model")
model.evaluate("irc:data/irc").scores
model.predict(unbraid.read("export.zip"))
"""

from unbraid.tasks.model import TASKS, TaskModel, finetune

__all__ = ["TASKS", "TaskModel", "finetune"]
