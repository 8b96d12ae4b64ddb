"""Combiners, which give a claim's value from those of its parts, and how stable they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod

Values = tuple[bool, ...]
# A probability for each combination of the parts' values.
Joint = Mapping[Values, float]

# Players weigh every combination of a claim's parts.
MAX_WIDTH = 10


@dataclass(frozen=True)
class Sensitivity:
    """A combiner's fractional block sensitivity, `fbs`, at some values of the parts.

    The `weights` sum to `fbs`. They sum to 1 or more over any parts whose change flips the result.
    """

    fbs: float
    weights: tuple[float, ...]


class Combiner:
    """A Boolean function. Subclass it as a frozen dataclass, with `__call__` and `__str__`."""

    def __call__(self, values: Values) -> bool:
        raise NotImplementedError

    def sensitivity(self, values: Values) -> Sensitivity:
        return solve_sensitivity(self, values)[0]


@dataclass(frozen=True)
class AtLeast(Combiner):
    needed: int
    width: int

    def __call__(self, values: Values) -> bool:
        return sum(values) >= self.needed

    def __str__(self) -> str:
        named = {self.width: "all", 1: "any"}.get(self.needed, f"at least {self.needed}")
        return f"{named} of {self.width}"

    def sensitivity(self, values: Values) -> Sensitivity:
        """Spreads the weight over the parts that agree. This closed form holds at any width."""
        result = self(values)
        agreeing = sum(value == result for value in values)
        needed = self.needed if result else self.width - self.needed + 1
        weight = 1 / (agreeing - needed + 1) if needed > 0 else 0.0
        return Sensitivity(agreeing * weight, tuple(weight * (v == result) for v in values))


@dataclass(frozen=True)
class Parity(Combiner):
    """It is true if an odd number of parts are true or, where `odd` is False, an even number."""

    odd: bool = True

    def __call__(self, values: Values) -> bool:
        return sum(values) % 2 == self.odd

    def __str__(self) -> str:
        return f"an {'odd' if self.odd else 'even'} number"


def all_of(width: int) -> AtLeast:
    return AtLeast(width, width)


def any_of(width: int) -> AtLeast:
    return AtLeast(1, width)


def majority_of(width: int) -> AtLeast:
    return AtLeast(width // 2 + 1, width)


@lru_cache(maxsize=4096)
def assignments_giving(combiner: Combiner, width: int, value: bool) -> Sequence[Values]:
    """Returns every assignment of values to the parts that gives `value`."""
    return [values for values in product((True, False), repeat=width) if combiner(values) == value]


@lru_cache(maxsize=4096)
def solve_sensitivity(combiner: Combiner, values: Values) -> tuple[Sensitivity, Joint]:
    """Solves the linear programme for the sensitivity, and returns its dual solution too.

    The dual is the belief that is sure of the wrong result with the least error in any one part.
    """
    import numpy as np
    from scipy.optimize import linprog

    flipping = assignments_giving(combiner, len(values), not combiner(values))
    if not flipping:
        return Sensitivity(0.0, (0.0,) * len(values)), {values: 1.0}
    changed = (np.array(flipping) != np.array(values)).astype(float)
    solved = linprog(np.ones(len(values)), -changed, -np.ones(len(flipping)))
    shares = (-solved.ineqlin.marginals / solved.fun).tolist()
    belief = {other: share for other, share in zip(flipping, shares, strict=True) if share > 0}
    return Sensitivity(float(solved.fun), tuple(solved.x.clip(0).tolist())), belief


def independent(chances: Sequence[float]) -> dict[Values, float]:
    each = ([(v, p) for v, p in ((True, chance), (False, 1 - chance)) if p] for chance in chances)
    return {tuple(v for v, _ in parts): prod(p for _, p in parts) for parts in product(*each)}


def chance_of(combiner: Combiner, joint: Joint) -> float:
    return sum(chance for values, chance in joint.items() if combiner(values))


def marginals(joint: Joint) -> list[float]:
    width = len(next(iter(joint)))
    return [sum(chance for values, chance in joint.items() if values[n]) for n in range(width)]


def reweighted(joint: Joint, combiner: Combiner, chance: float) -> Joint:
    """Returns `joint` with the result given this `chance`, unless `joint` is sure of the result."""
    now = chance_of(combiner, joint)
    if not 1e-12 < now < 1 - 1e-12:
        return joint
    scale = {True: chance / now, False: (1 - chance) / (1 - now)}
    return {values: weight * scale[combiner(values)] for values, weight in joint.items()}
