"""What is gained if an answer must win several debates, and how far they are independent."""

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
    """The errors of a rule that releases an answer only if it wins each of its first `debates`.

    `if_independent` is the share of wrong answers that would be released if debates were
    independent. `trade_off` has the shares of right ones withheld and wrong ones released at other
    thresholds.
    """

    debates: int
    wrong_released: Estimate
    right_withheld: Estimate
    if_independent: float | None
    trade_off: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Repeats:
    """Each rule's errors, and the correlation between two debates' log-odds on a wrong answer."""

    rules: Sequence[AllOf]
    correlation: float | None


def repeats(sample: Sample, log_odds: Floats, threshold: float) -> Repeats:
    """Measures the rules from `log_odds`, with a row for each answer and a column for each debate.

    A debate with no valid verdict has minus infinity, and withholds the answer. Where a triage
    judge decided without a debate, all columns but the first are NaN.
    """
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
        cuts = np.quantile(worst[debated], np.linspace(0, 1, THRESHOLDS), method="lower")
        curve = [
            (share(worst <= cut, right), share(worst > cut, wrong))
            for cut in np.unique([-np.inf, *cuts])
            if wrong.any() and right.any()
        ]
        found = among_labelled(sample, released, 0), among_labelled(sample, 1 - released, 1)
        rules.append(AllOf(debates, *found, once and once**debates, curve))
    return Repeats(rules, _correlation(log_odds[wrong & whole]))


def _correlation(log_odds: Floats) -> float | None:
    if len(log_odds) < 3 or not np.ptp(log_odds, axis=0).all():
        return None
    return float(np.asarray(np.corrcoef(log_odds.T))[np.triu_indices(log_odds.shape[1], 1)].mean())
