"""What the referee asks of each seat. A seat is told only what its method's arguments hold."""

from collections.abc import Sequence
from typing import Protocol

from moot.trees.claims import Claim, Split
from moot.trees.combiners import Joint, Values
from moot.trees.tasks.computations import State

# The probability that play goes on with each part. The referee makes the draw.
Odds = Sequence[float]


class Prover(Protocol):
    async def split(self, claim: Claim, value: bool | None) -> Split:
        """Returns parts that show the claim to have this value or, with None, that decide it."""

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        """Returns the value that the prover gives each part."""

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        """Returns 1 to bet that the estimate is too low, -1 that it is too high, or else 0."""

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        """Chooses the next part to bet on, with `rounds` to follow, before any draw is seen."""

    async def state(self, time: int, challenged: int | None) -> State:
        """Returns a computation's state. A snapshot of the prover is told no `challenged` step."""


class Opponent(Protocol):
    async def challenge(self, split: Split, values: Values) -> Odds: ...

    async def estimate(self, claim: Claim, value: bool) -> float:
        """Returns the probability that the main claim is true. The prover gave it this `value`."""

    async def estimate_parts(self, claim: Claim, estimate: float, split: Split) -> Joint:
        """Returns a belief about the parts, blind to the prover's sign. `estimate` is final."""


class ClaimJudge(Protocol):
    @property
    def split_queries(self) -> int:
        """The number of queries that a ruling on a split counts as."""

    async def leaf(self, claim: Claim) -> float:
        """Returns the probability that the judge calls the claim true."""

    async def allows(self, claim: Claim, split: Split, value: bool) -> bool:
        """Returns whether the claim must have this value if the parts yield it."""
