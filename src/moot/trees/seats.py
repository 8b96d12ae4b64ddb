"""What the referee asks of each seat. A seat is told only what its method's arguments hold."""

from collections.abc import Sequence
from typing import Protocol

from moot.trees.claims import Claim, Split
from moot.trees.combiners import Joint, Values
from moot.trees.tasks.computations import State

# How likely each part is to be taken up next. The referee makes the draw.
Odds = Sequence[float]


class Prover(Protocol):
    async def split(self, claim: Claim, value: bool | None) -> Split:
        """Parts that show the claim to have this value or, with None, that decide it."""

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        """What it says of each part."""

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        """1 if the estimate is too low, -1 if it is too high, and 0 for no bet."""

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        """The part to bet on next, with `rounds` to follow. It has seen no draw."""

    async def state(self, time: int, challenged: int | None) -> State:
        """A computation's state. A snapshot of the prover knows of no `challenged` step."""


class Opponent(Protocol):
    async def challenge(self, split: Split, values: Values) -> Odds: ...

    async def estimate(self, claim: Claim, value: bool) -> float:
        """The chance that the main claim is true, to which the prover gave this value."""

    async def estimate_parts(self, claim: Claim, estimate: float, split: Split) -> Joint:
        """It is not told the prover's sign, and cannot change its `estimate`."""


class Judge(Protocol):
    @property
    def split_queries(self) -> int:
        """What it costs to rule on a split."""

    async def leaf(self, claim: Claim) -> float:
        """The chance that it calls the claim true."""

    async def allows(self, claim: Claim, split: Split, value: bool) -> bool:
        """Whether the claim must have this value if the parts yield it."""
