"""Loading questions and logs from files, hub data sets and the built-in generator."""

from moot.datasets.loading import QuestionSet, load_questions
from moot.datasets.logs import load_logs

__all__ = ["QuestionSet", "load_logs", "load_questions"]
