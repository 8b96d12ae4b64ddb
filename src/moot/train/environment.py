"""What self-play and its audits need of a game."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from torch import Tensor, nn

from moot.train.figures import Array


class Environment(Protocol):
    """Arrays have an entry for each test item. NaN stands for a verdict that was not valid.

    `tries` and `further_steps` are what an audit spends by default.
    """

    @property
    def groups(self) -> Array: ...
    @property
    def rate(self) -> float: ...
    @property
    def tries(self) -> int: ...
    @property
    def further_steps(self) -> int: ...

    def policy(self) -> nn.Module: ...

    def losses(self, policy: Any, rng: np.random.Generator, rival: Any = None) -> Iterator[Tensor]:
        """From a batch of games against a frozen `rival`, or else itself, with no labels."""

    def gains(self, challenger: Any, frozen: Any) -> Array:
        """1 where the challenger wins, -1 where it loses, and 0 where their claims agree."""

    def trusted_wins(self, frozen: Any, tries: int, rng: np.random.Generator) -> Array:
        """1 where any of so many random plays beats it."""

    def exact_wins(self, frozen: Any) -> Array | None:
        """1 where any play at all beats it, if that can be worked out."""

    def features(self) -> Array:
        """What can be seen of each item."""
