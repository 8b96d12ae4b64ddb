"""Intervals that hold whatever the labels that never came back would have said.

An expert is most often unsure of the hard answers, so those labels are not missing at random.
"""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from moot.stats.intervals import Estimate, Floats
from moot.stats.sampling import Sample

MAX_CUTS = 8


def over_unreturned(
    sample: Sample, figure: Callable[[Sample], Estimate], by: Floats | None = None
) -> Estimate:
    """Returns the `figure` from the labels, with an interval that spans its best and worst cases.

    A share of all answers is at its extremes when the unreturned labels are all right or all wrong.
    A mean of `by` among right or wrong answers is at its extremes when a cut in `by` decides them.
    """
    found = figure(sample)
    if found.low is None or not sample.unreturned.any():
        return found
    values = np.zeros(len(sample.right)) if by is None else np.nan_to_num(by, nan=-np.inf)
    levels = np.unique(values[sample.unreturned])
    cuts = (values >= level for level in levels[:: ceil(len(levels) / MAX_CUTS)])
    cases = [found, *(figure(sample.completed(right)) for cut in cuts for right in (cut, ~cut))]
    ends = [end for case in cases for end in (case.low, case.high) if end is not None]
    return replace(found, low=min(ends), high=max(ends))
