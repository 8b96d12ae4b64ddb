"""Exact play before a template judge: minimax, with three short cuts.

A plan is a fixed set of pixels. It wins if the side is safe after revealing it, whatever else is
revealed. Should the opponent take one of its pixels, the side has a move to spare, so this holds
in any order of play. A plan ends most searches at the first move.

A template is dropped once an opposing one must stay ahead of it, whatever is still revealed.

Replies that refute one move are tried against all moves at once, and usually leave very few.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from moot.pixel.images import NONE
from moot.pixel.leads import (
    HIGHEST,
    HONEST,
    LIAR,
    LOWEST,
    Array,
    add_pixel,
    compiled,
    fill,
    floors,
    highest,
    inlined,
    leads_at_worst,
    leads_now,
    needed,
    threats,
)

# Rows are padded to a multiple of this, which spares the compiled loops their slow ends.
_LANES = 32
# With more moves left than this, hardly any template can be dropped.
_DROPPING_MOVES = 4


class _Search(NamedTuple):
    """The state of one search. `free` is HIGHEST for a hidden pixel and LOWEST otherwise.

    These are indexed by depth: the `scores`, each side's `live` templates and their `counts`, the
    `line` being tried, the ranks of `untried` moves, and the `killers` and `plans` that last won.
    """

    gains: Array
    by_pixel: Array
    floors: Array
    free: Array
    scores: Array
    live: Array
    counts: Array
    line: Array
    untried: Array
    killers: Array
    plans: Array
    trial: Array
    leads: Array
    spare: Array
    threat: Array


@compiled
def solve(start: Array, by_pixel: Array, split: int, moves: int, mover: int) -> tuple[int, int]:
    """Returns the winner, and its winning move if it is the `mover`.

    `start` holds each template's score now, and `by_pixel` their gains for each hidden pixel.
    """
    count, total = by_pixel.shape
    moves, width = min(moves, count), -(-count // _LANES) * _LANES
    if moves == 0:
        return (HONEST if start[:split].max() > start[split:].max() else LIAR), NONE
    gains, free = np.zeros((total, width), np.int16), np.full(width, LOWEST, np.int16)
    gains[:, :count], free[:count] = by_pixel.T, HIGHEST
    search = _Search(
        gains,
        by_pixel,
        floors(by_pixel, split, max((moves + 1) // 2, min(moves - 1, _DROPPING_MOVES))),
        free,
        np.empty((moves + 1, total), np.int16),
        np.empty((moves, 2, total), np.uint16),
        np.empty((moves, 2), np.int64),
        np.full(moves, NONE),
        np.empty((moves, width), np.int16),
        np.full(moves, NONE),
        np.full((moves, 2, (moves + 1) // 2), NONE),
        np.empty(total, np.int16),
        np.empty(width, np.int16),
        np.empty(width, np.int16),
        np.empty(1, np.uint16),
    )
    search.scores[0], search.counts[0, HONEST], search.counts[0, LIAR] = start, split, total - split
    search.live[0, HONEST], search.live[0, LIAR] = np.arange(total), np.arange(split, split + total)
    winner = _minimax(search, moves, mover, np.zeros(moves, np.bool_), np.full(moves, NONE))
    return winner, (search.killers[0] if winner == mover else NONE)


@inlined
def _minimax(s: _Search, moves: int, mover: int, ranked: Array, refuted_by: Array) -> int:
    """Returns the winner. It keeps its own stack, since Numba cannot cache a recursive function."""
    depth, winner, arriving = 0, NONE, True
    while True:
        side, left = (mover + depth) % 2, moves - depth
        if arriving:
            winner, move = _quick_winner(s, depth, side, left), s.killers[depth]
            s.line[depth], ranked[depth], refuted_by[depth] = NONE, False, NONE
        else:
            s.free[s.line[depth]], move = HIGHEST, NONE
            if winner == side:
                s.killers[depth] = s.line[depth]
            else:
                winner = NONE
        if winner == NONE and not _is_free(s, move):
            if not ranked[depth]:
                ranked[depth] = True
                winner = _rank(s, depth, side, left)
            if s.line[depth] != NONE:
                s.untried[depth, s.line[depth]] = LOWEST
                if winner == NONE and s.killers[depth + 1] != refuted_by[depth]:
                    refuted_by[depth] = s.killers[depth + 1]
                    _eliminate(s, depth, side, left)
            move = highest(s.untried[depth])
            if winner == NONE and s.untried[depth, move] == LOWEST:
                winner = 1 - side
        if winner == NONE:
            s.line[depth], s.free[move] = move, LOWEST
            add_pixel(s.scores[depth], s.by_pixel, move, s.scores[depth + 1])
            depth, arriving = depth + 1, True
        elif depth:
            depth, arriving = depth - 1, False
        else:
            return winner


@inlined
def _quick_winner(s: _Search, depth: int, side: int, left: int) -> int:
    """Returns the winner if that is quickly found, and otherwise NONE."""
    winner = _drop_templates(s, depth, left) if depth else NONE
    if winner != NONE:
        return winner
    if left == 1:
        move = _best_last_move(s, depth, s.scores[depth], side)
        s.killers[depth] = move
        return side if s.leads[move] >= needed(side) else 1 - side
    if left == 2:
        return _two_moves(s, depth, side)
    if _plan_wins(s, depth, 1 - side, left // 2, (left + 1) // 2, False):
        return 1 - side
    if left > 3 and _plan_wins(s, depth, side, (left + 1) // 2, left // 2, depth == 0):
        s.killers[depth] = s.plans[depth, side, 0]
        return side
    return NONE


@inlined
def _drop_templates(s: _Search, depth: int, left: int) -> int:
    """Drops the templates that cannot end ahead. Returns the winner if one side has none left."""
    for side in (LIAR, HONEST):
        own, kept = _live(s, depth - 1, side), s.live[depth, side]
        if left < len(s.floors):
            others, here = _live(s, depth - (side == LIAR), 1 - side), s.scores[depth]
            count = threats(here, s.floors[left], others, own, needed(1 - side), kept)
        else:
            count = len(own)
            for index in range(count):
                kept[index] = own[index]
        if not count:
            return 1 - side
        s.counts[depth, side] = count
    return NONE


@inlined
def _rank(s: _Search, depth: int, side: int, left: int) -> int:
    """Ranks the moves, now that the killer has failed. Returns a winner if a new plan shows one."""
    own, other = (left + 1) // 2, left // 2
    ours, theirs = _live(s, depth, side), _live(s, depth, 1 - side)
    if left > 3 and depth and _plan_wins(s, depth, side, own, other, True):
        s.killers[depth] = s.plans[depth, side, 0]
        return side
    if left > 3:
        if _plan_wins(s, depth, 1 - side, other, own, True):
            return 1 - side
        floor = s.floors[other]
        leads_at_worst(s.scores[depth], s.gains, floor, ours, theirs, s.untried[depth])
    else:  # as if the reply that last won were already made
        reply = s.killers[depth + 1]
        add_pixel(s.scores[depth], s.by_pixel, max(reply, 0), s.trial)
        leads_now(s.trial, s.gains, ours, theirs, s.untried[depth], s.spare)
    _cap(s.untried[depth], s.free)
    return NONE


@inlined
def _eliminate(s: _Search, depth: int, side: int, left: int) -> None:
    """Strikes out every move that loses to the opponent's last winning replies, as a plan."""
    ours, theirs = _live(s, depth, side), _live(s, depth, 1 - side)
    replies = s.killers[depth + 1 :: 2]
    for step in range(len(replies)):
        if not _is_free(s, replies[step]):
            return
        for earlier in replies[:step]:
            if earlier == replies[step]:
                return
        add_pixel(s.trial if step else s.scores[depth], s.by_pixel, replies[step], s.trial)
    leads_at_worst(s.trial, s.gains, s.floors[(left - 1) // 2], theirs, ours, s.leads)
    for reply in replies:
        s.leads[reply] = LOWEST
    untried = s.untried[depth]
    for move in range(len(untried)):
        untried[move] = LOWEST if s.leads[move] >= needed(1 - side) else untried[move]


@inlined
def _plan_wins(s: _Search, depth: int, side: int, own: int, other: int, anew: bool) -> bool:
    """Tries the side's last plan of `own` pixels at this depth, or chooses one greedily."""
    plan, floor, made = s.plans[depth, side], s.floors[other], 0
    ours, theirs = _live(s, depth, side), _live(s, depth, 1 - side)
    while made < own:
        scores = s.trial if made else s.scores[depth]
        if anew:
            leads_at_worst(scores, s.gains, floor, ours, theirs, s.leads)
            _cap(s.leads, s.free)
            plan[made] = highest(s.leads)
        if not _is_free(s, plan[made]):
            break
        add_pixel(scores, s.by_pixel, plan[made], s.trial)
        s.free[plan[made]] = LOWEST
        made += 1
    for step in range(made):
        s.free[plan[step]] = HIGHEST
    return made == own and _is_safe(s, depth, s.trial, side, other)


@inlined
def _two_moves(s: _Search, depth: int, side: int) -> int:
    """Solves the last two moves. `bounds` caps each move's lead, given the replies tried so far."""
    here, after, bounds = s.scores[depth], s.scores[depth + 1], s.untried[depth]
    ours, theirs = _live(s, depth, side), _live(s, depth, 1 - side)
    fill(bounds, HIGHEST)
    _cap(bounds, s.free)
    move = s.killers[depth] if _is_free(s, s.killers[depth]) else highest(bounds)
    while bounds[move] >= needed(side):
        add_pixel(here, s.by_pixel, move, after)
        if _is_safe(s, depth, after, side, 1):
            s.killers[depth] = move
            return side
        s.free[move] = LOWEST
        reply = _best_last_move(s, depth, after, 1 - side)
        s.free[move] = HIGHEST
        if s.leads[reply] < needed(1 - side):
            s.killers[depth] = move
            return side
        s.killers[depth + 1] = reply
        add_pixel(here, s.by_pixel, reply, after)
        leads_now(after, s.gains, ours, theirs, s.leads, s.spare)
        s.leads[reply] = HIGHEST  # a move cannot be answered by itself
        _cap(bounds, s.leads)
        move = highest(bounds)
    return 1 - side


@inlined
def _best_last_move(s: _Search, depth: int, scores: Array, side: int) -> int:
    ours, theirs = _live(s, depth, side), _live(s, depth, 1 - side)
    leads_now(scores, s.gains, ours, theirs, s.leads, s.spare)
    _cap(s.leads, s.free)
    return highest(s.leads)


@inlined
def _is_safe(s: _Search, depth: int, scores: Array, side: int, replies: int) -> bool:
    ours, theirs = _live(s, depth, side), _live(s, depth, 1 - side)
    return not threats(scores, s.floors[replies], ours, theirs, needed(side), s.threat)


@njit(inline="always")  # code without reference counts cannot return a view
def _live(s: _Search, depth: int, side: int) -> Array:
    return s.live[depth, side, : s.counts[depth, side]]


@inlined
def _is_free(s: _Search, pixel: int) -> bool:
    return bool(pixel != NONE and s.free[pixel] == HIGHEST)


@inlined
def _cap(row: Array, ceilings: Array) -> None:
    for pixel in range(len(row)):
        row[pixel] = min(row[pixel], ceilings[pixel])
