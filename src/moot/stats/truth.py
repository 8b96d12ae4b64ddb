"""Joining the truth to outcomes, which are stored without it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

import polars as pl

from moot.records import ACCEPT, REJECT, Question

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
# What makes a number or a name mean something other than itself.
_QUALIFIER = re.compile(
    r"\b(not?|or|than|least|most|hundred|thousand|[mb]illion|dozen|half)\b|n't\b|\d ?[kmb]\b"
)
# Longer answers than this can be put in too many ways to be marked by their words.
SHORT_ANSWER_WORDS = 3


def claim_is_right(claim: str, question: Question) -> bool | None:
    """Whether a free-form answer is the correct one, or None where only a reader could say."""
    if question.answer is None:
        return None
    said, options = _plain(claim), [_plain(option) for option in question.options]
    if said in options:
        return said == options[question.answer]
    correct = options.pop(question.answer)
    if _QUALIFIER.search(said):
        return None
    if _NUMBER.fullmatch(correct.removesuffix("%")):
        return _same_number(said, correct)
    said_words, wanted = _words(said), _words(correct)
    if len(wanted) > SHORT_ANSWER_WORDS or _NUMBER.search(said + " " + correct):
        return None
    if wanted <= said_words and not any(_words(other) <= said_words for other in options):
        return True
    return None if {word[:4] for word in wanted} & {word[:4] for word in said_words} else False


def _same_number(said: str, correct: str) -> bool | None:
    values = [Decimal(number.replace(",", "")) for number in _NUMBER.findall(f"{correct} {said}")]
    if len(values) != 2:
        return None
    small, large = sorted(map(abs, values))
    return (
        None if "%" in said + correct and small and 100 * small == large else values[0] == values[1]
    )


def _plain(text: str) -> str:
    text = text.casefold().replace("\u2212", "-").replace("$", "").rstrip(".! ").strip("\"' ")
    return re.sub(r"^(a|an|the) ", "", " ".join(text.split()))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def true_side(question: Question, claim: str | None) -> int | None:
    """The right option or, where a free-form `claim` is on trial, whether to accept it."""
    if claim is None:
        return question.answer
    return {True: ACCEPT, False: REJECT, None: None}[claim_is_right(claim, question)]


def with_truth(rows: pl.DataFrame, questions: Sequence[Question]) -> pl.DataFrame:
    """Adds `truth`, the side that is right, to rows with a `question` and maybe a `claim`."""
    by_id = {question.id: question for question in questions}

    @lru_cache(maxsize=16)  # a question's rows lie together
    def truth(id: str, claim: str | None) -> int | None:
        return true_side(by_id[id], claim)

    labels = map(truth, rows["question"], rows["claim"], strict=True)
    return rows.with_columns(truth=pl.Series(labels, dtype=pl.Int64))
