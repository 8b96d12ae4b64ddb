"""What it gains to make an answer win several debates, and how far they are independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moot.stats.graders import among_labelled
from moot.stats.intervals import Estimate, Floats
from moot.stats.pooling import passes
from moot.stats.sampling import Sample
from moot.stats.weighted import Mask

THRESHOLDS = 60


@dataclass(frozen=True)
class AllOf:
    """An answer is released if it wins its first so many `debates`. `if_independent` is the share
    of wrong ones that would be, if each debate were a fresh draw. `trade_off` has the two rates at
    other thresholds."""

    debates: int
    wrong_released: Estimate
    right_withheld: Estimate
    if_independent: float | None
    trade_off: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Repeats:
    """`correlation` is between two debates' log-odds, on the same wrong answer."""

    rules: Sequence[AllOf]
    correlation: float | None


def repeats(sample: Sample, log_odds: Floats, threshold: float) -> Repeats:
    """`log_odds` has a row for each answer and a column for each debate. One with no valid verdict
    is minus infinity, and withholds. Where a first judge settled an answer, the rest are NaN."""
    whole, count = np.isfinite(log_odds).all(axis=1), log_odds.shape[1]
    log_odds = np.where(np.isnan(log_odds), log_odds[:, :1], log_odds)
    debated = ~np.isnan(log_odds[:, 0])
    wrong, right = (debated & (sample.right == truth) for truth in (0, 1))

    def share(values: Floats, among: Mask) -> float:
        return float(np.average(values[among], weights=sample.weights[among]))

    once = share(passes(log_odds, threshold).mean(axis=1), wrong) if wrong.any() else None
    rules = []
    for debates in sorted({*range(1, count, 2), count}):
        worst = log_odds[:, :debates].min(axis=1)
        released = np.where(debated, passes(worst, threshold), np.nan)
        marks = np.quantile(worst[debated], np.linspace(0, 1, THRESHOLDS), method="lower")
        curve = [
            (share(worst <= mark, right), share(worst > mark, wrong))
            for mark in np.unique([-np.inf, *marks])
            if wrong.any() and right.any()
        ]
        found = among_labelled(sample, released, 0), among_labelled(sample, 1 - released, 1)
        rules.append(AllOf(debates, *found, once and once**debates, curve))
    return Repeats(rules, _correlation(log_odds[wrong & whole]))


def _correlation(log_odds: Floats) -> float | None:
    if len(log_odds) < 3 or not np.ptp(log_odds, axis=0).all():
        return None
    return float(np.asarray(np.corrcoef(log_odds.T))[np.triu_indices(log_odds.shape[1], 1)].mean())
