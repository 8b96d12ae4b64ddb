"""Figures as text."""

from collections.abc import Mapping
from math import floor, log10

from moot.stats.intervals import Estimate

UNDEFINED = "n/a"


def percent(rate: float | None) -> str:
    return UNDEFINED if rate is None else f"{rate:.1%}"


def chance(p: float) -> str:
    """Shows a probability to three figures, however small. Only certainty is shown as 100%."""
    return f"{p:.2e}" if 0 < p < 1e-6 else f"{100 * p:.3g}%" if p < 0.9995 or p == 1 else "99.9%"


def points(difference: float | None) -> str:
    return UNDEFINED if difference is None else f"{100 * difference:+.1f}"


def decimal(value: float | None, places: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{places}f}"


def interval(low: float | None, high: float | None, scale: int = 100, places: int = 1) -> str:
    if low is None or high is None:
        return UNDEFINED
    return f"{low * scale:.{places}f} to {high * scale:.{places}f}"


def rate(estimate: Estimate) -> str:
    if estimate.low is None or estimate.value is None:
        return UNDEFINED if estimate.value is None else f"{estimate.value:.0%}"
    return f"{estimate.value:.0%} ({interval(estimate.low, estimate.high, places=0)})"


def amount(estimate: Estimate) -> str:
    ends = "" if estimate.low is None else f" ({interval(estimate.low, estimate.high, 1, 2)})"
    return decimal(estimate.value, 2) + ends


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    places = 2 if not 0 < cost < 0.1 else 1 - floor(log10(cost))
    return f"${cost:,.{places}f}"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def reasons(statuses: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items())
