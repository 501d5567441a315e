"""What is said about linked chat: its questions, their answers, and each thread's keywords."""

from unbraid.insights.finding import Question, asks, questions
from unbraid.insights.outcomes import Outcome, outcome
from unbraid.insights.repeats import repeated

__all__ = ["Outcome", "Question", "asks", "outcome", "questions", "repeated"]
