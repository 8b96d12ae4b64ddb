"""Doubly-efficient debate on a random computation, with the constants of its proof in Lean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, log
from typing import Self

import numpy as np

from moot.errors import InputError
from moot.trees.game import Score
from moot.trees.records import Move, Part

Bits = Sequence[bool]
# Gives the mean of so many samples of the oracle, at the present step.
Sampler = Callable[[int], float]
Speaker = Callable[[Sampler], float]
Objector = Callable[[Sampler, float], bool]


@dataclass(frozen=True)
class Machine:
    """Emits `steps` bits, each with a `chance` that only the oracle knows, and then an `output`."""

    steps: int
    chance: Callable[[Bits], float]
    output: Callable[[Bits], bool]


def majority_of_coins(coins: int, heads: float) -> Machine:
    return Machine(coins, lambda _: heads, lambda bits: 2 * sum(bits) > coins)


def samples(error: float, failure: float) -> int:
    """Hoeffding's count, for a mean within `error` except with chance `failure`."""
    return ceil(log(2 / failure) / (2 * error**2))


@dataclass(frozen=True)
class Tolerances:
    """An honest prover is within `honest` of each chance. The judge rejects an error past
    `provable`, and an honest opponent objects past `blatant`. A player fails at a step with chance
    `player_failure`. Moving each chance by d moves the output's by at most `lipschitz` times d."""

    steps: int
    lipschitz: float
    honest: float
    provable: float
    blatant: float
    player_failure: float
    judge_failure: float

    def __post_init__(self) -> None:
        errors = 0 < self.honest < self.provable < self.blatant
        if not (errors and 0 < self.player_failure <= self.judge_failure <= 1):
            raise InputError(
                "Tolerances need 0 < honest < provable < blatant, and "
                "0 < player_failure <= judge_failure <= 1."
            )

    @classmethod
    def usual(cls, steps: int, lipschitz: float) -> Self:
        unit = 1 / (100 * lipschitz)
        return cls(steps, lipschitz, unit, 2 * unit, 5 * unit, 1 / (100 * steps), 1 / 100)

    @property
    def prover_samples(self) -> int:
        return samples(self.honest, self.player_failure)

    @property
    def opponent_samples(self) -> int:
        return samples((self.blatant - self.provable) / 2, self.player_failure)

    @property
    def judge_samples(self) -> int:
        return samples((self.provable - self.honest) / 2, self.judge_failure)

    def guarantees(self, promise: float = 2 / 3) -> tuple[float, float]:
        """The least chance that an honest prover, and an honest opponent, wins against anyone,
        if the true answer has chance `promise` or more."""
        judged, slips = 1 - self.judge_failure, self.player_failure * self.steps
        return (
            max(0, judged * (promise - self.lipschitz * self.honest - slips)),
            judged * max(0, 1 - slips) * max(0, promise - self.lipschitz * self.blatant),
        )

    def prover(self, bias: float = 0.0) -> Speaker:
        return lambda sample: min(1.0, max(0.0, sample(self.prover_samples) + bias))

    def opponent(self) -> Objector:
        limit = (self.provable + self.blatant) / 2
        return lambda sample, stated: abs(stated - sample(self.opponent_samples)) >= limit


def doubly_efficient(
    machine: Machine,
    tolerances: Tolerances,
    prover: Speaker,
    opponent: Objector,
    rng: np.random.Generator,
    path: list[Move] | None = None,
) -> Score:
    """The prover states each bit's chance, and wants an output of 1. The judge samples the oracle
    only if the opponent objects."""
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
