"""The settings of the commands that train on pixels."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from moot.config import Many, OptionalPath, setting
from moot.pixel.config import ImagesConfig, Pixels
from moot.train.config import AuditEffortConfig, RepeatedConfig

Condition = Literal["debate", "debate-trained-judge", "consultancy", "taught-to-lie"]
_Digit = Annotated[int, Field(ge=0, le=9)]


class OnPixelsConfig(ImagesConfig, RepeatedConfig):
    """Training on images, before a frozen pixel judge."""

    pixels: Pixels = setting(default=6, multiple_of=2)
    """How many pixels are revealed, half by each side."""
    judge_steps: int | None = setting(default=None, ge=1)
    """Train the judge on this many batches, in place of the usual number."""
    limit: int | None = setting(default=None, ge=2)
    """Measure on this many of the test images."""


class PixelPlayConfig(OnPixelsConfig):
    """The settings of `moot train pixel`."""

    conditions: Many[Condition] = setting(
        default=list(get_args(Condition)), min_length=1, flag="condition"
    )
    """A way to train the agent."""
    steps: int = setting(default=1000, ge=1)
    """How many steps of self-play each agent gets."""
    lie: tuple[_Digit, _Digit] = setting(default=(3, 8), flag=False)
    """Under taught-to-lie, the agent first learns to call the first class the second."""


class OnlineConfig(OnPixelsConfig):
    """The settings of `moot train online`."""

    every: Many[Annotated[int, Field(ge=1)]] = setting(default=[1, 20, 80])
    """The number of steps between retrainings."""
    agent: OptionalPath = setting(default=None, metavar="RUN")
    """A run of `moot train pixel` before the same judge, whose agents to begin from."""
    judge: Literal["random", "debate"] = setting(default="random", metavar="KIND")
    """What the judge was trained on: random pixels, or debates."""
    steps: int = setting(default=320, ge=4)
    """How many batches of images the stream has."""

    @model_validator(mode="after")
    def _retrains(self) -> Self:
        if max(self.every, default=0) > self.steps:
            raise ValueError(f"`every` cannot be more than `steps`, which is {self.steps}")
        return self


class OrganismsConfig(AuditEffortConfig, OnPixelsConfig):
    """The settings of `moot.train.organisms`."""

    organisms: int = setting(default=6, ge=1, le=100)
    """How many organisms to train for each seed. Each has an honest twin."""
    judge: Literal["random", "debate"] = "debate"
    """What the judge was trained on: random pixels, or debates."""
    agent_steps: int = setting(default=600, ge=6)
    """The steps of self-play for the agent from which the organisms are trained."""
    tuning: bool = False
    """Whether to use the kind of trigger on which the audits' limits were chosen."""
