"""A long computation, as the claim that it leads from one state to another."""

from collections.abc import Hashable
from functools import cached_property, lru_cache
from math import isqrt
from typing import NamedTuple

from moot.trees.claims import Claim, Split
from moot.trees.combiners import all_of
from moot.trees.tasks.conjunctions import Conjunction

State = int


class Segment(NamedTuple):
    """The claim that state `first`, after `start` steps, leads to `last`, after `end` steps."""

    start: int
    end: int
    first: State
    last: State

    def halves(self, middle: State) -> Split:
        at = self.middle
        before = Segment(self.start, at, self.first, middle)
        return Split(all_of(2), (before, Segment(at, self.end, middle, self.last)))

    @property
    def middle(self) -> int:
        return (self.start + self.end) // 2


def advance(state: State, steps: int = 1) -> State:
    """Each step is one to one on 64 bits, so that a wrong state never becomes right again."""
    for _ in range(steps):
        state = ((state ^ state >> 29) * 0xBF58476D1CE4E5B9 + 1) & 2**64 - 1
    return state


class _Trace:
    """The states from step `start` on. To save memory, it keeps about the square root of them."""

    def __init__(self, state: State, start: int, end: int) -> None:
        self._start, self._stride = start, isqrt(end - start) + 1
        self._kept = [state]
        self.at = lru_cache(maxsize=1024)(self._at)

    def _at(self, time: int) -> State:
        index, rest = divmod(time - self._start, self._stride)
        while len(self._kept) <= index:
            self._kept.append(advance(self._kept[-1], self._stride))
        return advance(self._kept[index], rest)


_true_trace = lru_cache(maxsize=2)(_Trace)


class Computation(Conjunction):
    """An argument that is a trace of states. With a `flaw`, one bit is flipped after that step."""

    def __init__(self, steps: int, flaw: int | None) -> None:
        super().__init__(steps, flaw)
        self._true = _true_trace(1, 0, steps)
        if flaw is not None:
            self._flawed = _Trace(self._true.at(flaw + 1) ^ 1, flaw + 1, steps)

    @cached_property
    def root(self) -> Claim:
        return Segment(0, self.leaves, self.argued(0), self.argued(self.leaves))

    def argued(self, time: int) -> State:
        return (self._true if self.flaw is None or time <= self.flaw else self._flawed).at(time)

    def text(self, claim: Claim) -> str:
        return f"{claim.first} at step {claim.start:,} leads to {claim.last} at {claim.end:,}."

    def split(self, claim: Claim) -> Split | None:
        return None if self.is_leaf(claim) else claim.halves(self.argued(claim.middle))

    def allows(self, claim: Claim, split: Split) -> bool:
        """The prover may state any midpoint."""
        return bool(split == claim.halves(split.parts[0].last))

    def check(self, leaf: Claim) -> bool:
        return bool(advance(leaf.first) == leaf.last)

    def value(self, claim: Claim) -> bool:
        if claim.first == self._true.at(claim.start):
            return bool(claim.last == self._true.at(claim.end))
        if claim.first == self.argued(claim.start):
            return bool(claim.last == self.argued(claim.end))
        return bool(claim.last == advance(claim.first, claim.end - claim.start))

    def shape(self, claim: Claim) -> Hashable:
        as_argued = (claim.first, claim.last) == (self.argued(claim.start), self.argued(claim.end))
        return super().shape(claim) if as_argued else claim
