"""Elo ratings by maximum likelihood, with bootstrap intervals."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.linalg import inv, solve
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.special import expit

from moot.stats.intervals import ALPHA, Floats
from moot.stats.scaling import POINTS_A_LOGIT

Ints = NDArray[np.intp]
_TOLERANCE, _LONGEST_STEP, _MOST_STEPS, _MOST_CHEAP_STEPS = 1e-4, 2.0, 200, 20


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

    def among(self, kept: NDArray[np.bool_]) -> Matches:
        rows, numbers = kept[self.first] & kept[self.second], kept.cumsum() - 1
        first, second = numbers[self.first[rows]], numbers[self.second[rows]]
        groups = None if self.groups is None else self.groups[rows]
        return Matches(int(kept.sum()), first, second, self.wins[rows], self.games[rows], groups)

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
    begin = np.zeros(rated.sum()) if start is None else start[rated] / POINTS_A_LOGIT
    found = _newton(matches.among(rated), begin) if rated.sum() > 1 else None
    ratings[rated] = np.nan if found is None else POINTS_A_LOGIT * found
    return ratings


def _newton(matches: Matches, logits: Floats, inverse: Floats | None = None) -> Floats | None:
    """With the `inverse` curvature of like matches, each step is far cheaper, and it may fail."""
    first, second, count = matches.first, matches.second, matches.players
    for _ in range(_MOST_STEPS if inverse is None else _MOST_CHEAP_STEPS):
        surprise = matches.wins - matches.games * expit(logits[first] - logits[second])
        slope = np.bincount(first, surprise, count) - np.bincount(second, surprise, count)
        step = solve(_curvature(matches, logits), slope) if inverse is None else inverse @ slope
        logits = logits + step / max(1, (longest := abs(step).max()) / _LONGEST_STEP)
        if longest < _TOLERANCE:
            return logits
    return None


def _curvature(matches: Matches, logits: Floats) -> Floats:
    chances, count = expit(logits[matches.first] - logits[matches.second]), matches.players
    pairs, weights = matches.first * count + matches.second, matches.games * chances * (1 - chances)
    ties = np.bincount(pairs, weights, count**2).reshape(count, count)
    # The added constant pins the mean, which the games leave free.
    return np.asarray(np.diag((ties + ties.T).sum(axis=1)) - ties - ties.T + 1)


def intervals(matches: Matches, ratings: Floats, refits: int, seed: int) -> Floats:
    """The two ends for each player. An end is infinite where too many refits put it there."""
    rated, rng = np.isfinite(ratings), np.random.default_rng(seed)
    own, logits, found = matches.among(rated), ratings[rated] / POINTS_A_LOGIT, []
    chances, inverse = (
        expit(logits[own.first] - logits[own.second]),
        np.asarray(inv(_curvature(own, logits)), float),
    )
    for _ in range(refits):
        if own.groups is None:
            drawn = replace(own, wins=rng.binomial(own.games.astype(int), chances).astype(float))
        else:
            count = own.groups.max() + 1
            times = np.bincount(rng.integers(count, size=count), minlength=count)[own.groups]
            drawn = replace(own, wins=own.wins * times, games=own.games * times)
        quick = _newton(drawn, logits, inverse) if drawn.games.all() else None
        found.append(fit(drawn, ratings[rated]) if quick is None else POINTS_A_LOGIT * quick)
    ends = np.full((2, len(ratings)), np.nan)
    for end, (share, unknown) in enumerate(((ALPHA / 2, -np.inf), (1 - ALPHA / 2, np.inf))):
        known = np.where(np.isnan(found), unknown, found)
        ends[end, rated] = np.quantile(known, share, axis=0, method="inverted_cdf")
    return ends
