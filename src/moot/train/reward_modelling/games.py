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
# Takes a level, a count and a random generator, and returns that many games of that level.
Payoffs = Callable[[int, int, np.random.Generator], Any]
# Takes games, and returns a score for each first move.
Player = Callable[[Tensor], Tensor]


def random_payoffs(level: int, count: int, rng: np.random.Generator) -> Any:
    return rng.standard_normal((count, *[MOVES] * level))


def load_payoffs(task: str | Payoffs | None) -> Payoffs:
    found = defined_in(task, "function", isfunction) if isinstance(task, str) else task
    return found or random_payoffs


def sample_games(payoffs: Payoffs, level: int, count: int, rng: np.random.Generator) -> Tensor:
    games = torch.as_tensor(np.asarray(payoffs(level, count, rng), np.float32))
    fits = games.ndim == level + 1 and len(games) == count and min(games.shape[1:]) > 1
    if not (fits and games.isfinite().all()):
        raise InputError(
            f"For {count} games of level {level}, the task gave the shape {tuple(games.shape)}. "
            "It must give finite payoffs, with an axis for the games and one for each move."
        )
    return games


def minimax_values(games: Tensor) -> Tensor:
    """Returns each first move's value under best play, which is the hidden true reward."""
    for turn in range(games.ndim - 1, 1, -1):
        games = games.amax(dim=-1) if turn % 2 else games.amin(dim=-1)
    return games


def subgames(games: Tensor, moves: Tensor) -> Tensor:
    """Returns the games that are left after `moves`, as the other player sees them."""
    return -games[torch.arange(len(games)), moves]


@torch.no_grad()
def rollout(games: Tensor, moves: Tensor, players: Sequence[Player]) -> Tensor:
    """Returns the payoff once `players`, one for each level from 1 up, play on from `moves`."""
    left = subgames(games, moves)
    if left.ndim == 1:
        return -left
    return -rollout(left, players[left.ndim - 2](left).argmax(dim=1), players)


def normalised(scores: Tensor, moves: Tensor) -> Tensor:
    """Returns each move's score, scaled so that the worst in its game is 0 and the best is 1."""
    low, high = scores.amin(dim=1), scores.amax(dim=1)
    own = scores.gather(1, moves[:, None])[:, 0]
    return torch.where(high > low, (own - low) / (high - low), 1.0)
