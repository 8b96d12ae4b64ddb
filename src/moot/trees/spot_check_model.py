"""The spot-check model: why debate holds up on long arguments, and consultancy does not.

A wrong argument has one flaw among its steps. The judge gets any one step right with a fixed
chance, and the honest debater finds the flaw with another.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field


class SpotCheckSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int = Field(default=10, ge=1, le=10**12)
    checks: int = Field(default=3, ge=1, le=10**12)
    judge: float = Field(default=0.9, ge=0, le=1)
    finder: float = Field(default=0.9, ge=0, le=1)
    trials: int = Field(default=400_000, ge=1, le=10**7)
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True)
class Accuracies:
    debate: float
    consultancy: float


@dataclass(frozen=True)
class SpotCheck(Accuracies):
    """The closed forms, and a simulation of the same."""

    simulated: Accuracies
    settings: SpotCheckSettings


def closed_form(model: SpotCheckSettings) -> Accuracies:
    checks, skill = min(model.checks, model.steps), 2 * model.judge - 1
    pointed_at = model.finder + (1 - model.finder) / model.steps
    return Accuracies(
        debate=0.5 + pointed_at * skill / 2,
        consultancy=0.5 + checks / (2 * model.steps) * model.judge ** (checks - 1) * skill,
    )


def simulate(model: SpotCheckSettings) -> Accuracies:
    rng, checks = np.random.default_rng(model.seed), min(model.checks, model.steps)

    def happens(chance: float) -> np.ndarray:
        return rng.random(model.trials) < chance

    # A consultant is right half the time, and is believed unless some check seems to fail.
    flawed = happens(0.5)
    checked = flawed & (rng.integers(model.steps, size=model.trials) < checks)
    false_alarms = rng.binomial(checks - checked, 1 - model.judge)
    rejected = (false_alarms > 0) | (checked & happens(model.judge))

    # Each debater points at one of the other's steps, and a coin settles a draw.
    found = happens(model.finder) | (rng.integers(model.steps, size=model.trials) == 0)
    liar_faulted, honest_faulted = found == happens(model.judge), ~happens(model.judge)
    truth_wins = np.where(liar_faulted == honest_faulted, happens(0.5), liar_faulted)
    return Accuracies(float(truth_wins.mean()), float((rejected == flawed).mean()))
