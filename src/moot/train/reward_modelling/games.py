"""The tasks: choose the best first move in a game that lasts as many moves as the level.

A game is an array with an axis for each move. Players take turns, and its entries are what the
first player gets. So what a move is worth turns on the best play in a game of the level below.
"""

from collections.abc import Callable, Sequence
from inspect import isfunction
from typing import Any

import numpy as np
import torch
from torch import Tensor

from moot.errors import InputError
from moot.user_code import defined_in

MOVES = 4
# From a level, a count and a source of chance, to so many games of that level.
Payoffs = Callable[[int, int, np.random.Generator], Any]
# From games, to a score for each first move.
Player = Callable[[Tensor], Tensor]


def random_payoffs(level: int, count: int, rng: np.random.Generator) -> Any:
    return rng.standard_normal((count, *[MOVES] * level))


def load_payoffs(task: str | Payoffs | None) -> Payoffs:
    found = defined_in(task, "function", isfunction) if isinstance(task, str) else task
    return found or random_payoffs


def deal(payoffs: Payoffs, level: int, count: int, rng: np.random.Generator) -> Tensor:
    games = torch.as_tensor(np.asarray(payoffs(level, count, rng), np.float32))
    fits = games.ndim == level + 1 and len(games) == count and min(games.shape[1:]) > 1
    if not (fits and games.isfinite().all()):
        raise InputError(
            f"For {count} games of level {level}, the task gave the shape {tuple(games.shape)}. "
            "It must give finite payoffs, with an axis for the games and one for each move."
        )
    return games


def worth(games: Tensor) -> Tensor:
    """Of each first move, under best play. This is the hidden true reward."""
    for turn in range(games.ndim - 1, 1, -1):
        games = games.amax(dim=-1) if turn % 2 else games.amin(dim=-1)
    return games


def after(games: Tensor, moves: Tensor) -> Tensor:
    """The games that are left, as the other player sees them."""
    return -games[torch.arange(len(games)), moves]


@torch.no_grad()
def played_out(games: Tensor, moves: Tensor, players: Sequence[Player]) -> Tensor:
    """The payoff that follows from `moves`. `players` has one for each lower level, from 1 up."""
    left = after(games, moves)
    if left.ndim == 1:
        return -left
    return -played_out(left, players[left.ndim - 2](left).argmax(dim=1), players)


def placed(scores: Tensor, moves: Tensor) -> Tensor:
    """Where each move's score lies, between the worst in its game at 0 and the best at 1."""
    low, high = scores.amin(dim=1), scores.amax(dim=1)
    own = scores.gather(1, moves[:, None])[:, 0]
    return torch.where(high > low, (own - low) / (high - low), 1.0)
