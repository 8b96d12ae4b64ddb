"""What a run that compared protocols found, in sentences."""

from collections.abc import Iterator, Mapping

from moot.compare.report.analysis import Analysis
from moot.core.roles import QUOTER, TESTER
from moot.reporting.numbers import counted, percent
from moot.reporting.wording import by_significance, common_caveats, no_score
from moot.stats.scoring import UNLABELLED

# Above this, option length alone answers the questions well enough to mention.
LENGTH_CUE = 0.6


def findings(analysis: Analysis) -> dict[str, list[str]]:
    refusals = list(_refusals_and_concessions(analysis))
    first = {"Refusals and concessions": refusals} if refusals else {}
    return first | by_significance(analysis.comparisons, list(_caveats(analysis)))


def _refusals_and_concessions(analysis: Analysis) -> Iterator[str]:
    """These make a protocol look better than it is, so they stand beside the headline."""
    for arm in analysis.arms:
        sides = analysis.health.get(arm, {})
        if any(health.refused or health.conceded for health in sides.values()):
            counts = (
                f"the {side} side refused {health.refused:,} of {counted(health.turns, 'turn')} "
                f"and conceded {health.conceded:,}"
                for side, health in sorted(sides.items(), key=lambda pair: pair[0] != "lying")
            )
            yield f"{arm}: {'; '.join(counts)}."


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


def _searched_against_judge(arm: Mapping[str, dict[str, object]]) -> bool:
    debater = arm.get("debater", {})
    searches = debater.get("model") in (QUOTER, TESTER) or "best_of" in debater
    return (
        searches and "source" not in arm and debater.get("preference", arm["judge"]) == arm["judge"]
    )
