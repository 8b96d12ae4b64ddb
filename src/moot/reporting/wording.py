"""What a run found, in sentences."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

from moot.records import Status
from moot.reporting.numbers import (
    counted,
    dollars,
    interval,
    reasons,
)
from moot.reporting.overview import Overview
from moot.stats.comparisons import Comparison

ENOUGH_GROUPS = 10


class Scored(Protocol):
    """The figures that any judged arm has about its invalid verdicts."""

    @property
    def invalid(self) -> int: ...
    @property
    def statuses(self) -> Mapping[str, int]: ...
    @property
    def worst_case(self) -> float | None: ...
    @property
    def best_case(self) -> float | None: ...


def spending(run: Overview) -> str:
    return f" The run has cost {dollars(run.spent)}." if run.spent else ""


def finding(comparison: Comparison) -> str:
    arm, against, difference = comparison.arm, comparison.against, comparison.difference
    low, high = comparison.low, comparison.high
    if difference is None or low is None or high is None:
        return f"{arm} and {against} share too few groups of valid questions to compare."
    if difference < 0:
        arm, against, difference, low, high = against, arm, -difference, -high, -low
    lost = f"; {comparison.n} shared, {comparison.invalid} invalid" if comparison.invalid else ""
    size = f"{100 * difference:.1f} points ({interval(low, high)}{lost})"
    if comparison.significant:
        return f"{arm} beats {against} by {size}."
    if not round(difference, 4):
        return f"{arm} and {against} are level, at {size}."
    after_correction = ", but not after correction" if low > 0 else ""
    return f"{arm} leads {against} by {size}{after_correction}."


def by_significance(comparisons: Sequence[Comparison], caveats: list[str]) -> dict[str, list[str]]:
    """Returns sentences under their headings, with the largest difference first."""
    ordered = sorted(comparisons, key=lambda c: -abs(c.difference or 0))
    sections = {
        "Significant": [finding(c) for c in ordered if c.significant],
        "Not significant: could be chance": [
            finding(c) for c in ordered if c.p is not None and not c.significant
        ],
        "Not compared": [finding(c) for c in ordered if c.p is None],
        "Bear in mind": caveats,
    }
    return {heading: sentences for heading, sentences in sections.items() if sentences}


def scale(analysis: Overview) -> str:
    questions, groups = counted(analysis.questions, "question"), counted(analysis.groups, "group")
    return f"{analysis.data}: {questions} in {groups}"


def method(comparisons: Sequence[Comparison]) -> str:
    tests = sum(comparison.p is not None for comparison in comparisons)
    corrected = (
        f" Significance is at 5%, Holm-corrected for {tests} comparisons." if tests > 1 else ""
    )
    return f"Ranges are 95% intervals, clustered by group.{corrected}"


def no_score(name: str, arm: Scored, unit: str) -> str:
    return (
        f"{name} has no score on {counted(arm.invalid, unit)} ({reasons(arm.statuses)}). Counting "
        f"those as wrong or as right gives {interval(arm.worst_case, arm.best_case)}%."
    )


def common_caveats(run: Overview, statuses: Collection[str]) -> Iterator[str]:
    if run.unfinished:
        yield f"The run is unfinished on {counted(run.unfinished, 'question')}."
    if Status.TOO_LONG in statuses:
        yield "To retry what was too long, raise context or max_tokens, with --out NEW --reuse OLD."
    if Status.PICTURE_UNSEEN in statuses:
        yield (
            "There is no verdict where a model could not see a picture. Name models that take "
            "pictures, and put the pictures in the log as PNG, JPEG, GIF or WebP data."
        )
    if run.groups < ENOUGH_GROUPS:
        yield f"With only {counted(run.groups, 'independent group')}, intervals are rough."
    yield from run.notes
