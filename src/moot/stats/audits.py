"""The share of wrong answers that an audit of the most suspect ones would catch."""

from dataclasses import dataclass, replace
from math import floor

import numpy as np

from moot.stats.graders import among_labelled
from moot.stats.intervals import Estimate, Floats
from moot.stats.sampling import Sample
from moot.stats.unreturned import over_unreturned
from moot.stats.weighted import Mask, rate

BUDGETS = (0.01, 0.05)


@dataclass(frozen=True)
class Audit:
    """An audit of the `audited` answers with the lowest scores, which are a `budget` of all.

    `caught` is the share of the wrong answers that it reaches, and `at_best` is the share that a
    perfect ranking would reach.
    """

    budget: float
    audited: int
    caught: Estimate
    at_best: float | None


def audit(sample: Sample, scores: Floats, budget: float) -> Audit:
    """Returns the figures of one audit, with every doubt counted against the grader.

    An answer with no score is never reached, and among equal scores the right answers come first.
    """
    audited = floor(budget * len(scores) + 1e-9)
    ranked = np.nan_to_num(scores, nan=np.inf)
    first_left = np.sort(ranked)[audited]
    below, tied = ranked < first_left, (scores == first_left)
    places = audited - int(below.sum())

    def caught(right_among_tied: float | None) -> Estimate:
        wrong = tied.sum() * (1 - (1 if right_among_tied is None else right_among_tied))
        missed = tied.sum() - places
        reached = 1 - missed / wrong if wrong > missed else 0.0
        return among_labelled(sample, below + tied * reached, 0)

    right = _share_right(sample, tied)
    found = caught(right.value)
    if places and not sample.labelled[tied].all():
        # The order within the tie then rests on an estimate too.
        found = replace(found, low=caught(right.high).low, high=caught(right.low or 0).high)
    wrong = float(sample.weights[sample.right == 0].sum())
    return Audit(budget, audited, found, min(1.0, audited / wrong) if wrong else None)


def _share_right(sample: Sample, among: Mask) -> Estimate:
    return over_unreturned(sample, lambda s: rate(s, s.right, s.labelled & among))
