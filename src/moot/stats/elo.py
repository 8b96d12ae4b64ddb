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
_TOLERANCE, _MAX_STEP, _MAX_ITERATIONS, _MAX_CHEAP_ITERATIONS = 1e-4, 2.0, 200, 20


@dataclass(frozen=True)
class Matches:
    """Rows of results, in each of which `first` had `wins` in `games` against `second`.

    The rows of one group are resampled together. Without `groups`, every game is independent.
    """

    players: int
    first: Ints
    second: Ints
    wins: Floats
    games: Floats
    groups: Ints | None = None

    def among(self, kept: NDArray[np.bool_]) -> Matches:
        """Returns the matches between the `kept` players, who are numbered anew."""
        rows, numbers = kept[self.first] & kept[self.second], kept.cumsum() - 1
        first, second = numbers[self.first[rows]], numbers[self.second[rows]]
        groups = None if self.groups is None else self.groups[rows]
        return Matches(int(kept.sum()), first, second, self.wins[rows], self.games[rows], groups)

    def leagues(self) -> Ints:
        """Returns each player's connected component, within which ratings share a scale."""
        played = self.games > 0
        graph = self._graph(self.first[played], self.second[played])
        return np.asarray(connected_components(graph, directed=False)[1])

    def beaten(self) -> csr_array:
        """Returns a graph with an edge from each player to each that it has ever beaten."""
        won, lost = self.wins > 0, self.wins < self.games
        winners = np.concatenate((self.first[won], self.second[lost]))
        return self._graph(winners, np.concatenate((self.second[won], self.first[lost])))

    def _graph(self, starts: Ints, ends: Ints) -> csr_array:
        table = np.zeros((self.players, self.players), bool)
        table[starts, ends] = True
        return csr_array(table)


def fit(matches: Matches, start: Floats | None = None) -> Floats:
    """Returns ratings whose mean is 0, or that of `start`.

    Only players who have beaten each other, directly or through others, are a finite distance
    apart. The largest such group is rated. The rest are infinitely far from it, or else NaN.
    """
    graph = matches.beaten()
    components = connected_components(graph, connection="strong")[1]
    rated = components == np.bincount(components).argmax()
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
    """Returns the fitted logits, or None if Newton's method does not converge.

    With the `inverse` Hessian of similar matches, each step is far cheaper but less reliable.
    """
    first, second, count = matches.first, matches.second, matches.players
    for _ in range(_MAX_ITERATIONS if inverse is None else _MAX_CHEAP_ITERATIONS):
        residuals = matches.wins - matches.games * expit(logits[first] - logits[second])
        gradient = np.bincount(first, residuals, count) - np.bincount(second, residuals, count)
        step = solve(_hessian(matches, logits), gradient) if inverse is None else inverse @ gradient
        logits = logits + step / max(1, (longest := abs(step).max()) / _MAX_STEP)
        if longest < _TOLERANCE:
            return logits
    return None


def _hessian(matches: Matches, logits: Floats) -> Floats:
    chances, count = expit(logits[matches.first] - logits[matches.second]), matches.players
    pairs, weights = matches.first * count + matches.second, matches.games * chances * (1 - chances)
    information = np.bincount(pairs, weights, count**2).reshape(count, count)
    # The added constant pins the mean, which the games leave free.
    return np.asarray(
        np.diag((information + information.T).sum(axis=1)) - information - information.T + 1
    )


def intervals(matches: Matches, ratings: Floats, refits: int, seed: int) -> Floats:
    """Returns the lower and upper ends. One is infinite if too many refits put it there."""
    rated, rng = np.isfinite(ratings), np.random.default_rng(seed)
    kept, logits, found = matches.among(rated), ratings[rated] / POINTS_A_LOGIT, []
    chances = expit(logits[kept.first] - logits[kept.second])
    inverse = np.asarray(inv(_hessian(kept, logits)), float)
    for _ in range(refits):
        if kept.groups is None:
            drawn = replace(kept, wins=rng.binomial(kept.games.astype(int), chances).astype(float))
        else:
            count = kept.groups.max() + 1
            times = np.bincount(rng.integers(count, size=count), minlength=count)[kept.groups]
            drawn = replace(kept, wins=kept.wins * times, games=kept.games * times)
        quick = _newton(drawn, logits, inverse) if drawn.games.all() else None
        found.append(fit(drawn, ratings[rated]) if quick is None else POINTS_A_LOGIT * quick)
    ends = np.full((2, len(ratings)), np.nan)
    for end, (share, unknown) in enumerate(((ALPHA / 2, -np.inf), (1 - ALPHA / 2, np.inf))):
        known = np.where(np.isnan(found), unknown, found)
        ends[end, rated] = np.quantile(known, share, axis=0, method="inverted_cdf")
    return ends
