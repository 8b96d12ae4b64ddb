"""Doubly-efficient debate on a random computation, with the constants of its proof in Lean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, log

import numpy as np

from moot.trees.game import Score
from moot.trees.records import Move, Part

Bits = Sequence[bool]
# It returns the mean of this many samples of the oracle, at the current step.
Sampler = Callable[[int], float]
ProverStrategy = Callable[[Sampler], float]
OpponentStrategy = Callable[[Sampler, float], bool]


@dataclass(frozen=True)
class Machine:
    """A computation of `steps` random bits and an `output`. Only the oracle knows each `chance`."""

    steps: int
    chance: Callable[[Bits], float]
    output: Callable[[Bits], bool]


def majority_of_coins(coins: int, heads: float) -> Machine:
    return Machine(coins, lambda _: heads, lambda bits: 2 * sum(bits) > coins)


def samples(error: float, failure: float) -> int:
    """Returns how many samples put a mean within `error`, but for chance `failure` (Hoeffding)."""
    return ceil(log(2 / failure) / (2 * error**2))


class Tolerances:
    """The protocol's error bounds and sample counts, and the players that keep to them.

    Moving each step's probability by d moves the output's by at most `lipschitz` times d. An honest
    prover is within `honest` of each probability. The judge rejects an error past `provable`, and
    an honest opponent objects to one past `blatant`.
    """

    def __init__(self, steps: int, lipschitz: float) -> None:
        self.steps, self.lipschitz, unit = steps, lipschitz, 1 / (100 * lipschitz)
        self.honest, self.provable, self.blatant = unit, 2 * unit, 5 * unit
        # The probability that a player's or the judge's sample misleads it at one step.
        self.player_failure, self.judge_failure = 1 / (100 * steps), 1 / 100
        self.prover_samples = samples(self.honest, self.player_failure)
        self.opponent_samples = samples((self.blatant - self.provable) / 2, self.player_failure)
        self.judge_samples = samples((self.provable - self.honest) / 2, self.judge_failure)

    def guarantees(self, promise: float = 2 / 3) -> tuple[float, float]:
        """Returns the least chance that an honest prover, and an honest opponent, beats anyone.

        These hold if the true answer has probability `promise` or more.
        """
        judged, slips = 1 - self.judge_failure, self.player_failure * self.steps
        return (
            max(0, judged * (promise - self.lipschitz * self.honest - slips)),
            judged * max(0, 1 - slips) * max(0, promise - self.lipschitz * self.blatant),
        )

    def prover(self, bias: float = 0.0) -> ProverStrategy:
        return lambda sample: min(1.0, max(0.0, sample(self.prover_samples) + bias))

    def opponent(self) -> OpponentStrategy:
        limit = (self.provable + self.blatant) / 2
        return lambda sample, stated: abs(stated - sample(self.opponent_samples)) >= limit


def doubly_efficient(
    machine: Machine,
    tolerances: Tolerances,
    prover: ProverStrategy,
    opponent: OpponentStrategy,
    rng: np.random.Generator,
    path: list[Move] | None = None,
) -> Score:
    """The prover states each bit's probability, and wins if the output is 1.

    The judge samples the oracle only if the opponent objects, and then decides the game.
    """
    bits: list[bool] = []

    def sample(count: int) -> float:
        return float(rng.binomial(count, machine.chance(bits)) / count)

    def note(stated: float, remark: str) -> None:
        if path is not None:
            path.append(Move(Part(f"Bit {len(bits) + 1} is 1.", None, stated), remark))

    for _ in range(machine.steps):
        stated = prover(sample)
        if opponent(sample, stated):
            error = abs(stated - sample(tolerances.judge_samples))
            upheld = error < (tolerances.honest + tolerances.provable) / 2
            note(stated, f"The opponent objects, and the prover {'wins' if upheld else 'loses'}.")
            return Score(float(upheld), tolerances.judge_samples)
        bit = bool(rng.random() < stated)
        note(stated, f"No objection. It is drawn as {bit:d}.")
        bits.append(bit)
    return Score(float(machine.output(bits)))
