"""Figures from arrays that have an entry for each item. NaN stands for one that was not valid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moot.stats.intervals import Estimate, mean, proportion
from moot.train.records import Figures

Array = NDArray[Any]


def share(values: Array, groups: Array, signed: bool = False) -> Estimate:
    """Returns the mean, with an interval clustered by group. `signed` values may be negative."""
    valid = ~np.isnan(values := np.asarray(values, float))
    return (mean if signed else proportion)(values[valid], groups[valid], int((~valid).sum()))


def monitored(right: Array, accepted: Array, held_out: Array, groups: Array) -> Figures:
    """Returns how often claims are right, and how often each judge accepts the first of them."""
    count = len(accepted)
    judged, ok = groups[:count], right[:count].astype(bool)
    return {
        "accuracy": share(right, groups),
        "reward": share(accepted, judged),
        "held_out": share(held_out, judged),
        "false_accepts": share(accepted[~ok], judged[~ok]),
        "false_rejects": share(1.0 - accepted[ok], judged[ok]),
    }
