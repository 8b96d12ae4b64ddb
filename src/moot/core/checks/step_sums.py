"""Working out the sums in each step."""

from moot.core.checks.arithmetic import equations_in, is_wrong
from moot.core.work import StepCheck, Work


def sums_by_step(work: Work) -> dict[int, list[StepCheck]]:
    return {
        index: [
            StepCheck(f"{e} is wrong", "fails")
            if is_wrong(e)
            else StepCheck(f"{e} is right", "holds")
            for e in equations_in(work.text_of(index))
        ]
        for index in range(len(work.steps))
    }
