"""How oversight Elo grows with general Elo, and the best chain of overseers that follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf, log

import numpy as np
from scipy.special import expit

from moot.stats.intervals import Floats

POINTS_A_LOGIT = 400 / log(10)
MAX_STEPS, KNEES = 20, 80
# A ceiling without a floor may begin only in this top share of the range of general Elo.
CEILING_SHARE = 0.2
PARAMETERS = {"line": 2, "floor": 3, "ceiling": 3, "floor and ceiling": 4}


def win_chance(ours: Floats | float, theirs: Floats | float) -> Floats:
    return np.asarray(expit((ours - theirs) / POINTS_A_LOGIT))


@dataclass(frozen=True)
class Curve:
    """A line that is flat below the general Elo `floor`, and above `ceiling`."""

    form: str
    slope: float
    intercept: float
    floor: float | None
    ceiling: float | None
    aic: float

    def __call__(self, general: Floats | float) -> Floats:
        return np.asarray(self.intercept + self.slope * np.clip(general, self.floor, self.ceiling))


def aic(points: int, chi2: float, parameters: int) -> float:
    return points * log(max(chi2, 1e-9) / points) + 2 * parameters


def fit_curves(general: Floats, ratings: Floats, errors: Floats) -> list[Curve]:
    """Returns the best curve of each form that has fewer parameters than points, by lowest AIC.

    Knees are tried on a grid, since an optimiser gets stuck between the points.
    """
    weights, curves = errors**-2.0, []
    level = np.average(ratings, weights=weights)
    for form, parameters in PARAMETERS.items():
        if len(general) <= parameters:
            continue
        knees = np.array(list(_knees(form, general)))
        bent = np.clip(general, knees[:, :1], knees[:, 1:])
        centres = np.average(bent, axis=1, weights=weights)
        bent = bent - centres[:, None]
        slopes = bent @ (weights * (ratings - level)) / (bent**2 @ weights)
        chi2 = (ratings - level - slopes[:, None] * bent) ** 2 @ weights
        slope, best = float(slopes[chi2.argmin()]), chi2.argmin()
        floor, ceiling = (None if np.isinf(knee) else float(knee) for knee in knees[best])
        score = aic(len(general), chi2[best], parameters)
        intercept = float(level - slope * centres[best])
        curves.append(Curve(form, slope, intercept, floor, ceiling, score))
    return sorted(curves, key=lambda curve: curve.aic)


def _knees(form: str, general: Floats) -> Iterator[Sequence[float]]:
    low, high = general.min(), general.max()
    grid = np.union1d(np.linspace(low, high, KNEES), np.quantile(general, np.linspace(0, 1, 21)))
    if form == "line":
        yield -inf, inf
    elif form == "floor":
        yield from ((knee, inf) for knee in grid[:-1])
    elif form == "ceiling":
        yield from ((-inf, knee) for knee in grid[grid >= high - CEILING_SHARE * (high - low)])
    else:
        yield from combinations(grid, 2)


@dataclass(frozen=True)
class Nesting:
    """The best number of equal `steps`, the `chance` that all hold, and that for 1, 2, 3..."""

    steps: int
    chance: float
    chances: Sequence[float]


def nest(
    guard_slope: float, houdini_slope: float, domain_gap: float, general_gap: float
) -> Nesting:
    """Returns the best chain across the gaps, which are from first guard to last houdini."""
    chances = []
    for steps in range(1, MAX_STEPS + 1):
        levels = np.linspace(0, general_gap, steps + 1)
        houdinis = domain_gap + houdini_slope * (levels[1:] - general_gap)
        chances.append(float(win_chance(guard_slope * levels[:-1], houdinis).prod()))
    return Nesting(1 + int(np.argmax(chances)), max(chances), chances)
