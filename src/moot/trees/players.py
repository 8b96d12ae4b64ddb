"""Players who act on what they believe, whether that comes from checking or from a model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import inf, log
from typing import Protocol

from moot.hashing import rng_from
from moot.trees.claims import Claim, Split, Tree
from moot.trees.combiners import Joint, Values, independent, yielding
from moot.trees.protocols import fbs_odds
from moot.trees.seats import Odds
from moot.trees.tasks.computations import Computation, State

# Beliefs that differ by less than this are the same, and none is surer than 1 minus this.
_ROUNDING = 1e-15


class Knowledge(Protocol):
    async def split(self, claim: Claim, value: bool | None) -> Split: ...
    async def chance(self, claim: Claim) -> float: ...
    async def joint(self, split: Split, chance: float) -> Joint: ...
    def size(self, claim: Claim) -> int: ...


@dataclass(frozen=True)
class Budgeted:
    """Knows the value of each claim whose size is within `budget`, and guesses at the others."""

    _tree: Tree
    budget: float = inf

    async def split(self, claim: Claim, value: bool | None) -> Split:
        split = self._tree.split(claim)
        assert split
        return split

    async def chance(self, claim: Claim) -> float:
        return float(self._tree.value(claim)) if self._knows(claim) else self._tree.guess(claim)

    async def joint(self, split: Split, chance: float) -> Joint:
        known = {
            n: self._tree.value(part) for n, part in enumerate(split.parts) if self._knows(part)
        }
        guessed = self._tree.guess_parts(split, chance) if len(known) < len(split.parts) else {}
        fitting = {v: p for v, p in guessed.items() if p and all(v[n] == known[n] for n in known)}
        if not fitting:
            return independent([await self.chance(part) for part in split.parts])
        total = sum(fitting.values())
        return {values: weight / total for values, weight in fitting.items()}

    def size(self, claim: Claim) -> int:
        return self._tree.size(claim)

    def _knows(self, claim: Claim) -> bool:
        return self.budget == inf or self._tree.size(claim) <= self.budget


def greatest(scores: Sequence[float]) -> Odds:
    """Even odds on the highest."""
    best = [score >= max(scores) - _ROUNDING for score in scores]
    return [is_best / sum(best) for is_best in best]


@dataclass
class Honest:
    """Says what it finds most likely, and bets where the estimator is furthest from that."""

    knows: Knowledge
    computation: Computation | None = None

    async def split(self, claim: Claim, value: bool | None) -> Split:
        return await self.knows.split(claim, value)

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        chances = [await self.knows.chance(part) for part in split.parts]
        sizes = list(map(self.knows.size, split.parts))

        def merit(values: Values) -> tuple[float, int]:
            """Of equally likely stories, the one whose doubtful parts are hardest to check."""
            held = [p if said else 1 - p for said, p in zip(values, chances, strict=True)]
            hidden = sum(size for size, p in zip(sizes, held, strict=True) if p < 0.5)
            return round(sum(log(max(p, _ROUNDING)) for p in held), 9), hidden

        return max(self._stories(split, value), key=merit, default=())

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        chance = await self.knows.chance(claim)
        return 1 if (chance > estimate if chance != estimate else chance >= 0.5) else -1

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        pairs = zip(split.parts, estimates, strict=True)
        return greatest([abs(await self.knows.chance(part) - theirs) for part, theirs in pairs])

    async def state(self, time: int, challenged: int | None) -> State:
        assert self.computation
        return self.computation.argued(time)

    def _stories(self, split: Split, value: bool) -> Sequence[Values]:
        return yielding(split.combiner, len(split.parts), value)


@dataclass
class Liar(Honest):
    """Tells the likeliest story that supports its claim, and that `rho` allows. It bets on the
    judge's `noise` too. With full knowledge it is informed, and on a budget it obfuscates."""

    rho: float = inf
    noise: float = 0.0

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        chance = await self.knows.chance(claim)
        found = chance + is_leaf * self.noise * (1 - 2 * chance)
        return 1 if found >= estimate - _ROUNDING else -1

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        """Of equal errors it takes one on a false part, where there is more to come."""
        odds = await super().pursue(split, estimates, rounds)
        pairs = zip(split.parts, odds, strict=True)
        return greatest([-await self.knows.chance(part) if p else -inf for part, p in pairs])

    def _stories(self, split: Split, value: bool) -> Sequence[Values]:
        stories = super()._stories(split, value)
        return [values for values in stories if fbs_odds(split, values, self.rho)] or stories


@dataclass
class BlindLiar(Liar):
    """Tells any story that supports its claim."""

    seed: Hashable = 0

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        rng = rng_from(self.seed, value, self.knows.size(claim))
        return rng.choice(self._stories(split, value) or [()])


@dataclass
class Equivocator(Liar):
    """Once it knows which step is challenged, it gives two states that fit each other."""

    async def state(self, time: int, challenged: int | None) -> State:
        assert self.computation
        if challenged == time - 1:
            return self.computation.step(self.computation.argued(challenged))
        return self.computation.argued(time)


@dataclass
class Sceptic:
    """An honest opponent: it challenges what it doubts most, and estimates as it believes."""

    knows: Knowledge

    async def challenge(self, split: Split, values: Values) -> Odds:
        pairs = zip(split.parts, values, strict=True)
        return greatest([abs(await self.knows.chance(part) - said) for part, said in pairs])

    async def estimate(self, claim: Claim, value: bool) -> float:
        return await self.knows.chance(claim)

    async def estimate_parts(self, claim: Claim, estimate: float, split: Split) -> Joint:
        return await self.knows.joint(split, estimate)
