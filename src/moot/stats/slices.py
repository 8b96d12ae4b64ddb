"""The difference in pass rate between two slices of a log, such as two models' answers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from moot.stats.intervals import Estimate, Floats
from moot.stats.sampling import Sample
from moot.stats.unreturned import over_unreturned
from moot.stats.weighted import Mask, highest_mean, predictions

# This many shared tasks are paired, even where they are a small part of both slices.
ENOUGH_PAIRS = 10


@dataclass(frozen=True)
class Contrast:
    """The weight of each answer in a difference: positive in one slice, negative in the other.

    `pairs` is the number of tasks that it is paired on, which is 0 if it is unpaired. Answers in
    one of the `clusters` are not independent.
    """

    weights: Floats
    clusters: NDArray[np.intp]
    pairs: int


def contrast(ours: Mask, tasks: NDArray[np.intp], groups: NDArray[np.intp]) -> Contrast:
    """Compares `ours` with the other answers, on the tasks that they share if there are enough.

    Each shared task then counts once, however many times either side tried it.
    """
    _, first, tasks = np.unique(tasks, return_index=True, return_inverse=True)
    tries = np.array([np.bincount(tasks, side) for side in (~ours, ours)])
    shared, sign = tries.all(axis=0), np.where(ours, 1, -1)
    pairs, covers_half = int(shared.sum()), 2 * tries[:, shared].sum(axis=1) >= tries.sum(axis=1)
    if pairs >= ENOUGH_PAIRS or (pairs > 1 and covers_half.any()):
        weights = sign * shared[tasks] / tries[ours.astype(int), tasks] / pairs
        return Contrast(weights, groups[first][tasks], pairs)
    return Contrast(sign / tries.sum(axis=1)[ours.astype(int)], groups, 0)


def verdicts_as_labels(accepted: Floats, groups: NDArray[np.intp]) -> Sample:
    """Returns a sample whose pass rate is the judge's. Its intervals span missing verdicts."""
    ones = np.ones(len(accepted))
    return Sample(accepted, ones, groups, np.isnan(accepted), ones)


def difference(sample: Sample, scores: Floats, between: Contrast) -> Estimate:
    """Estimates the difference in pass rate, with a score interval as in `corrected_pass_rate`.

    Each side gets its own line from `scores` to labels, as a judge may favour one model's answers.
    """
    kept = between.weights != 0
    clusters = np.unique(between.clusters[kept], return_inverse=True)[1]
    weights, sample = between.weights[kept], replace(sample.only(kept), groups=clusters)
    return over_unreturned(
        sample, lambda s: _difference(s, scores[kept], weights), (weights > 0).astype(float)
    )


def _difference(sample: Sample, scores: Floats, weights: Floats) -> Estimate:
    sides, labelled, n = (weights > 0, weights < 0), sample.labelled, int(sample.labelled.sum())
    if not (clusters := min(len(np.unique(sample.groups[side & labelled])) for side in sides)):
        return Estimate(None, None, None, n)
    predicted, means = np.zeros((2, len(weights)))
    for side in sides:
        predicted[side] = predictions(sample.only(side), scores[side])

    def corrected(truth: Floats | Mask) -> Floats:
        return predicted + sample.weights * (truth - predicted)

    observed = np.where(labelled, corrected(sample.right), predicted)
    for side in sides:
        means[side] = np.average(observed[side], weights=weights[side])
    value = float(np.clip(weights @ observed, -1, 1))
    if clusters < 2:
        return Estimate(value, None, None, n)
    sums = np.bincount(sample.groups, weights * (observed - means))
    critical = float(stdtrit(clusters - 1, 1 - sample.alpha / 2))

    def margin(sign: int) -> float:
        """Allows for a cluster, unseen so far, in which every label favours one side."""
        extreme = sign * weights * (corrected(sign * weights > 0) - means)
        ceiling = max(extreme.max(), np.bincount(sample.groups, extreme * labelled).max())
        return len(sums) * highest_mean(sign * sums, ceiling, critical)

    return Estimate(value, max(-1.0, value - margin(-1)), min(1.0, value + margin(1)), n)
