"""A long computation, as the claim that it leads from one state to another."""

from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache
from math import isqrt
from typing import Any, NamedTuple

from moot.trees.claims import Claim, Split
from moot.trees.combiners import all_of
from moot.trees.tasks.conjunctions import Conjunction

State = Any


class Stretch(NamedTuple):
    """From state `first`, after `start` steps, it reaches `last`, after `end` steps."""

    start: int
    end: int
    first: State
    last: State

    def halves(self, middle: State) -> Split:
        at = self.middle
        before = Stretch(self.start, at, self.first, middle)
        return Split(all_of(2), (before, Stretch(at, self.end, middle, self.last)))

    @property
    def middle(self) -> int:
        return (self.start + self.end) // 2


def scramble(state: int) -> int:
    """One to one on 64 bits, so that a wrong state never becomes right again."""
    return ((state ^ state >> 29) * 0xBF58476D1CE4E5B9 + 1) & 2**64 - 1


class _Trace:
    """The states from step `start` on. Only about the square root of them are kept."""

    def __init__(self, step: Callable[[State], State], state: State, start: int, end: int) -> None:
        self._step, self._start, self._stride = step, start, isqrt(end - start) + 1
        self._kept = [state]
        self.at = lru_cache(maxsize=1024)(self._at)

    def _at(self, time: int) -> State:
        index, rest = divmod(time - self._start, self._stride)
        while len(self._kept) <= index:
            self._kept.append(_run(self._step, self._kept[-1], self._stride))
        return _run(self._step, self._kept[index], rest)


_true_trace = lru_cache(maxsize=2)(_Trace)


def _run(step: Callable[[State], State], state: State, steps: int) -> State:
    for _ in range(steps):
        state = step(state)
    return state


class Computation(Conjunction):
    """The argument is a trace. With a `flaw`, the state after that step is passed to `corrupt`."""

    def __init__(
        self,
        steps: int,
        flaw: int | None,
        step: Callable[[State], State] = scramble,
        start: State = 1,
        corrupt: Callable[[State], State] = lambda state: state ^ 1,
    ) -> None:
        super().__init__(steps, flaw)
        self.step, self._true = step, _true_trace(step, start, 0, steps)
        if flaw is not None:
            self._flawed = _Trace(step, corrupt(self._true.at(flaw + 1)), flaw + 1, steps)

    @cached_property
    def root(self) -> Claim:
        return Stretch(0, self.leaves, self.argued(0), self.argued(self.leaves))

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
        return bool(self.step(leaf.first) == leaf.last)

    def value(self, claim: Claim) -> bool:
        if claim.first == self._true.at(claim.start):
            return bool(claim.last == self._true.at(claim.end))
        if claim.first == self.argued(claim.start):
            return bool(claim.last == self.argued(claim.end))
        return bool(claim.last == _run(self.step, claim.first, claim.end - claim.start))

    def shape(self, claim: Claim) -> Hashable:
        as_argued = (claim.first, claim.last) == (self.argued(claim.start), self.argued(claim.end))
        return super().shape(claim) if as_argued else claim
