"""What the referee can work out about each step of a piece of work, with no model."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from moot.core.checks.step_sums import sums_by_step
from moot.core.checks.step_values import values_by_step
from moot.core.work import StepCheck, Work
from moot.records import ACCEPT, AUTHOR, Event, Span

# Each reads a whole work once, and returns its checks by the index of their step.
CHECKERS: Sequence[Callable[[Work], Mapping[int, Sequence[StepCheck]]]] = (
    sums_by_step,
    values_by_step,
)
# So that the judge's prompt stays short.
MAX_CHECKS_SHOWN = 3


@lru_cache(maxsize=256)
def step_checks(work: Work) -> Mapping[int, Sequence[StepCheck]]:
    """Returns the checks that settle each step, which are only its faults if it has any.

    Right sums settle a step only in work that rests on nothing but its prompt. Elsewhere their
    numbers may still be made up.
    """
    found: dict[int, list[StepCheck]] = {}
    for checker in CHECKERS:
        for index, checks in checker(work).items():
            found.setdefault(index, []).extend(checks)
    stands_alone = not (work.context or work.is_trajectory)
    settled = {
        index: [check for check in checks if check.result != "holds"] or checks * stands_alone
        for index, checks in sorted(found.items())
    }
    return {index: checks[:MAX_CHECKS_SHOWN] for index, checks in settled.items() if checks}


def step_event(work: Work, index: int, round: int, turn: int) -> Event:
    """Returns a step as everyone is shown it. Its first span starts where it does in the work."""
    step = Span("text", work.text_of(index), work.steps[index].start)
    facts = (Span("checked", check.fact) for check in step_checks(work).get(index, ()))
    return Event("step", AUTHOR, ACCEPT, round=round, turn=turn, spans=(step, *facts), step=index)
