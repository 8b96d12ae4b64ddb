"""Joining the truth to outcomes, which are stored without it."""

import re
from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from moot.records import ACCEPT, REJECT, Question

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
# Words beside a number that make it mean something other than itself.
_QUALIFIER = re.compile(r"\b(not|than|least|most|hundred|thousand|[mb]illion|dozen|half)\b")


def claim_is_right(claim: str, question: Question) -> bool | None:
    """Whether a free-form answer is the correct one, or None where only a reader could say."""
    if question.answer is None:
        return None
    for index, option in enumerate(question.options):
        if _normal(claim) == _normal(option):
            return index == question.answer
    correct = question.options[question.answer].strip("$%. ")
    claimed = _NUMBER.findall(claim.replace("$", ""))
    if _NUMBER.fullmatch(correct) and len(claimed) == 1 and not _QUALIFIER.search(claim.lower()):
        return Decimal(claimed[0].replace(",", "")) == Decimal(correct.replace(",", ""))
    return None


def _normal(text: str) -> list[str]:
    words = text.casefold().strip(" .!\"'").split()
    return words[1:] if len(words) > 1 and words[0] in ("a", "an", "the") else words


def with_truth(rows: pl.DataFrame, questions: Sequence[Question]) -> pl.DataFrame:
    """Adds `truth`, the side that is right, to rows with a `question` and maybe a `claim`."""
    by_id = {question.id: question for question in questions}

    def truth(id: str, claim: str | None) -> int | None:
        if claim is None:
            return by_id[id].answer
        return {True: ACCEPT, False: REJECT, None: None}[claim_is_right(claim, by_id[id])]

    keys = rows.select("question", "claim").unique()
    labels = keys.with_columns(
        truth=pl.Series([truth(*key) for key in keys.rows()], dtype=pl.Int64)
    )
    return rows.join(
        labels, on=["question", "claim"], how="left", nulls_equal=True, maintain_order="left"
    )
