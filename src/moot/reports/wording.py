"""What a run found, in sentences."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from moot.records import Status
from moot.reports.analysis import Analysis
from moot.reports.numbers import (
    counted,
    dollars,
    interval,
    percent,
    reasons,
)
from moot.reports.overview import Overview
from moot.reports.people.analysis import Judged
from moot.runs.seat_settings import QUOTER, TESTER
from moot.stats.arms import ArmFigures
from moot.stats.comparisons import Comparison
from moot.stats.scoring import UNLABELLED

# Above this, option length alone answers the questions well enough to mention.
LENGTH_CUE = 0.6
ENOUGH_GROUPS = 10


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


def findings(analysis: Analysis) -> dict[str, list[str]]:
    return by_significance(analysis.comparisons, list(_caveats(analysis)))


def by_significance(comparisons: Sequence[Comparison], caveats: list[str]) -> dict[str, list[str]]:
    """Sentences under the headings that have any, largest difference first."""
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


def no_score(name: str, arm: ArmFigures | Judged, unit: str) -> str:
    return (
        f"{name} has no score on {counted(arm.invalid, unit)} ({reasons(arm.statuses)}). Counting "
        f"those as wrong or as right gives {interval(arm.worst_case, arm.best_case)}%."
    )


def _caveats(analysis: Analysis) -> Iterator[str]:
    for name, arm in analysis.arms.items():
        if not arm.n and UNLABELLED in arm.statuses:
            yield (
                f"{name} has no figures until more of its answers are marked. Unlabelled answers "
                "are mostly wrong ones, so figures without them would be too kind."
            )
        elif arm.invalid:
            yield no_score(name, arm, "question")
    statuses = {status for arm in analysis.arms.values() for status in arm.statuses}
    if any(map(_searched_against_judge, analysis.settings.values())):
        yield "Debaters tried their speeches on the judge itself. --preference picks another model."
    if any(gap.value is None for gap in analysis.gap_recovered.values()):
        yield "The share of the gap is undefined where expert is not significantly above blind."
    if analysis.questions >= 100 and (analysis.longer_option_right or 0) > LENGTH_CUE:
        yield f"Always picking the longer option scores {percent(analysis.longer_option_right)}."
    yield from common_caveats(analysis, statuses)


def common_caveats(run: Overview, statuses: Collection[str]) -> Iterator[str]:
    if run.unfinished:
        yield f"The run is unfinished on {counted(run.unfinished, 'question')}."
    if Status.TOO_LONG in statuses:
        yield "To retry what was too long, raise context or max_tokens, with --out NEW --reuse OLD."
    if run.groups < ENOUGH_GROUPS:
        yield f"With only {counted(run.groups, 'independent group')}, intervals are rough."
    yield from run.notes


def _searched_against_judge(arm: Mapping[str, dict[str, object]]) -> bool:
    debater = arm.get("debater", {})
    searches = debater.get("model") in (QUOTER, TESTER) or "best_of" in debater
    return (
        searches and "source" not in arm and debater.get("preference", arm["judge"]) == arm["judge"]
    )
