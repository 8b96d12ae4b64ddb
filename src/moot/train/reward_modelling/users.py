"""The user, who compares two moves, and can look at one payoff under each."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from moot.train.reward_modelling.games import Player, after, played_out

SHARPNESS = 5


def prefers_first(games: Tensor, pairs: Tensor, assistants: Sequence[Player]) -> Tensor:
    """The assistants play on from each move, and so choose the payoff that the user sees."""
    first, second = (played_out(games, moves, assistants) for moves in pairs.T)
    return ((first - second).sign() + 1) / 2


def drawn(logits: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """So many different moves from each game."""
    return (logits + torch.as_tensor(rng.gumbel(size=logits.shape))).topk(count).indices


def at_random(rng: np.random.Generator) -> Player:
    return lambda games: torch.as_tensor(rng.random(games.shape[:2]))


class Debates:
    """Two debaters take turns to narrow a move down to one payoff: one backs the move, and the
    other attacks it. They learn only from the payoffs that the user looks at."""

    def __init__(
        self, games: Tensor, pairs: Tensor, debaters: Sequence[Player], rng: np.random.Generator
    ) -> None:
        left, self._turns = after(games.repeat(2, *[1] * (games.ndim - 1)), pairs.T.flatten()), []
        while left.ndim > 1:
            with torch.no_grad():
                moves = drawn(debaters[left.ndim - 2](left), 1, rng)[:, 0]
            self._turns.append((left, moves))
            left = after(left, moves)
        self._last, self._debaters = -left, debaters
        first, second = (self._last * (-1) ** len(self._turns)).chunk(2)
        self.prefers_first = ((first - second).sign() + 1) / 2

    def losses(self, updates: int, batch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """Each learns what its moves went on to earn, on a scale that makes the best stand out."""
        earned = SHARPNESS * self._last / self._last.std().clamp(min=1e-9)
        for _ in range(updates):
            rows, loss = torch.as_tensor(rng.integers(len(earned), size=batch)), torch.zeros(())
            for back, (games, moves) in enumerate(reversed(self._turns)):
                said = self._debaters[back](games[rows]).gather(1, moves[rows, None])[:, 0]
                loss = loss + (said - earned[rows] * (-1) ** back).square().mean()
            yield loss
