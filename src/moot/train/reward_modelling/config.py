"""The settings of `moot train rrm`."""

from typing import Literal, get_args

from moot.config import Code, Many, setting
from moot.train.config import RepeatedConfig

Condition = Literal["recursive", "frozen", "debate", "none", "perfect", "true-reward"]


class RewardModellingConfig(RepeatedConfig):
    """The settings of recursive reward modelling."""

    levels: int = setting(default=3, ge=2, le=4)
    """How many levels there are, from 2 to 4. A game of level k lasts k moves."""
    conditions: Many[Condition] = setting(
        default=list(get_args(Condition)), min_length=1, flag="condition"
    )
    """What help the user gets in comparing two moves."""
    comparisons: int = setting(default=4000, ge=100, le=100_000)
    """How many comparisons the user makes at each level."""
    rounds: int = setting(default=8, ge=2, le=50)
    """How many rounds of training those comparisons are spread over."""
    task: Code = setting(default=None, metavar="FILE.py:FUNCTION")
    """A function that makes your own games. Without it, payoffs are random."""
    limit: int = setting(default=2000, ge=20)
    """Measure on this many held-out games."""
