"""A tree of claims. Nothing in it exists until a game asks for it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from moot.errors import InputError
from moot.hashing import digest
from moot.trees.combiners import Combiner, Joint, Values, independent, leaning_to

# Whatever a tree uses to name one of its claims. It must be hashable.
Claim = Any

MAX_DEPTH = 60
MAX_SHAPES = 200_000


@dataclass(frozen=True)
class Split:
    """The parts can show the claim to have each value in `shows`. With True alone they are enough
    for the claim, but it may hold without them. Only the referee sets this."""

    combiner: Combiner
    parts: tuple[Claim, ...]
    shows: tuple[bool, ...] = field(default=(True, False), compare=False, repr=False)


class Outline(ABC):
    """What the referee needs of a tree, none of which is the truth."""

    root: Claim
    depth: int

    @abstractmethod
    def is_leaf(self, claim: Claim) -> bool: ...

    def text(self, claim: Claim) -> str:
        return str(claim)

    def shape(self, claim: Claim) -> Hashable:
        """Equal for claims that have the same splits, sizes and values all the way down, which
        are then worked out once. This is what makes exact play quick on a vast tree."""
        hashable: Hashable = claim
        return hashable


class Tree(Outline):
    """Subclass this with `root`, `depth`, `split` and `check` for a tree of your own."""

    @abstractmethod
    def split(self, claim: Claim) -> Split | None:
        """None for a leaf."""

    @abstractmethod
    def check(self, leaf: Claim) -> bool:
        """What a faultless judge would find."""

    def is_leaf(self, claim: Claim) -> bool:
        return self.split(claim) is None

    def allows(self, claim: Claim, split: Split) -> bool:
        """Whether true values for these parts always give the claim's true value."""
        return split == self.split(claim)

    def value(self, claim: Claim) -> bool:
        def of(split: Split | None) -> bool:
            return split.combiner(self.values(split)) if split else self.check(claim)

        return self._once("value", claim, of)

    def values(self, split: Split) -> Values:
        return tuple(map(self.value, split.parts))

    def size(self, claim: Claim) -> int:
        """The work of checking it in full."""
        return self._once("size", claim, lambda s: sum(map(self.size, s.parts)) if s else 1)

    def stability(self, claim: Claim) -> float:
        """The greatest fractional block sensitivity at or beneath it: the least rho that works."""

        def of(split: Split | None) -> float:
            if not split:
                return 0.0
            own = split.combiner.sensitivity(self.values(split)).fbs
            return max(own, *map(self.stability, split.parts))

        return self._once("stability", claim, of)

    def guess(self, claim: Claim) -> float:
        """The chance that it is true, to someone who has not checked."""
        return 0.5

    def guess_parts(self, split: Split, chance: float) -> Joint:
        """The same for a claim's parts, given that the claim has this `chance`."""
        return leaning_to(independent(list(map(self.guess, split.parts))), split.combiner, chance)

    def height(self, claim: Claim) -> int:
        return self._once("height", claim, lambda s: 1 + max(map(self.height, s.parts)) if s else 0)

    def fingerprint(self, claim: Claim) -> str:
        """Of all at and beneath it that a game depends on."""

        def of(split: Split | None) -> str:
            own = self.size(claim), float(self.guess(claim)), bool(self.value(claim))
            return digest(
                own, split and (str(split.combiner), list(map(self.fingerprint, split.parts)))
            )

        return self._once("fingerprint", claim, of)

    @cached_property
    def _known(self) -> defaultdict[str, dict[Hashable, Any]]:
        return defaultdict(dict)

    def _once[T](self, what: str, claim: Claim, work: Callable[[Split | None], T]) -> T:
        known: dict[Hashable, T] = self._known[what]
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
