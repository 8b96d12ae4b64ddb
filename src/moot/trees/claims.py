"""Trees of claims. They are lazy: a claim is made only when a game asks for it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from moot.errors import InputError
from moot.hashing import digest
from moot.trees.combiners import Combiner, Joint, Values, independent, reweighted

# A tree may name its claims with any hashable value.
Claim = Any

MAX_DEPTH = 60
MAX_SHAPES = 200_000


@dataclass(frozen=True)
class Split:
    """A claim's parts, and the combiner that gives its value from theirs.

    `shows` holds the values of the claim that the parts can prove, and only the referee sets it.
    With True alone, the parts imply the claim, but the claim may hold without them.
    """

    combiner: Combiner
    parts: tuple[Claim, ...]
    shows: tuple[bool, ...] = field(default=(True, False), compare=False, repr=False)


class TreeStructure(ABC):
    """The structure of a tree, which is all that the referee needs. It does not hold the truth."""

    root: Claim
    depth: int

    @abstractmethod
    def is_leaf(self, claim: Claim) -> bool: ...

    def text(self, claim: Claim) -> str:
        return str(claim)

    def shape(self, claim: Claim) -> Hashable:
        """Returns a key that is equal for claims whose subtrees have equal splits, sizes and
        values.

        Such claims are worked out once, which makes exact play quick on a vast tree.
        """
        return cast(Hashable, claim)


class Tree(TreeStructure):
    """A tree whose truth is known. A subclass defines `root`, `depth`, `split` and `check`."""

    @abstractmethod
    def split(self, claim: Claim) -> Split | None:
        """Returns the claim's parts, or None if it is a leaf."""

    @abstractmethod
    def check(self, leaf: Claim) -> bool:
        """Returns the leaf's true value."""

    def is_leaf(self, claim: Claim) -> bool:
        return self.split(claim) is None

    def allows(self, claim: Claim, split: Split) -> bool:
        """Returns whether the true values of these parts always give the claim's true value."""
        return split == self.split(claim)

    def value(self, claim: Claim) -> bool:
        def of(split: Split | None) -> bool:
            return split.combiner(self.values(split)) if split else self.check(claim)

        return self._cached("value", claim, of)

    def values(self, split: Split) -> Values:
        return tuple(map(self.value, split.parts))

    def size(self, claim: Claim) -> int:
        """Returns the cost of checking the claim in full."""
        return self._cached("size", claim, lambda s: sum(map(self.size, s.parts)) if s else 1)

    def stability(self, claim: Claim) -> float:
        """Returns the least safe rho: the greatest fractional block sensitivity in the subtree."""

        def of(split: Split | None) -> float:
            if not split:
                return 0.0
            own = split.combiner.sensitivity(self.values(split)).fbs
            return max(own, *map(self.stability, split.parts))

        return self._cached("stability", claim, of)

    def guess(self, claim: Claim) -> float:
        """Returns the probability that the claim is true, for a player who has not checked."""
        return 0.5

    def guess_parts(self, split: Split, chance: float) -> Joint:
        """Returns that player's belief about a claim's parts, if the claim has this `chance`."""
        return reweighted(independent(list(map(self.guess, split.parts))), split.combiner, chance)

    def height(self, claim: Claim) -> int:
        return self._cached(
            "height", claim, lambda s: 1 + max(map(self.height, s.parts)) if s else 0
        )

    def fingerprint(self, claim: Claim) -> str:
        """Returns a digest of everything in the subtree that a game depends on."""

        def of(split: Split | None) -> str:
            own = self.size(claim), float(self.guess(claim)), bool(self.value(claim))
            return digest(
                own, split and (str(split.combiner), list(map(self.fingerprint, split.parts)))
            )

        return self._cached("fingerprint", claim, of)

    @cached_property
    def _cache(self) -> defaultdict[str, dict[Hashable, Any]]:
        return defaultdict(dict)

    def _cached[T](self, what: str, claim: Claim, work: Callable[[Split | None], T]) -> T:
        known: dict[Hashable, T] = self._cache[what]
        if (shape := self.shape(claim)) not in known:
            refuse_many_shapes(len(known))
            known[shape] = work(self.split(claim))
        return known[shape]


def refuse_many_shapes(count: int) -> None:
    if count > MAX_SHAPES:
        raise InputError(
            f"This tree has over {MAX_SHAPES:,} different claims, too many to work out exactly. "
            "Make it smaller or, in Python, give it a `shape` method."
        )
