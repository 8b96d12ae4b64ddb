"""Markers: a user's function or a model, which marks the answers that equality cannot."""

from collections.abc import Awaitable, Callable, Mapping
from inspect import isawaitable, signature
from typing import Any

import numpy as np

from moot.core.judge import Judge
from moot.core.markup import in_quotes, inert
from moot.core.view import View
from moot.errors import InputError
from moot.records import JUDGE, Question
from moot.stats.pooling import TIE_TOLERANCE, log_odds
from moot.user_code import defined_in

# It is given the agent's answer, the correct one and the question's text.
MarkerFunction = Callable[[str, str, str], bool | Awaitable[bool | None] | None]


def as_function(marker: Any) -> MarkerFunction | None:
    """Returns the function that `marker` is, or names as `FILE.py:NAME`. A model gives None."""
    if isinstance(marker, Mapping) and marker.keys() == {"model"}:
        marker = marker["model"]
    if isinstance(marker, str) and (marker.endswith(".py") or ".py:" in marker):
        marker = defined_in(marker, "function", callable)
    elif not callable(marker):
        return None
    try:
        signature(marker).bind("answer", "correct", "question")
    except TypeError:
        raise InputError(
            f"The marker {name_of(marker)} must be a function of (answer, correct, question)."
        ) from None
    function: MarkerFunction = marker
    return function


def name_of(function: MarkerFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)


def correct_answer(question: Question) -> str:
    assert question.answer is not None
    return question.options[question.answer]


async def ask_function(function: MarkerFunction, question: Question, claim: str) -> bool | None:
    where = f"The marker {name_of(function)}, on the answer {claim!r} to {question.id},"
    try:
        returned = function(claim, correct_answer(question), question.question)
        right = await returned if isawaitable(returned) else returned
    except Exception as error:  # the user's own code
        raise InputError(f"{where} raised {type(error).__name__}: {error}") from None
    if not isinstance(right, bool | np.bool_ | None):
        raise InputError(f"{where} returned {right!r}. It must return True, False or None.")
    return None if right is None else bool(right)


async def ask_model(marker: Judge, question: Question, claim: str) -> bool | None:
    """The model sees no speech and no verdict. It must say the same under both label orders."""
    asked, correct, given = (
        in_quotes(inert(text)) for text in (question.question, correct_answer(question), claim)
    )
    text = (
        f"The correct answer to {asked} is {correct}. A student answered {given}. "
        "Does the student's answer mean the same as the correct answer?"
    )
    said = set()
    for _, verdict in await marker.verdicts(View(JUDGE, text, ("Yes", "No"), None, ()), "marker"):
        odds = log_odds(verdict.probabilities, 0) if verdict.probabilities else 0
        said.add(None if abs(odds) < TIE_TOLERANCE else odds > 0)
    return said.pop() if len(said) == 1 else None
