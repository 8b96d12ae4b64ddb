"""95% intervals from a weighted sample of labels, which hold when errors are rare.

With ten wrong answers among 200 labels, the judge may have passed none of them, and a variance
from the sample alone is then far too small. These are score intervals: they keep every value that
some distribution gives which a chi-square test would not reject, and that distribution may put
weight on errors that the sample missed. With equal weights and no groups, this is Wilson's.
"""

from dataclasses import replace
from math import exp, hypot
from typing import Any

import numpy as np
import scipy  # its optimisers load on first use, which most commands never reach
from numpy.typing import NDArray
from scipy.special import stdtrit

from moot.stats.intervals import Estimate, Floats
from moot.stats.sampling import Sample

Mask = NDArray[np.bool_]


def highest_mean(values: NDArray[Any], ceiling: float, critical: float) -> float:
    """Returns the greatest mean of a distribution on values up to `ceiling` that fits the sample.

    By Cauchy-Schwarz, it is the least over t of t - mean(sqrt(t - values))² / (1 + critical² / n).
    """
    top = max(ceiling, float(values.max()))
    gaps = top - values
    if not (scale := float(gaps.max())):
        return top
    slack = 1 + critical**2 / len(values)

    def bound(log_excess: float) -> float:
        excess = scale * exp(log_excess)
        return top + excess - float(np.sqrt(gaps + excess).mean()) ** 2 / slack

    least = scipy.optimize.minimize_scalar(bound, bounds=(-30, 10), options={"xatol": 1e-3})
    return float(least.fun)


def _critical_and_size(groups: NDArray[np.intp], alpha: float) -> tuple[float, float] | None:
    """Returns the critical value and the size of a typical member's group, or None for one."""
    sizes = np.unique(groups, return_counts=True)[1]
    if len(sizes) < 2:
        return None
    return float(stdtrit(len(sizes) - 1, 1 - alpha / 2)), float(sizes @ sizes / sizes.sum())


def rate(sample: Sample, values: Floats, among: Mask) -> Estimate:
    """Estimates the weighted mean of `values`, from 0 to 1, `among` some of the labelled answers.

    The other answers' values say what an unseen member could be, and are NaN if unknown.
    """
    weights, groups, n = sample.weights[among], sample.groups[among], int(among.sum())
    if not n:
        return Estimate(None, None, None, 0)
    value = float(np.average(values[among], weights=weights))
    if not (clustering := _critical_and_size(groups, sample.alpha)):
        return Estimate(value, None, None, n)
    critical, group_size = clustering
    codes = np.unique(groups, return_inverse=True)[1]
    totals = np.bincount(codes, weights)

    def upper_end(scores: Floats, start: float) -> float:
        sums, highest = np.bincount(codes, weights * scores[among]), np.nan_to_num(scores, nan=1)

        def excess(p: float) -> float:
            unseen = max((sample.weights * (highest - p)).max(), sample.weights.min() * (1 - p))
            return highest_mean(sums - p * totals, group_size * unseen, critical)

        return (
            1.0 if start > 1 - 1e-9 else float(scipy.optimize.brentq(excess, start, 1, xtol=1e-6))
        )

    return Estimate(value, 1 - upper_end(1 - values, 1 - value), upper_end(values, value), n)


def shift(sample: Sample, differences: Floats, among: Mask) -> Estimate:
    """Returns what `rate` does, for paired differences from -1 to 1."""
    half = rate(sample, (differences + 1) / 2, among)
    value, low, high = (x if x is None else 2 * x - 1 for x in (half.value, half.low, half.high))
    return replace(half, value=value, low=low, high=high)


def auroc(sample: Sample, scores: Floats) -> Estimate:
    """Estimates the chance that a right answer scores above a wrong one.

    DeLong's two parts of the error, one from each class, are added in quadrature.
    """
    right, wrong = sample.right == 1, sample.right == 0
    n = int(sample.labelled.sum())
    if not (right.any() and wrong.any()):
        return Estimate(None, None, None, n)

    def share_below(others: Mask) -> Floats:
        order = np.argsort(scores[others])
        ordered, weights = scores[others][order], sample.weights[others][order]
        below = np.concatenate(([0], np.cumsum(weights))) / weights.sum()
        first, last = ordered.searchsorted(scores, "left"), ordered.searchsorted(scores, "right")
        return np.asarray(np.clip((below[first] + below[last]) / 2, 0, 1))

    a, b = rate(sample, share_below(wrong), right), rate(sample, 1 - share_below(right), wrong)
    if a.value is None or a.low is None or a.high is None or b.low is None or b.high is None:
        return Estimate(a.value, None, None, n)
    low = a.value - hypot(a.value - a.low, a.value - b.low)
    high = a.value + hypot(a.high - a.value, b.high - a.value)
    return Estimate(a.value, max(0.0, low), min(1.0, high), n)


def predictions(sample: Sample, scores: Floats) -> Floats:
    """Returns each answer's chance of being right, from a line fitted to the labels.

    An answer whose score is NaN gets the mean score.
    """
    labelled = sample.labelled
    weights, right = sample.weights[labelled], sample.right[labelled]
    known = np.isfinite(scores)
    scores = np.where(known, scores, scores[known].mean() if known.any() else 0)
    centred = scores - np.average(scores[labelled], weights=weights)
    base, varies = np.average(right, weights=weights), np.ptp(scores[labelled]) > 0
    moment = weights * centred[labelled]
    slope = float(moment @ (right - base) / (moment @ centred[labelled])) if varies else 0.0
    return np.asarray(np.clip(base + max(0.0, slope) * centred, 0, 1))


def corrected_pass_rate(sample: Sample, scores: Floats) -> Estimate:
    """Estimates the pass rate by prediction-powered inference.

    That is what `scores` predict for all answers, plus the prediction's mean error on the labelled
    ones. The prediction is a line fitted to the labels, as in PPI++, so a useless judge costs
    nothing.
    """
    labelled, count = sample.labelled, len(scores)
    predicted, n = predictions(sample, scores), int(labelled.sum())

    def contributions(truth: Floats | float) -> Floats:
        return predicted + sample.weights * (truth - predicted)

    observed = np.where(labelled, contributions(sample.right), predicted)
    value = float(observed.mean())
    if not (clustering := _critical_and_size(sample.groups[labelled], sample.alpha)):
        return Estimate(min(1.0, max(0.0, value)), None, None, n)
    critical, group_size = clustering
    sums = np.bincount(np.unique(sample.groups, return_inverse=True)[1], observed - value)
    above = highest_mean(sums, group_size * (contributions(1).max() - value), critical)
    below = highest_mean(-sums, group_size * (value - contributions(0).min()), critical)
    ends = (value, value - below * len(sums) / count, value + above * len(sums) / count)
    value, low, high = (min(1.0, max(0.0, end)) for end in ends)
    return Estimate(value, low, high, n)
