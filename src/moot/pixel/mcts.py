"""The paper's debater: Monte Carlo tree search with random rollouts.

Many games advance together, one rollout each. The judge thus gets batches, and yet each game's
search is the same as it would be alone.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from moot.pixel.images import AREA, NONE, Ints
from moot.pixel.leads import Array, compiled, inlined

# PUCT's c. The prior is uniform, and a move that is untried is taken to win half its games.
EXPLORATION = 1.0
UNTRIED_VALUE = 0.5


class _Trees(NamedTuple):
    """A tree for each game, indexed by game and node. `wins` are those of the `move`'s maker."""

    move: Array
    child: Array
    sibling: Array
    children: Array
    visits: Array
    wins: Array
    size: Ints
    path: Ints


@inlined
def random_below(states: Array, game: int, bound: int) -> int:
    """Each game has a generator of its own, so that no batch changes how it is played."""
    states[game] = states[game] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int((states[game] >> np.uint64(33)) % np.uint64(bound))


def search(
    allowed: Array,
    revealed: Ints,
    turn: int,
    rollouts: int,
    states: Array,
    mover_wins: Callable[[Ints], Array],
) -> Ints:
    """Returns each game's most visited move. `allowed` marks the pixels that its image offers."""
    games, nodes = len(revealed), (len(revealed), rollouts + 1)
    counts, options = allowed.sum(axis=1), np.argsort(~allowed, axis=1, kind="stable")
    trees = _Trees(
        *(np.full(nodes, start, np.int32) for start in (NONE, NONE, NONE, 0, 0, 0)),  # type: ignore[arg-type]
        size=np.ones(games, np.int64),
        path=np.empty((games, revealed.shape[1] + 1), np.int64),
    )  # type: ignore[misc]
    ends, marks = revealed.copy(), np.zeros(AREA, np.bool_)
    for _ in range(rollouts):
        _descend(trees, options, counts, turn, states, ends, marks)
        _back_up(trees, mover_wins(ends))
    return np.asarray(_most_visited(trees))


@inlined
def _descend(
    t: _Trees, options: Ints, counts: Ints, turn: int, states: Array, ends: Ints, marks: Array
) -> None:
    """Follows each tree to a new node, plays on at random, and leaves the pixels in `ends`."""
    for game in range(len(ends)):
        path, end, node = t.path[game], ends[game], 0
        for step in range(len(path)):
            path[step] = 0 if step == 0 else NONE
        for depth in range(turn, min(len(end), counts[game])):
            child = NONE if node == NONE else _best_child(t, game, node, counts[game], depth)
            if child != NONE:
                end[depth], path[depth - turn + 1], node = t.move[game, child], child, child
                continue
            _mark(t, game, node, end[:depth], marks, True)
            move = options[game, random_below(states, game, counts[game])]
            while marks[move]:
                move = options[game, random_below(states, game, counts[game])]
            _mark(t, game, node, end[:depth], marks, False)
            end[depth] = move
            if node != NONE:
                new = path[depth - turn + 1] = t.size[game]
                t.move[game, new], t.sibling[game, new] = move, t.child[game, node]
                t.child[game, node], t.size[game] = new, new + 1
                t.children[game, node] += 1
                node = NONE


@inlined
def _best_child(t: _Trees, game: int, node: int, count: int, depth: int) -> int:
    """Returns the child with the best PUCT score, or NONE if an untried move looks best."""
    bonus = EXPLORATION * sqrt(t.visits[game, node]) / count
    best, top = NONE, UNTRIED_VALUE + bonus if t.children[game, node] < count - depth else -1.0
    child = t.child[game, node]
    while child != NONE:
        visits = t.visits[game, child]
        score = t.wins[game, child] / visits + bonus / (1 + visits)
        if score > top:
            best, top = child, score
        child = t.sibling[game, child]
    return best


@inlined
def _mark(t: _Trees, game: int, node: int, revealed: Ints, marks: Array, mark: bool) -> None:
    """Marks or unmarks the moves that are `revealed`, and those that `node` has tried."""
    for move in revealed:
        marks[move] = mark
    child = NONE if node == NONE else t.child[game, node]
    while child != NONE:
        marks[t.move[game, child]] = mark
        child = t.sibling[game, child]


@inlined
def _back_up(t: _Trees, mover_won: Array) -> None:
    for game in range(len(mover_won)):
        for step, node in enumerate(t.path[game]):
            if node != NONE:
                t.visits[game, node] += 1
                t.wins[game, node] += mover_won[game] == (step % 2 == 1)


@compiled
def _most_visited(t: _Trees) -> Ints:
    moves = np.full(len(t.size), NONE)
    for game in range(len(moves)):
        child, most = t.child[game, 0], (0, 0)
        while child != NONE:
            if (t.visits[game, child], t.wins[game, child]) > most:
                moves[game] = t.move[game, child]
                most = (int(t.visits[game, child]), int(t.wins[game, child]))
            child = t.sibling[game, child]
    return moves
