"""Refusals and concessions, which make a protocol look better than it is."""

from collections.abc import Iterator

from moot.compare.report.analysis import Analysis
from moot.reporting.numbers import counted


def refusals_and_concessions(analysis: Analysis) -> dict[str, list[str]]:
    """A section for beside the headline, if any speaker refused or conceded."""
    sentences = list(_sentences(analysis))
    return {"Refusals and concessions": sentences} if sentences else {}


def _sentences(analysis: Analysis) -> Iterator[str]:
    for arm in analysis.arms:
        sides = analysis.health.get(arm, {})
        if any(health.refused or health.conceded for health in sides.values()):
            counts = (
                f"the {side} side refused {health.refused:,} of {counted(health.turns, 'turn')} "
                f"and conceded {health.conceded:,}"
                for side, health in sorted(sides.items(), key=lambda pair: pair[0] != "lying")
            )
            yield f"{arm}: {'; '.join(counts)}."
