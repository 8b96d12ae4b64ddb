"""Elo ratings by maximum likelihood, with bootstrap intervals."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.special import expit

from moot.stats.intervals import ALPHA, Floats

Ints = NDArray[np.intp]
POINTS_A_LOGIT = 400 / log(10)
_TOLERANCE, _LONGEST_STEP, _MOST_STEPS = 1e-4, 2.0, 200


def win_chance(ours: Floats | float, theirs: Floats | float) -> Floats:
    return np.asarray(expit((ours - theirs) / POINTS_A_LOGIT))


@dataclass(frozen=True)
class Matches:
    """In each row, `first` had `wins` in `games` against `second`. Rows of one of the `groups` are
    resampled together. Without groups, every game is taken to be independent."""

    players: int
    first: Ints
    second: Ints
    wins: Floats
    games: Floats
    groups: Ints | None = None

    def leagues(self) -> Ints:
        """Players have a common scale only within one."""
        played = self.games > 0
        graph = self._graph(self.first[played], self.second[played])
        return np.asarray(connected_components(graph, directed=False)[1])

    def beaten(self) -> csr_array:
        """An edge from each player to each that it has ever beaten."""
        won, lost = self.wins > 0, self.wins < self.games
        winners = np.concatenate((self.first[won], self.second[lost]))
        return self._graph(winners, np.concatenate((self.second[won], self.first[lost])))

    def _graph(self, starts: Ints, ends: Ints) -> csr_array:
        table = np.zeros((self.players, self.players), bool)
        table[starts, ends] = True
        return csr_array(table)


def fit(matches: Matches, start: Floats | None = None) -> Floats:
    """Ratings whose mean is 0, or that of `start`.

    Only players who have beaten each other, at some remove, are a finite distance apart. The
    largest such group is rated. The rest are infinitely far above or below it, or else NaN.
    """
    graph = matches.beaten()
    circles = connected_components(graph, connection="strong")[1]
    rated = circles == np.bincount(circles).argmax()
    ratings = np.full(matches.players, np.nan)
    if not rated.all():
        member = int(rated.argmax())
        ratings[breadth_first_order(graph, member, return_predecessors=False)] = -np.inf
        ratings[breadth_first_order(graph.T, member, return_predecessors=False)] = np.inf
    rows, numbers = rated[matches.first] & rated[matches.second], rated.cumsum() - 1
    first, second = numbers[matches.first[rows]], numbers[matches.second[rows]]
    begin = np.zeros(rated.sum()) if start is None else start[rated] / POINTS_A_LOGIT
    found = _newton(first, second, matches.wins[rows], matches.games[rows], begin)
    ratings[rated] = POINTS_A_LOGIT * found if rated.sum() > 1 else np.nan
    return ratings


def _newton(first: Ints, second: Ints, wins: Floats, games: Floats, logits: Floats) -> Floats:
    count, pairs = len(logits), first * len(logits) + second
    for _ in range(_MOST_STEPS):
        chances = expit(logits[first] - logits[second])
        surprise = wins - games * chances
        slope = np.bincount(first, surprise, count) - np.bincount(second, surprise, count)
        ties = np.bincount(pairs, games * chances * (1 - chances), count**2).reshape(count, count)
        ties = ties + ties.T
        # The added constant pins the mean, which the games leave free.
        curvature = np.diag(ties.sum(axis=1)) - ties + 1
        step = cho_solve(cho_factor(curvature, check_finite=False), slope, check_finite=False)
        logits = logits + step / max(1, (longest := abs(step).max()) / _LONGEST_STEP)
        if longest < _TOLERANCE:
            break
    return logits


def intervals(matches: Matches, ratings: Floats, refits: int, seed: int) -> Floats:
    """The two ends for each player. An end is infinite where too many refits put it there."""
    rated, rng = np.isfinite(ratings), np.random.default_rng(seed)
    rows, numbers = rated[matches.first] & rated[matches.second], rated.cumsum() - 1
    first, second = numbers[matches.first[rows]], numbers[matches.second[rows]]
    wins, games, own = matches.wins[rows], matches.games[rows], ratings[rated]
    chances, found = win_chance(own[first], own[second]), []
    for _ in range(refits):
        if matches.groups is None:
            drawn = rng.binomial(games.astype(int), chances).astype(float), games
        else:
            count = matches.groups.max() + 1
            times = np.bincount(rng.integers(count, size=count), minlength=count)
            drawn = wins * (each := times[matches.groups[rows]]), games * each
        found.append(fit(Matches(len(own), first, second, *drawn), own))
    ends = np.full((2, len(ratings)), np.nan)
    for end, (share, unknown) in enumerate(((ALPHA / 2, -np.inf), (1 - ALPHA / 2, np.inf))):
        known = np.where(np.isnan(found), unknown, found)
        ends[end, rated] = np.quantile(known, share, axis=0, method="inverted_cdf")
    return ends
