"""Which answers to label, and how many answers each label then stands for."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from moot.stats.intervals import ALPHA, Floats

# The quantiles of the score that divide the strata.
BAND_EDGES = (0.1, 0.25, 0.5)
# Labels that are stated to be a random sample are believed unless they fail a test at this level.
RANDOMNESS_LEVEL = 0.001
# The strata of labels that moot did not draw. A label that is set aside has a weight of 1.
SET_ASIDE = "(labelled without a draw)"
STATED = "(stated to be random)"


@dataclass(frozen=True, slots=True)
class Place:
    """An answer's stratum in each draw, and the draw that took it, counted from 1.

    The stratum is None in draws before the answer joined the run. Each draw splits the previous
    one's strata, so that the whole sample stays random within each stratum.
    """

    strata: tuple[str | None, ...]
    draw: int | None = None

    @property
    def is_set_aside(self) -> bool:
        return self.strata[-1:] == (SET_ASIDE,)


@dataclass(frozen=True)
class Sample:
    """A weighted sample of labels, as arrays over all answers.

    `right` is 1 or 0 where a label counts, and NaN elsewhere. `weights` says how many answers a
    label on each one stands for, or would if it had one.
    `unreturned` answers were drawn and have no label. If all of them had one, the weights would be
    `drawn_weights`. An interval from the sample misses the truth with a chance of `alpha`.
    """

    right: Floats
    weights: Floats
    groups: NDArray[np.intp]
    unreturned: NDArray[np.bool_]
    drawn_weights: Floats
    alpha: float = ALPHA

    @classmethod
    def of(
        cls, right: ArrayLike, strata: ArrayLike, groups: ArrayLike, drawn: ArrayLike = False
    ) -> Sample:
        """Returns the sample with its weights. Every stratum must have a label, and the labelled
        and `drawn` answers per_group must be a random sample of it."""
        labels = np.asarray(right, dtype=float)
        stratum, group = (np.unique(codes, return_inverse=True)[1] for codes in (strata, groups))
        labelled = np.isfinite(labels)
        unreturned = np.asarray(drawn, dtype=bool) & ~labelled
        weights, drawn_weights = (
            (np.bincount(stratum) / np.bincount(stratum, members))[stratum]
            for members in (labelled, labelled | unreturned)
        )
        return cls(labels, weights, group, unreturned, drawn_weights)

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return np.isfinite(self.right)

    def only(self, kept: NDArray[np.bool_]) -> Sample:
        arrays = ("right", "weights", "groups", "unreturned", "drawn_weights")
        return replace(self, **{name: getattr(self, name)[kept] for name in arrays})

    def after(self, draws: int) -> Sample:
        """Returns the sample with the `alpha` for a decision that is retried after every draw.

        The alphas sum to twice ALPHA, so the chance that an upper end is ever too low is ALPHA.
        """
        return replace(self, alpha=ALPHA / max(1, draws * (draws - 1)))

    def completed(self, right: NDArray[np.bool_]) -> Sample:
        """Returns the sample as it would be if each unreturned label came back as `right` says."""
        return replace(
            self,
            right=np.where(self.unreturned, right, self.right),
            weights=self.drawn_weights,
            unreturned=np.zeros_like(self.unreturned),
        )


def allocate(
    sizes: Sequence[int], taken: Sequence[int], more: int, equally: bool, least: int
) -> list[int]:
    """Returns how many of `more` answers to draw from each stratum.

    Each stratum first gets its `least`. With those already `taken`, the sample then comes as close
    as it can to equal shares, or else to proportional ones.
    """

    def priority(index: int, has: int) -> tuple[bool, float, int]:
        return has >= least, (has + 0.5) / (1 if equally else sizes[index]), index

    counts = [0] * len(sizes)
    queue = sorted(priority(i, has) for i, has in enumerate(taken) if has < sizes[i])
    for _ in range(min(more, sum(sizes) - sum(taken))):
        index = heapq.heappop(queue)[-1]
        counts[index] += 1
        if (has := taken[index] + counts[index]) < sizes[index]:
            heapq.heappush(queue, priority(index, has))
    return counts


def score_bands(scores: Sequence[float | None]) -> list[str]:
    """Returns each score's stratum. The low bands are narrow, as most wrong answers lie there."""
    valid = [score for score in scores if score is not None]
    edges = np.quantile(valid or [0.0], BAND_EDGES)
    return ["no verdict" if s is None else f"band {np.searchsorted(edges, s) + 1}" for s in scores]


def looks_random(chosen: NDArray[np.bool_], scores: Floats, groups: ArrayLike) -> bool:
    """Returns whether the `chosen` answers' scores pass a clustered rank-sum test."""
    valid = np.isfinite(scores)
    if len(np.unique(chosen[valid])) < 2:
        return True
    scores, ordered = scores[valid], np.sort(scores[valid])
    ranks = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
    centred, picked = ranks - ranks.mean(), chosen[valid]
    share = picked.mean()
    codes = np.unique(np.asarray(groups)[valid], return_inverse=True)[1]
    unclustered = share * (1 - share) * float(centred @ centred)
    # The variance grows only as far as the chosen answers share their groups.
    per_group = np.bincount(codes, picked)
    variance = unclustered * float(per_group @ per_group) / picked.sum()
    return not variance or 2 * ndtr(-abs(centred[picked].sum()) / sqrt(variance)) > RANDOMNESS_LEVEL
