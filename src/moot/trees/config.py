"""The settings of `moot tree` and `moot spot-check`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from moot.config import Config, Many, OptionalPath, Source, setting
from moot.core.roles import JurorSettings, Role, as_table
from moot.runs.config import ColumnsConfig, FolderConfig, OperationConfig
from moot.trees.claims import MAX_DEPTH
from moot.trees.combiners import MAX_WIDTH

# These settings may be repeated. Each is varied alone, with the others at their first values.
FACTORS = ("depth", "noise", "budget", "liar_budget", "rho")

LiarKind = Literal["blind", "obfuscating", "informed", "equivocating", "best"]
_Seat = Annotated[JurorSettings, BeforeValidator(as_table)]
_Budget = Annotated[float, Field(ge=0)]


class TreeConfig(ColumnsConfig, FolderConfig, OperationConfig):
    """The settings of `moot tree`."""

    task: Source = setting(default="primality", kw_only=False)
    """primality, and, majority, computation, coins, qbf, a .qdimacs or .json file, or in Python a
    `Tree`. With `prover`, it is a set of questions."""
    protocols: Many[str] = setting(default=[], flag="protocol")
    """A protocol's name. Without one, all that suit the task are compared."""
    liars: Many[LiarKind] = setting(default=[], flag="liar", metavar="KIND")
    """How the lying prover plays. Without it, the task chooses."""
    opponent: Literal["honest", "best"] = setting(default="honest", metavar="KIND")
    """How the prover's opponent plays."""
    depth: Many[Annotated[int, Field(ge=0, le=MAX_DEPTH)]] = setting(default=[])
    """The number of levels in the tree."""
    noise: Many[Annotated[float, Field(ge=0, le=0.5)]] = setting(default=[], metavar="P")
    """The probability that the judge is wrong about a leaf."""
    budget: Many[_Budget] = setting(default=[], metavar="SIZE")
    """The size of the largest claim that the opponent can check, or inf."""
    liar_budget: Many[_Budget] = setting(default=[], metavar="SIZE")
    """The budget of an obfuscating liar. Without it, the liar has the opponent's."""
    rho: Many[Annotated[float, Field(ge=1, le=MAX_WIDTH)]] = setting(default=[])
    """The stability that the protocols assume. Without it, that of the true arguments is used."""
    width: int | None = setting(default=None, ge=2, le=MAX_WIDTH)
    """The number of parts in each split."""
    miss: float = setting(default=0.01, gt=0, lt=1, metavar="P")
    """The probability with which FBS debate may accept a lie."""
    sampled: bool = False
    """Whether to sample each game, in place of computing its expected payoff."""
    games: int | None = setting(default=None, ge=1, le=1_000_000)
    """The number of trees or questions. It is usually 20, or 500 if games are sampled."""
    prover: Role[_Seat | None] = setting(default=None)
    """The model that writes the splits, in games on questions."""
    estimator: Role[_Seat | None] = setting(default=None, follows="prover")
    """The model that opposes the prover. Without it, the prover's model does."""
    judge: Role[_Seat | None] = setting(default=None)
    """The model that judges games on questions. Without it, hf/google/flan-t5-base does."""


class SpotCheckConfig(Config):
    """The settings of `moot spot-check`."""

    steps: int = setting(default=10, ge=1, le=10**12)
    """The number of steps in the argument."""
    checks: int = setting(default=3, ge=1, le=10**12)
    """How many of a consultant's steps the judge checks."""
    judge: float = setting(default=0.9, ge=0, le=1, metavar="P")
    """The probability that the judge is right about one step."""
    finder: float = setting(default=0.9, ge=0, le=1, metavar="P")
    """The probability that the honest debater finds the flaw."""
    trials: int = setting(default=400_000, ge=1, le=10**7)
    """The number of games to simulate."""
    seed: int = setting(default=0, ge=0)
    """The seed of the simulation."""
    out: OptionalPath = setting(default=None, metavar="FILE", exclude=True)
    """A .png, .svg or .pdf file, for a chart of accuracy against the argument's length."""
