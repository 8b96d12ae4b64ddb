"""How large a run must be to find a difference, in sentences."""

from collections.abc import Sequence

from moot.reporting.config import DEFAULT_DETECT
from moot.stats.comparisons import Comparison
from moot.stats.intervals import POWER


def sample_sizes(
    comparisons: Sequence[Comparison], detect: float, unit: str
) -> dict[str, list[str]]:
    """Returns a section on the largest sample needed, or on each pair's if `detect` was chosen."""
    sized = [comparison for comparison in comparisons if comparison.questions_needed]
    sized.sort(key=lambda comparison: comparison.questions_needed or 0, reverse=True)
    sentences = [f"{c.arm} against {c.against} needs {c.questions_needed:,} {unit}." for c in sized]
    if detect == DEFAULT_DETECT and sentences[1:]:
        sentences = [f"{sentences[0]} No other pair needs more."]
    heading = f"To find a {100 * detect:g}-point difference significant, with {POWER:.0%} power"
    return {heading: sentences} if sentences else {}
