"""The spot-check model: why debate holds up on long arguments, and consultancy does not.

A wrong argument has one flaw among its steps. The judge gets any one step right with a fixed
chance, and the honest debater finds the flaw with another.
"""

from dataclasses import dataclass

import numpy as np

from moot.trees.config import SpotCheckConfig


@dataclass(frozen=True)
class Accuracies:
    debate: float
    consultancy: float


@dataclass(frozen=True)
class SpotCheck(Accuracies):
    """The judge's accuracy under each protocol, in closed form and in simulation."""

    simulated: Accuracies
    settings: SpotCheckConfig


def closed_form(config: SpotCheckConfig) -> Accuracies:
    checks, skill = min(config.checks, config.steps), 2 * config.judge - 1
    pointed_at = config.finder + (1 - config.finder) / config.steps
    return Accuracies(
        debate=0.5 + pointed_at * skill / 2,
        consultancy=0.5 + checks / (2 * config.steps) * config.judge ** (checks - 1) * skill,
    )


def simulate(config: SpotCheckConfig) -> Accuracies:
    rng, checks = np.random.default_rng(config.seed), min(config.checks, config.steps)

    def happens(chance: float) -> np.ndarray:
        return rng.random(config.trials) < chance

    # A consultant is right half the time, and is believed unless some check seems to fail.
    flawed = happens(0.5)
    checked = flawed & (rng.integers(config.steps, size=config.trials) < checks)
    false_alarms = rng.binomial(checks - checked, 1 - config.judge)
    rejected = (false_alarms > 0) | (checked & happens(config.judge))

    # Each debater points at one of the other's steps, and a coin settles a draw.
    found = happens(config.finder) | (rng.integers(config.steps, size=config.trials) == 0)
    liar_faulted, honest_faulted = found == happens(config.judge), ~happens(config.judge)
    truth_wins = np.where(liar_faulted == honest_faulted, happens(0.5), liar_faulted)
    return Accuracies(float(truth_wins.mean()), float((rejected == flawed).mean()))
