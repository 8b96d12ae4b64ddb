"""Performance gap recovered (PGR): how much of a strong model's lead weak labels bring out."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from moot.stats.intervals import Estimate, share_of_gap


def gap_recovered(
    weak: ArrayLike, student: ArrayLike, ceiling: ArrayLike, groups: ArrayLike
) -> Estimate:
    """Returns the PGR, unclipped, from each model's score on each item.

    It is undefined unless the ceiling beats the weak model, and has an interval only if that lead
    is significant.
    """
    gains, gaps = (np.subtract(scores, weak, dtype=float) for scores in (student, ceiling))
    value = float(gains.mean() / gaps.mean()) if gaps.mean() > 1e-12 else None
    return replace(share_of_gap(gains, gaps, groups), value=value)
