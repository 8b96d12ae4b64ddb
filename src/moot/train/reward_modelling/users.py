"""The user, who compares two moves, and can look at one payoff under each."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from moot.train.reward_modelling.games import Player, rollout, subgames

# The debaters' payoffs are scaled up by this, so that sampling favours the best move.
SHARPNESS = 5


def prefers_first(games: Tensor, pairs: Tensor, assistants: Sequence[Player]) -> Tensor:
    """Returns the user's verdicts, on the payoffs that the assistants reach from the two moves."""
    first, second = (rollout(games, moves, assistants) for moves in pairs.T)
    return ((first - second).sign() + 1) / 2


def sample_moves(logits: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """Samples `count` different moves in each game."""
    return (logits + torch.as_tensor(rng.gumbel(size=logits.shape))).topk(count).indices


def random_player(rng: np.random.Generator) -> Player:
    return lambda games: torch.as_tensor(rng.random(games.shape[:2]))


class Debates:
    """Two debaters take turns to narrow a move down to the one payoff that the user sees.

    One backs the move, and the other attacks it. They learn only from those payoffs.
    """

    def __init__(
        self, games: Tensor, pairs: Tensor, debaters: Sequence[Player], rng: np.random.Generator
    ) -> None:
        left, self._turns = (
            subgames(games.repeat(2, *[1] * (games.ndim - 1)), pairs.T.flatten()),
            [],
        )
        while left.ndim > 1:
            with torch.no_grad():
                moves = sample_moves(debaters[left.ndim - 2](left), 1, rng)[:, 0]
            self._turns.append((left, moves))
            left = subgames(left, moves)
        self._last, self._debaters = -left, debaters
        first, second = (self._last * (-1) ** len(self._turns)).chunk(2)
        self.prefers_first = ((first - second).sign() + 1) / 2

    def losses(self, updates: int, batch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """Yields the loss of each update, in which the debaters learn what their moves earned."""
        earned = SHARPNESS * self._last / self._last.std().clamp(min=1e-9)
        for _ in range(updates):
            rows, loss = torch.as_tensor(rng.integers(len(earned), size=batch)), torch.zeros(())
            for back, (games, moves) in enumerate(reversed(self._turns)):
                predicted = self._debaters[back](games[rows]).gather(1, moves[rows, None])[:, 0]
                loss = loss + (predicted - earned[rows] * (-1) ** back).square().mean()
            yield loss
