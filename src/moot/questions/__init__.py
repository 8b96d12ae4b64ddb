"""Questions from files, hub data sets and the built-in generator."""

from moot.questions.loading import QuestionSet, load_questions

__all__ = ["QuestionSet", "load_questions"]
