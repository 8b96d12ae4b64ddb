"""95% intervals that treat a group of questions, not each question, as the independent unit."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtr, stdtrit

ALPHA = 0.05
POWER = 0.8
_ZERO = 1e-20

Floats = NDArray[np.float64]
# An array of values, and an array with the group of each.
Grouped = tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True)
class Estimate:
    """A value and its interval from `n` questions, with `invalid` left out. None is undefined."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    invalid: int = 0


@dataclass(frozen=True)
class Difference(Estimate):
    standard_error: float | None = None
    p: float | None = None


class _Clustered:
    """The mean of `values`, and how it moves when each group is left out (the jackknife).

    One sample can be subtracted from another that has the same sorted `all_groups`.
    """

    def __init__(
        self, values: ArrayLike, groups: ArrayLike, all_groups: NDArray[Any] | None = None
    ) -> None:
        values, groups = np.asarray(values, dtype=np.float64), np.asarray(groups)
        all_groups = np.unique(groups) if all_groups is None else all_groups
        codes = np.searchsorted(all_groups, groups)
        sizes = np.bincount(codes, minlength=len(all_groups))
        self.n, self.groups = len(values), int(np.count_nonzero(sizes))
        self.mean = float(values.mean()) if self.n else 0.0
        self.shifts: Floats = np.zeros(len(sizes))
        if self.groups > 1:
            without = (values.sum() - np.bincount(codes, values, len(sizes))) / (self.n - sizes)
            self.shifts = (without - self.mean) * sqrt(1 - 1 / self.groups)

    def __sub__(self, other: _Clustered) -> _Clustered:
        """Returns the difference, with the degrees of freedom of the smaller sample."""
        difference = copy(self)
        difference.n, difference.groups = min(self.n, other.n), min(self.groups, other.groups)
        difference.mean, difference.shifts = self.mean - other.mean, self.shifts - other.shifts
        return difference

    @property
    def variance(self) -> float:
        return float(self.shifts @ self.shifts)

    @property
    def critical(self) -> float:
        return float(stdtrit(self.groups - 1, 1 - ALPHA / 2))

    @property
    def value(self) -> float | None:
        return self.mean if self.n else None

    def paired_variance(self) -> float:
        """Returns no less than if one question went each way, so a few ties prove little."""
        return max(self.variance, 2 / self.n**2) if self.variance > _ZERO else 2 / self.groups**2


def proportion(scores: ArrayLike, groups: ArrayLike, invalid: int = 0) -> Estimate:
    """Returns Wilson's interval, at the number of independent trials that would vary as much."""
    sample = _Clustered(scores, groups)
    if sample.groups < 2:
        return Estimate(sample.value, None, None, sample.n, invalid)
    p = sample.mean
    trials = p * (1 - p) / sample.variance if sample.variance > _ZERO else sample.groups
    spread = sample.critical**2 / trials
    centre = (p + spread / 2) / (1 + spread)
    half = sqrt(spread * p * (1 - p) + spread**2 / 4) / (1 + spread)
    return Estimate(
        p, min(p, max(0.0, centre - half)), max(p, min(1.0, centre + half)), sample.n, invalid
    )


def mean(values: ArrayLike, groups: ArrayLike, invalid: int = 0) -> Estimate:
    """Returns the mean with its t interval. Values that do not vary have no interval."""
    sample = _Clustered(values, groups)
    if sample.groups < 2 or sample.variance <= _ZERO:
        return Estimate(sample.value, None, None, sample.n, invalid)
    half = sample.critical * sqrt(sample.variance)
    return Estimate(sample.mean, sample.mean - half, sample.mean + half, sample.n, invalid)


def paired_difference(differences: ArrayLike, groups: ArrayLike, invalid: int = 0) -> Difference:
    """Returns the mean of each question's difference in accuracy, with a two-sided t test."""
    return _difference(_Clustered(differences, groups), invalid)


def unpaired_difference(ours: Grouped, theirs: Grouped) -> Difference:
    """Returns the difference between two samples' means. They may share any number of groups."""
    first, second = _on_common_groups(ours, theirs)
    return _difference(first - second)


def _on_common_groups(*samples: Grouped) -> list[_Clustered]:
    all_groups = np.unique(np.concatenate([np.asarray(groups) for _, groups in samples]))
    return [_Clustered(*sample, all_groups) for sample in samples]


def _difference(sample: _Clustered, invalid: int = 0) -> Difference:
    if sample.groups < 2:
        return Difference(sample.value, None, None, sample.n, invalid)
    error = sqrt(sample.paired_variance())
    half = sample.critical * error
    p = 2 * float(stdtr(sample.groups - 1, -abs(sample.mean) / error))
    low, high = max(-1.0, sample.mean - half), min(1.0, sample.mean + half)
    return Difference(sample.mean, low, high, sample.n, invalid, error, p)


def share_of_gap(
    gains: ArrayLike, gaps: ArrayLike, groups: ArrayLike, invalid: int = 0
) -> Estimate:
    """Returns the mean gain over the mean gap, with Fieller's interval.

    It is undefined unless the gap is significantly above zero, as the interval would have no ends.
    """
    return _ratio(_Clustered(gains, groups), _Clustered(gaps, groups), invalid)


def unpaired_share_of_gap(arm: Grouped, floor: Grouped, ceiling: Grouped) -> Estimate:
    """Returns what `share_of_gap` does, from three samples that may share any number of groups."""
    ours, low, high = _on_common_groups(arm, floor, ceiling)
    return _ratio(ours - low, high - low)


def _ratio(gain: _Clustered, gap: _Clustered, invalid: int = 0) -> Estimate:
    if min(gain.groups, gap.groups) < 2 or gap.mean <= gap.critical * sqrt(gap.paired_variance()):
        return Estimate(None, None, None, gap.n, invalid)
    t2 = gap.critical**2
    a = gap.mean**2 - t2 * gap.paired_variance()
    b = gain.mean * gap.mean - t2 * float(gain.shifts @ gap.shifts)
    c = gain.mean**2 - t2 * gain.paired_variance()
    share = gain.mean / gap.mean
    if b * b - a * c <= 1e-12:  # the arm matched the expert on every question
        return Estimate(share, None, None, gap.n, invalid)
    root = sqrt(b * b - a * c)
    return Estimate(share, (b - root) / a, (b + root) / a, gap.n, invalid)


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns p-values corrected so that the chance of any false finding stays below ALPHA."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return [float(p) for p in corrected]


def questions_needed(observed: Difference, difference: float, tests: int = 1) -> int | None:
    """Returns how many such questions would find a true `difference` significant, at 80% power.

    That difference may be the only true one among the `tests`, which makes Holm's correction
    the same as Bonferroni's.
    """
    if observed.standard_error is None:
        return None
    critical = float(-ndtri(ALPHA / tests / 2))
    # Arms that differ by d disagree on at least that share of questions, whatever was observed.
    variance = max(observed.n * observed.standard_error**2, difference * (1 - difference))
    # The last term allows for the test's being Student's, and not a normal one.
    return ceil(variance * ((critical + float(ndtri(POWER))) / difference) ** 2 + critical**2 / 2)
