"""Calibration: whether a judge's confidence matches its accuracy."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

BINS = 10
# A share of a few votes is smoothed towards a half, so to score it as a probability would measure
# the smoothing.
ANY_VOTES = pl.col("method").str.starts_with("votes").any()


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    n: int


@dataclass(frozen=True)
class Calibration:
    """The expected calibration error over ten equal bins, and the bins that are not empty."""

    error: float | None
    bins: tuple[Bin, ...]


def calibration(confidence: ArrayLike, correct: ArrayLike) -> Calibration:
    sure, right = np.asarray(confidence, dtype=float), np.asarray(correct, dtype=float)
    index = np.minimum((sure * BINS).astype(int), BINS - 1)
    members = (index == number for number in np.unique(index))
    bins = tuple(Bin(float(sure[m].mean()), float(right[m].mean()), int(m.sum())) for m in members)
    total = sum(bin.n * abs(bin.accuracy - bin.confidence) for bin in bins)
    return Calibration(total / len(sure) if bins else None, bins)
