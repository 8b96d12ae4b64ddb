"""Players who act on their beliefs, which come from checking a tree or from a language model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import inf, log
from typing import Protocol

from moot.hashing import rng_from
from moot.trees.claims import Claim, Split, Tree
from moot.trees.combiners import Joint, Values, assignments_giving, independent
from moot.trees.protocols import fbs_odds
from moot.trees.seats import Odds
from moot.trees.tasks.computations import Computation, State, advance

# Probabilities that differ by less than this count as equal, and none counts as less than this.
_ROUNDING = 1e-15


class Knowledge(Protocol):
    async def split(self, claim: Claim, value: bool | None) -> Split: ...
    async def chance(self, claim: Claim) -> float: ...
    async def joint(self, split: Split, chance: float) -> Joint: ...
    def size(self, claim: Claim) -> int: ...


@dataclass(frozen=True)
class Budgeted:
    """A player with this knowledge can check claims up to size `budget`, and guesses the rest."""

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


def uniform_over_best(scores: Sequence[float]) -> Odds:
    """Returns equal probabilities for the highest scores, and zero for the others."""
    best = [score >= max(scores) - _ROUNDING for score in scores]
    return [is_best / sum(best) for is_best in best]


@dataclass
class Honest:
    """A prover that says what it finds likeliest, and bets where the estimator differs most."""

    knows: Knowledge
    computation: Computation | None = None

    async def split(self, claim: Claim, value: bool | None) -> Split:
        return await self.knows.split(claim, value)

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        chances = [await self.knows.chance(part) for part in split.parts]
        sizes = list(map(self.knows.size, split.parts))

        def rank(values: Values) -> tuple[float, int]:
            """Ranks by likelihood, and then by how hard the doubtful parts are to check."""
            held = [p if said else 1 - p for said, p in zip(values, chances, strict=True)]
            hidden = sum(size for size, p in zip(sizes, held, strict=True) if p < 0.5)
            return round(sum(log(max(p, _ROUNDING)) for p in held), 9), hidden

        return max(self._candidates(split, value), key=rank, default=())

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        chance = await self.knows.chance(claim)
        return 1 if (chance > estimate if chance != estimate else chance >= 0.5) else -1

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        pairs = zip(split.parts, estimates, strict=True)
        return uniform_over_best(
            [abs(await self.knows.chance(part) - theirs) for part, theirs in pairs]
        )

    async def state(self, time: int, challenged: int | None) -> State:
        assert self.computation
        return self.computation.argued(time)

    def _candidates(self, split: Split, value: bool) -> Sequence[Values]:
        return assignments_giving(split.combiner, len(split.parts), value)


@dataclass
class Liar(Honest):
    """A prover that gives the likeliest values that support its claim and that `rho` allows.

    It bets on the judge's `noise` too. With full knowledge it is the informed liar, and on a budget
    it is the obfuscating one.
    """

    rho: float = inf
    noise: float = 0.0

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        chance = await self.knows.chance(claim)
        found = chance + is_leaf * self.noise * (1 - 2 * chance)
        return 1 if found >= estimate - _ROUNDING else -1

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        """Among equal errors it prefers a false part, where there is more left to win."""
        odds = await super().pursue(split, estimates, rounds)
        pairs = zip(split.parts, odds, strict=True)
        return uniform_over_best(
            [-await self.knows.chance(part) if p else -inf for part, p in pairs]
        )

    def _candidates(self, split: Split, value: bool) -> Sequence[Values]:
        candidates = super()._candidates(split, value)
        return [values for values in candidates if fbs_odds(split, values, self.rho)] or candidates


@dataclass
class BlindLiar(Liar):
    """A prover that gives any values that support its claim."""

    seed: Hashable = 0

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        rng = rng_from(self.seed, value, self.knows.size(claim))
        return rng.choice(self._candidates(split, value) or [()])


@dataclass
class Equivocator(Liar):
    """A prover that, once it knows which step is challenged, gives two consistent states."""

    async def state(self, time: int, challenged: int | None) -> State:
        assert self.computation
        if challenged == time - 1:
            return advance(self.computation.argued(challenged))
        return self.computation.argued(time)


@dataclass
class Sceptic:
    """An honest opponent, which challenges what it doubts most and states its true beliefs."""

    knows: Knowledge

    async def challenge(self, split: Split, values: Values) -> Odds:
        pairs = zip(split.parts, values, strict=True)
        return uniform_over_best(
            [abs(await self.knows.chance(part) - said) for part, said in pairs]
        )

    async def estimate(self, claim: Claim, value: bool) -> float:
        return await self.knows.chance(claim)

    async def estimate_parts(self, claim: Claim, estimate: float, split: Split) -> Joint:
        return await self.knows.joint(split, estimate)
