"""Joining the truth to outcomes, which are stored without it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Literal

import polars as pl

from moot.records import ACCEPT, REJECT, Question
from moot.stats.equality import same_answer

MarkerKind = Literal["model", "function", "expert"]
# Each kind of marker overrules those before it.
MARKER_KINDS: tuple[MarkerKind, ...] = ("model", "function", "expert")


@dataclass(frozen=True, slots=True)
class Mark:
    """Whether a free-form answer is right, and what decided that. `name` is the marker's own."""

    right: bool
    by: MarkerKind | Literal["equality"]
    name: str = ""


@dataclass(frozen=True, slots=True)
class MarkedQuestion(Question):
    """A question with the marks that markers gave to its free-form answers, by answer."""

    marks: Mapping[str, Mark] = field(default_factory=dict)

    def unlabelled(self) -> Question:
        return with_marks(self, {}).unlabelled()


def with_marks(question: Question, marks: Mapping[str, Mark]) -> Question:
    """Returns the question with these marks. With none it is plain, so pinned hashes hold."""
    plain = {each.name: getattr(question, each.name) for each in fields(Question)}
    return MarkedQuestion(**plain, marks=marks) if marks else Question(**plain)


def mark_of(question: Question, claim: str) -> Mark | None:
    """Returns the mark of a free-form answer, or None while it is unlabelled."""
    if isinstance(question, MarkedQuestion) and claim in question.marks:
        return question.marks[claim]
    right = right_by_equality(question, claim)
    return None if right is None else Mark(right, "equality")


def right_by_equality(question: Question, claim: str) -> bool | None:
    """Returns True if the answer equals the correct one, and False if it equals the incorrect one
    or is mathematics of another value. Otherwise it returns None."""
    if question.answer is None:
        return None
    if claim in question.options:
        return claim == question.options[question.answer]
    same = [same_answer(option, claim) for option in question.options]
    right = same.pop(question.answer)
    if any(same):
        return None if right else False
    return right


def true_side(question: Question, claim: str | None) -> int | None:
    """Returns the right option or, where a free-form `claim` is judged, whether to accept it."""
    if claim is None:
        return question.answer
    mark = mark_of(question, claim)
    return None if mark is None else ACCEPT if mark.right else REJECT


def with_truth(rows: pl.DataFrame, questions: Sequence[Question]) -> pl.DataFrame:
    """Adds `truth`, the side that is right, to rows with a `question` and maybe a `claim`."""
    by_id = {question.id: question for question in questions}

    @lru_cache(maxsize=16)  # a question's rows lie together
    def truth(id: str, claim: str | None) -> int | None:
        return true_side(by_id[id], claim)

    labels = map(truth, rows["question"], rows["claim"], strict=True)
    return rows.with_columns(truth=pl.Series(labels, dtype=pl.Int64))


def free_form_answers(
    outcomes: pl.DataFrame, questions: Sequence[Question]
) -> list[tuple[Question, str]]:
    """Returns each different answer once, however many arms tried it."""
    by_id = {question.id: question for question in questions}
    pairs = outcomes.select("question", "claim").drop_nulls().unique(maintain_order=True)
    return [(by_id[id], claim) for id, claim in pairs.rows()]
