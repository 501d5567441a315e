"""What is said about linked chat: its questions, their answers, and each thread's keywords."""

from unbraid.insights.finding import Question, asks, questions
from unbraid.insights.outcomes import Outcome, outcome
from unbraid.insights.repeats import repeated

#: What the commands `questions`, `index` and `mcp` thread with, unless they are given a model.
DEFAULT_MODEL = "best"

__all__ = ["DEFAULT_MODEL", "Outcome", "Question", "asks", "outcome", "questions", "repeated"]
