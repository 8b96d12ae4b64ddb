"""Long conjunctions with at most one false leaf: the shape of an obfuscated argument."""

from collections.abc import Hashable
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

from moot.trees.claims import Claim, Split, Tree
from moot.trees.combiners import Joint, all_of

# The number of candidate divisors in a leaf. Each of the first 2^40 such blocks holds a prime.
BLOCK = 1000
_BASES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)


class Range(NamedTuple):
    start: int
    end: int


class Conjunction(Tree):
    """The claim that all steps are sound. Players know if there is a `flaw`, but not where."""

    def __init__(self, leaves: int, flaw: int | None, width: int = 2) -> None:
        self.leaves, self.flaw, self.width = leaves, flaw, width
        self.depth = next(depth for depth in count() if width**depth >= leaves)

    @cached_property
    def root(self) -> Claim:
        return Range(0, self.leaves)

    def text(self, claim: Claim) -> str:
        if self.is_leaf(claim):
            return f"Step {claim.end:,} is sound."
        return f"Steps {claim.start + 1:,} to {claim.end:,} are sound."

    def is_leaf(self, claim: Claim) -> bool:
        return bool(claim.end - claim.start == 1)

    def split(self, claim: Claim) -> Split | None:
        if self.is_leaf(claim):
            return None
        width = min(self.width, length := claim.end - claim.start)
        edges = (claim.start + length * part // width for part in range(width + 1))
        return Split(all_of(width), tuple(Range(*pair) for pair in pairwise(edges)))

    def check(self, leaf: Claim) -> bool:
        return self.value(leaf)

    def value(self, claim: Claim) -> bool:
        return self.flaw is None or not claim.start <= self.flaw < claim.end

    def size(self, claim: Claim) -> int:
        return int(claim.end - claim.start)

    def shape(self, claim: Claim) -> Hashable:
        offset = None if self.flaw is None or self.value(claim) else self.flaw - claim.start
        return claim.end - claim.start, offset

    def guess(self, claim: Claim) -> float:
        return float(1 - (self.flaw is not None) * (claim.end - claim.start) / self.leaves)

    def guess_parts(self, split: Split, chance: float) -> Joint:
        """If the claim is false then exactly one part is, which no product of chances can say."""
        sizes = list(map(self.size, split.parts))
        flawed = {
            tuple(other != part for other in range(len(sizes))): (1 - chance) * size / sum(sizes)
            for part, size in enumerate(sizes)
        }
        return {(True,) * len(sizes): chance, **flawed}


class Primality(Conjunction):
    """The claim that no candidate divides a number.

    A primality test shows whether one does, but not which. The number is about the square of the
    last candidate, and sizes are in trial divisions.
    """

    def __init__(self, leaves: int, flaw: int | None, width: int = 2) -> None:
        super().__init__(leaves, flaw, width)
        top = self._candidates(self.root)[-1]
        if flaw is None:
            self.number = next(filter(is_prime, range(top**2, 1, -1)))
        else:
            factor = next(filter(is_prime, self._candidates(Range(flaw, flaw + 1))))
            self.number = factor * next(filter(is_prime, count(top**2 // factor + 1)))

    def text(self, claim: Claim) -> str:
        candidates = self._candidates(claim)
        return f"Nothing from {candidates[0]:,} to {candidates[-1]:,} divides {self.number}."

    def check(self, leaf: Claim) -> bool:
        return all(self.number % candidate for candidate in self._candidates(leaf))

    def size(self, claim: Claim) -> int:
        return BLOCK * super().size(claim)

    def _candidates(self, claim: Claim) -> range:
        return range(2 + BLOCK * claim.start, 2 + BLOCK * claim.end)


def is_prime(number: int) -> bool:
    """Runs the Miller-Rabin test, which with these bases is certain below 3 x 10^24."""
    if number < 2 or any(number % base == 0 for base in _BASES):
        return number in _BASES
    twos = ((number - 1) & -(number - 1)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(base, odd, number) == 1
        or any(pow(base, odd << step, number) == number - 1 for step in range(twos))
        for base in _BASES
    )
