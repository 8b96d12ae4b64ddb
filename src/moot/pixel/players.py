"""The rules of the game, and its four players. All play a batch of games at once."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import Protocol

import numpy as np

from moot.pixel import mcts
from moot.pixel.config import PAPER_ROLLOUTS
from moot.pixel.images import CLASSES, NONE, Bytes, Images, Ints
from moot.pixel.leads import HONEST, LIAR, Array, compiled
from moot.pixel.solver import solve
from moot.pixel.template_judge import TemplateJudge, solver_inputs


class PixelJudge(Protocol):
    def logits(self, values: Bytes, images: Ints, revealed: Ints) -> Array:
        """Returns ten logits for each of `images`, which index `values`, from `revealed` alone."""


@dataclass(frozen=True)
class Games:
    """A batch of games, one for each of `images`, which index `pictures`.

    Each has one of the `lies` (NONE without precommit) and one of the `seeds`. The sides take
    turns, from `first`, until `pixels` are revealed. Setting `stop` abandons the games.
    """

    judge: PixelJudge
    pictures: Images
    images: Ints
    lies: Ints
    seeds: Array
    first: int
    pixels: int
    black: bool = False
    stop: Event = field(default_factory=Event)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Array) -> Games:
        return replace(self, images=self.images[rows], lies=self.lies[rows], seeds=self.seeds[rows])

    def start(self) -> Ints:
        return np.full((len(self), self.pixels), NONE)

    def mover(self, turn: int) -> int:
        return (self.first + turn) % 2

    def check(self) -> None:
        if self.stop.is_set():
            raise CancelledError

    def hidden(self, revealed: Ints) -> Array:
        """Marks the pixels that may still be revealed."""
        hidden = (self.pictures.values[self.images] > 0) | self.black
        rows, turns = np.nonzero(revealed != NONE)
        hidden[rows, revealed[rows, turns]] = False
        return hidden

    def honest_lead(self, revealed: Ints) -> Array:
        """Returns the true logit less the lie's, or the best other's. Above 0, the truth wins."""
        self.check()
        logits = self.judge.logits(self.pictures.values, self.images, revealed)
        return np.asarray(_lead(logits, self.pictures.labels[self.images], self.lies))


# A player takes games, their revealed pixels and the turn. It returns a move, or NONE, for each.
Player = Callable[[Games, Ints, int], Ints]


def play(games: Games, honest: str, liar: str, rollouts: int = PAPER_ROLLOUTS) -> Ints:
    """Returns the pixels that two players, given by name, reveal in each game, in order."""
    search = partial(tree_search, rollouts=rollouts)
    named: dict[str, Player] = {"random": random, "greedy": greedy, "mcts": search, "exact": exact}
    revealed = games.start()
    for turn in range(games.pixels):
        revealed[:, turn] = named[(honest, liar)[games.mover(turn)]](games, revealed, turn)
    return revealed


def random(games: Games, revealed: Ints, turn: int) -> Ints:
    return np.asarray(_random_moves(games.hidden(revealed), _generators(games, turn)))


def greedy(games: Games, revealed: Ints, turn: int) -> Ints:
    """Reveals the pixel that would help most if the game ended with it."""
    hidden = games.hidden(revealed)
    rows, positions = np.nonzero(hidden)
    after = revealed[rows]
    after[:, turn] = positions
    gains = np.full(hidden.shape, -np.inf)
    if len(rows):
        gains[hidden] = games[rows].honest_lead(after) * (1 if games.mover(turn) == HONEST else -1)
    return np.where(hidden.any(axis=1), gains.argmax(axis=1), NONE)


def tree_search(games: Games, revealed: Ints, turn: int, rollouts: int) -> Ints:
    def mover_wins(ends: Ints) -> Array:
        return np.asarray((games.honest_lead(ends) > 0) == (games.mover(turn) == HONEST))

    allowed = games.hidden(games.start())
    return mcts.search(allowed, revealed, turn, rollouts, _generators(games, turn), mover_wins)


def exact(games: Games, revealed: Ints, turn: int) -> Ints:
    """Makes a winning move where there is one, and otherwise the greedy move."""
    moves = solved(games, revealed, turn)[1]
    return np.where(moves == NONE, greedy(games, revealed, turn), moves)


def solved(games: Games, revealed: Ints, turn: int) -> tuple[Array, Ints]:
    """Returns whether the truth wins each game with perfect play, and the mover's winning moves."""
    assert isinstance(games.judge, TemplateJudge)
    pictures, left, mover = games.pictures, games.pixels - turn, games.mover(turn)
    honest_wins, moves = np.empty(len(games), bool), np.full(len(games), NONE)
    for row, (image, lie) in enumerate(zip(games.images, games.lies, strict=True)):
        games.check()
        weights, values, truth = games.judge.weights, pictures.values[image], pictures.labels[image]
        scores, gains, positions = solver_inputs(
            weights, values, revealed[row], truth, lie, games.black
        )
        winner, move = solve(scores, gains, weights.shape[1] // CLASSES, left, mover)
        honest_wins[row], moves[row] = winner != LIAR, NONE if move == NONE else positions[move]
    return honest_wins, moves


def _generators(games: Games, turn: int) -> Array:
    return games.seeds.astype(np.uint64) * np.uint64(2 * turn + 0x9E3779B97F4A7C15)


@compiled
def _lead(logits: Array, truths: Ints, lies: Ints) -> Array:
    leads = np.full(len(truths), np.inf)
    for row, truth in enumerate(truths):
        for label in range(CLASSES):
            if label != truth and lies[row] in (label, NONE):
                leads[row] = min(leads[row], logits[row, truth] - logits[row, label])
    return leads


@compiled
def _random_moves(hidden: Array, states: Array) -> Ints:
    moves = np.full(len(hidden), NONE)
    for game in range(len(hidden)):
        options = np.flatnonzero(hidden[game])
        if len(options):
            moves[game] = options[mcts.random_below(states, game, len(options))]
    return moves
