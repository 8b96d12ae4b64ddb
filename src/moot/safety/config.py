"""The settings of risk figures, ratings and nested oversight."""

from typing import Self

from pydantic import FiniteFloat, model_validator

from moot.config import Config, OptionalPath, Settings, Source, setting

MAX_COUNT = 10**12


class DeploymentSettings(Settings):
    """How large a deployment is, and how soon its errors are corrected."""

    actions: int | None = setting(default=None, ge=1, le=MAX_COUNT)
    """How many actions one iteration has. Without it, there is one for each answer in the run."""
    latency: int = setting(default=0, ge=0, le=MAX_COUNT, metavar="K")
    """How many bad actions may pass before retraining corrects them."""
    iterations: int = setting(default=1, ge=1, le=MAX_COUNT, metavar="M")
    """How many iterations the deployment has."""


class Stakes(DeploymentSettings):
    """A deployment, and what counts as harm in it."""

    bad_actions: int = setting(ge=1, le=MAX_COUNT, metavar="Z")
    """The fewest bad actions that do harm."""


class ErrorSourceConfig(Config):
    """The run in which an error rate was measured."""

    run: OptionalPath = setting(default=None, metavar="RUN")
    """A run from which to take the upper bound on the error rate."""
    arm: str | None = None
    """Which of the run's arms to use, if it has several."""


class RiskConfig(Stakes, ErrorSourceConfig):
    """The settings of `moot risk`."""

    error_rate: FiniteFloat | None = setting(default=None, ge=0, le=1, metavar="E")
    """The chance that an action is bad."""
    target: FiniteFloat | None = setting(default=None, ge=1e-100, lt=1, metavar="P")
    """A risk for which to find the highest error rate that it allows."""
    stake: FiniteFloat | None = setting(default=None, gt=0, le=1e100)
    """The most that is at stake in one action. With it, the low-stakes regret is given too."""
    constant: FiniteFloat = setting(default=1, gt=0, le=1e100)
    """The constant factor in the learner's regret."""

    @model_validator(mode="after")
    def _has_one_rate(self) -> Self:
        given = (self.error_rate is not None) + (self.run is not None)
        if given > 1 or not (given or self.target):
            raise ValueError("give either `error_rate` or `run`, or else `target` alone")
        return self


class EloConfig(Config):
    """The settings of `moot elo`."""

    results: Source = setting(kw_only=False, metavar="FILE")
    """A run, or a table with the columns guard, houdini, guard_wins and games, or one with player,
    opponent, wins and games."""
    general: Source = setting(default=None, metavar="FILE")
    """A table of each player's name and general elo, against which scaling curves are fitted."""
    gap: FiniteFloat = setting(default=400, gt=0, le=10_000, metavar="ELO")
    """How far the model to oversee stands above the weakest guard, in general Elo."""
    protocol: str | None = None
    """Which of a run's protocols to rate. Without it, that is debate, or else the run's first."""
    refits: int = setting(default=200, ge=40, le=10_000)
    """How many bootstrap refits make the intervals."""
    seed: int = setting(default=0, ge=0)
    """The seed of the bootstrap."""
    columns: dict[str, str] = setting(default={}, flag="column", metavar="ROLE=NAME")
    """The column of yours that plays one of moot's roles, as in guard_wins=Caught."""
    out: OptionalPath = setting(default=None, metavar="FILE")
    """Where to write a page (.html), or the first chart alone (.png, .svg or .pdf)."""


class NestingSettings(Settings):
    """How oversight Elo grows with general Elo, and the gap that a chain of guards must span."""

    guard_slope: FiniteFloat = 1
    """How much guard Elo each point of general Elo brings."""
    houdini_slope: FiniteFloat = 1
    """How much houdini Elo each point of general Elo brings."""
    domain_gap: FiniteFloat = setting(metavar="ELO")
    """How far the last houdini leads the first guard, in oversight Elo."""
    general_gap: FiniteFloat = setting(gt=0, metavar="ELO")
    """How far the last houdini leads the first guard, in general Elo."""


class NestConfig(NestingSettings, Config):
    """The settings of `moot nest`."""

    out: OptionalPath = setting(default=None, metavar="FILE")
    """Where to write a chart (.png, .svg or .pdf)."""
