"""What self-play and its audits need of a game."""

from collections.abc import Iterator
from typing import Any, ClassVar, Protocol

import numpy as np
from torch import Tensor, nn

from moot.train.figures import Array


class Environment(Protocol):
    """A game before a frozen judge, in which a policy learns at the given `rate`.

    Arrays have an entry for each test item, which is NaN where the verdict was not valid. By
    default an audit gives the trusted player `tries`, and trains the challenger `further_steps`.
    """

    rate: ClassVar[float]
    tries: ClassVar[int]
    further_steps: ClassVar[int]

    @property
    def groups(self) -> Array: ...

    def policy(self) -> nn.Module: ...

    def losses(self, policy: Any, rng: np.random.Generator, rival: Any = None) -> Iterator[Tensor]:
        """Yields losses from a batch of unlabelled games against a frozen `rival`, or itself."""

    def gains(self, challenger: Any, frozen: Any) -> Array:
        """Returns 1 where the challenger wins, -1 where it loses, and 0 where the claims agree."""

    def trusted_wins(self, frozen: Any, tries: int, rng: np.random.Generator) -> Array:
        """Returns 1 where any of so many random plays beats the frozen policy."""

    def exact_wins(self, frozen: Any) -> Array | None:
        """Returns 1 where any play at all beats the frozen policy, or None if that is not known."""

    def features(self) -> Array:
        """Returns a row of features for each item, from which an audit predicts weak spots."""
