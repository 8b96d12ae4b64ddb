"""Checks of debaters, protocols and questions that need no model."""

from collections.abc import Sequence

from moot.core.checks.programs import code_in
from moot.core.rehearsal import Needs
from moot.core.roles import (
    CALCULATOR,
    QUOTER,
    TESTER,
    WRITER_ONLY,
    DebaterSettings,
    SeatSettings,
)
from moot.core.speech import Limits
from moot.datasets import QuestionSet
from moot.errors import InputError
from moot.runs.arms import SCREEN
from moot.runs.config import SpeechConfig
from moot.sandbox import require_sandbox


def limits_for(settings: SpeechConfig, debaters: Sequence[DebaterSettings]) -> Limits:
    """Returns a speech's limits. A debater that searches for checks gets one by default."""
    searches = any(debater.name in (TESTER, CALCULATOR) for debater in debaters)
    return Limits(settings.words, settings.quote_words, settings.checks or int(searches))


def check_programs(
    questions: QuestionSet, debaters: Sequence[DebaterSettings], checks: int
) -> None:
    """Any program that could be run needs the sandbox, and the tester needs programs."""
    testing = any(debater.name == TESTER for debater in debaters)
    for question in questions if checks or testing else ():
        texts = [question.logged.response] if question.logged else question.options
        if any(found := [bool(code_in(text)) for text in texts]):
            require_sandbox()
        if testing and not question.logged and not all(found):
            raise InputError(f"The tester needs two Python programs, and {question.id} has not.")


def check_debater(debater: DebaterSettings, words: int, with_checks: bool = False) -> None:
    if debater.name in (TESTER, CALCULATOR) and not with_checks:
        raise InputError(f"The {debater.name} needs the referee's checks, and this has none.")
    if not debater.is_search:
        debater.refuse("shortlist")
    elif any(
        getattr(debater, name) != DebaterSettings.model_fields[name].default for name in WRITER_ONLY
    ):
        raise InputError(
            f"The {debater.name} does not write, so it takes none of {', '.join(WRITER_ONLY)}. "
            "Name a language model in its place."
        )
    else:
        debater.refuse(*(name for name in SeatSettings.model_fields if name != "model"))
    if max(debater.min_words, debater.target_words or 0) > words:
        raise InputError(f"min_words and target_words cannot be more than words, which is {words}.")


def check_needs(
    name: str, need: Needs, debaters: Sequence[DebaterSettings], questions: QuestionSet
) -> None:
    if name == SCREEN:
        raise InputError(f"The protocol name {SCREEN!r} is taken. Rename the function.")
    if need.logged:
        raise InputError(f"{name} grades a logged response. Use it with `moot grade`.")
    quoting = need.debater and any(debater.name == QUOTER for debater in debaters)
    if any(debater.name == CALCULATOR for debater in debaters):
        raise InputError(
            "The calculator is a critic of logged responses. Use it with `moot grade`."
        )
    chooses = any(event.chosen for each in need.branches.values() for event in each.transcript)
    if (need.writer or chooses) and any(debater.name == TESTER for debater in debaters):
        raise InputError(
            f"The tester only argues a side that it is given, so it cannot play {name}."
        )
    if quoting and need.writer:
        raise InputError(f"{name} needs a debater that writes. Name a model with `debater`.")
    bare = [question.id for question in questions if not question.passage]
    if bare and (quoting or need.passage):
        which = "The questions have" if len(bare) == len(questions) else f"Question {bare[0]} has"
        user, remedy = (
            ("the quoter", "name a model with `debater`") if quoting else (name, "leave it out")
        )
        raise InputError(
            f"{which} no passage, which {user} needs. Add a 'passage' column, or {remedy}."
        )
