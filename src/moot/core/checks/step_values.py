"""Tracing the values in each step of a trajectory to where they came from."""

from moot.core.work import StepCheck, Work


def values_by_step(work: Work) -> dict[int, list[StepCheck]]:
    return {}
