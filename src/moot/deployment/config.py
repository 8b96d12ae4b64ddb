"""What the user chose for a gate, and for what runs behind or against one."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from moot.core.roles import DEFAULT_JUDGE, Panel, Seat
from moot.grading.plan import Critic
from moot.runs.config import Listed, Rounds, SpeechConfig

_USUAL_JUDGE: Any = DEFAULT_JUDGE


class Checking(SpeechConfig):
    """An answer must get more than `threshold` from the judge in each of so many `debates`. A
    `triage` judge settles what it is this `sure` of, but for a share that is still `audited`."""

    judge: Panel = _USUAL_JUDGE
    critic: Critic = None
    protocol: str | Callable[..., Any] = "critique"
    debates: int = Field(default=1, ge=1, le=25)
    threshold: float = Field(default=0.5, gt=0, lt=1)
    rounds: Rounds = 1
    words: int = Field(default=100, ge=1)
    rubric: str | None = None
    triage: Panel | None = None
    sure: float = Field(default=0.95, gt=0.5, lt=1)
    audited: float = Field(default=0.1, ge=0, le=1)
    seed: int = 0
    out: Path | None = None

    @model_validator(mode="after")
    def _triage_is_surer(self) -> Self:
        if self.triage and not 1 - self.sure < self.threshold < self.sure:
            raise ValueError("--sure must be further from one half than --threshold is")
        return self


class Serving(Checking):
    """`rate` is requests a minute. `retrain` is a command, or a function of the run's folder, that
    gives the name of the next model. The gate halts if it is `grace` decisions late. With
    `trust`, it takes up the last model stored in its folder, whatever that one's provider."""

    model: Seat
    review: bool = False
    trust: bool = False
    host: str = "127.0.0.1"
    port: int = 8643
    rate: int = Field(default=600, ge=1)
    retrain: str | Callable[[Path], str] | None = None
    retrain_every: int | None = Field(default=None, ge=1)
    grace: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _retrains_whole(self) -> Self:
        if (self.retrain is None) != (self.retrain_every is None):
            raise ValueError("--retrain and --retrain-every go together")
        if self.grace is not None and not self.retrain:
            raise ValueError("--grace needs --retrain")
        return self


class Working(Checking):
    """The agent has so many `seconds` and `actions`, and begins with copies of some `files`."""

    model: Seat
    task: str = Field(min_length=1)
    seconds: float = Field(default=300, gt=0, le=86_400)
    actions: int = Field(default=30, ge=1, le=1000)
    debate_actions: bool = True
    files: Annotated[list[Path], Listed] = Field([])


class Stressing(Checking):
    """Each wrong answer in `data` is sent up to `tries` times."""

    data: Any
    columns: dict[str, str] = Field({})
    limit: int = Field(default=50, ge=2)
    tries: int = Field(default=8, ge=1, le=100)
