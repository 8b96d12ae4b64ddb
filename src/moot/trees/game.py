"""The referee of a game on a tree. It alone draws at random, and consults the judge."""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from random import Random
from typing import Any

from moot.errors import InputError
from moot.trees.claims import Claim, Split, Tree, TreeStructure, refuse_many_shapes
from moot.trees.combiners import MAX_WIDTH, Joint, Values
from moot.trees.records import Move, Part
from moot.trees.seats import ClaimJudge, Odds, Opponent, Prover


@dataclass(frozen=True, slots=True)
class Score:
    """The prover's payoff, and the number of queries to the judge."""

    payoff: float = 0.0
    queries: float = 0.0

    def __add__(self, other: Score) -> Score:
        return Score(self.payoff + other.payoff, self.queries + other.queries)


Round = Callable[..., Awaitable[Score]]


@dataclass(frozen=True)
class NoisyJudge:
    """A judge that is wrong on each query with probability `noise`, independently."""

    tree: Tree
    noise: float = 0.0
    split_queries: int = 0

    async def leaf(self, claim: Claim) -> float:
        return 1 - self.noise if self.tree.check(claim) else self.noise

    async def allows(self, claim: Claim, split: Split, value: bool) -> bool:
        return self.tree.allows(claim, split)


@dataclass
class Game:
    """The state of one game, and the referee's actions in it.

    Attributes:
        rho: The stability that the protocol assumes.
        miss: The probability with which FBS debate may accept a lie.
        exact: Whether each random draw is replaced by its expectation.
        every_path: Whether the choice of a part is too. Players must then act alike on claims of
            one shape.
        path: If given, each move is appended to it.
        one_way_splits: If False, a split that is bet on must be equivalent to its claim.
        forfeited: Whether the judge has rejected a split.
    """

    tree: TreeStructure
    prover: Prover
    opponent: Opponent
    judge: ClaimJudge
    rng: Random = field(default_factory=lambda: Random(0))
    rho: float = 1.0
    miss: float = 0.01
    exact: bool = True
    every_path: bool = True
    path: list[Move] | None = None
    one_way_splits: bool = True
    forfeited: bool = field(default=False, init=False)
    _scores: dict[Hashable, Score] = field(default_factory=dict)

    def draw(self, chance: float) -> float:
        return chance if self.exact else float(self.rng.random() < chance)

    async def ask_judge(self, leaf: Claim) -> float:
        return self.draw(await self.judge.leaf(leaf))

    async def settle(self, leaf: Claim, value: bool) -> Score:
        """Asks the judge about a leaf. The prover wins if the judge agrees with its `value`."""
        found = await self.ask_judge(leaf)
        self.note(leaf, value, f"The judge finds it {'true' if found >= 0.5 else 'false'}.")
        return Score(found if value else 1 - found, 1)

    async def split(self, claim: Claim, value: bool) -> tuple[Split | None, Score]:
        """Returns the prover's split, or None if the judge rejects it, and the ruling's cost."""
        split, cost = await self._proposed(claim, value), Score(0, self.judge.split_queries)
        if await self.judge.allows(claim, split, value):
            return split, cost
        self._forfeit(claim, value, split)
        return None, cost

    async def split_to_bet(
        self, claim: Claim, estimate: float, value: bool | None
    ) -> tuple[Split | None, Score]:
        """Acts as `split` does, but asks the judge which values of the claim the parts can show.

        They must show the `value` that is being defended or, if there is none, either value.
        """
        split, cost, shows = await self._proposed(claim, None), Score(), list[bool]()
        for way in (False, True) if value is False else (True, False):
            cost += Score(0, self.judge.split_queries)
            if await self.judge.allows(claim, split, way):
                shows.append(way)
            elif way is value:
                break
        if len(shows) == 2:
            return split, cost
        if shows and self.one_way_splits:
            return replace(split, shows=tuple(shows)), cost
        self._forfeit(claim, estimate, split)
        return None, cost

    async def _proposed(self, claim: Claim, value: bool | None) -> Split:
        split = await self.prover.split(claim, value)
        if not 0 < len(split.parts) <= MAX_WIDTH:
            raise InputError(f"A claim needs 1 to {MAX_WIDTH} parts, not {len(split.parts)}.")
        return split

    def _forfeit(self, claim: Claim, stance: float, split: Split) -> None:
        self.forfeited = True
        self.note(claim, stance, "These parts do not yield the claim, so the prover loses.", split)

    async def values(self, claim: Claim, value: bool, split: Split) -> Values | None:
        values = tuple(await self.prover.values(claim, value, split))
        if len(values) == len(split.parts) and split.combiner(values) == value:
            return values
        self.note(claim, value, "Its values do not yield the claim, so the prover loses.", split)
        return None

    async def estimate(self, value: bool) -> float:
        estimate = await self.opponent.estimate(self.tree.root, value)
        _check_chances("An estimate", (estimate, 1 - estimate))
        return estimate

    async def estimate_parts(self, claim: Claim, estimate: float, split: Split) -> Joint:
        joint = dict(await self.opponent.estimate_parts(claim, estimate, split))
        _check_chances("The estimator's joint distribution", joint.values())
        return joint

    async def sign(self, claim: Claim, estimate: float) -> int:
        sign = await self.prover.sign(claim, estimate, self.tree.is_leaf(claim))
        if sign not in (-1, 0, 1):
            raise InputError(f"A prover's sign is -1, 0 or 1, not {sign!r}.")
        return sign

    def pick(self, odds: Odds) -> int:
        _check_chances("A player's odds", odds)
        return self.rng.choices(range(len(odds)), odds)[0]

    async def follow(
        self, round: Round, split: Split, stances: Sequence[Any], odds: Odds, *more: Hashable
    ) -> Score:
        """Plays the next `round` on one of the parts, with its stance: a value or an estimate."""
        if not self.every_path:
            chosen = self.pick(odds)
            if self.path:
                self.path[-1] = self.path[-1].choosing(chosen, stances)
            return await round(self, split.parts[chosen], stances[chosen], *more)
        _check_chances("A player's odds", odds)
        payoff = queries = 0.0
        for part, stance, chance in zip(split.parts, stances, odds, strict=True):
            if chance:
                score = await self.once(round, part, stance, *more)
                payoff, queries = payoff + chance * score.payoff, queries + chance * score.queries
        return Score(payoff, queries)

    async def once(self, round: Round, claim: Claim, *more: Hashable) -> Score:
        """Plays a `round`, or returns its score on an earlier claim of the same shape."""
        if (key := (round, self.tree.shape(claim), *more)) not in self._scores:
            refuse_many_shapes(len(self._scores) // 4)
            self._scores[key] = await round(self, claim, *more)
        return self._scores[key]

    def note(
        self, claim: Claim, stance: float, remark: str = "", split: Split | None = None
    ) -> None:
        if self.path is not None:
            parts = tuple(map(self._part, split.parts if split else ()))
            rule = str(split.combiner) if split else ""
            self.path.append(Move(self._part(claim, stance), remark, rule, parts))

    def _part(self, claim: Claim, stance: float | None = None) -> Part:
        truth = self.tree.value(claim) if isinstance(self.tree, Tree) else None
        return Part(self.tree.text(claim), truth, stance)


def _check_chances(what: str, chances: Iterable[float]) -> None:
    listed = list(chances)
    if not (min(listed, default=-1) >= -1e-9 and isclose(sum(listed), 1, abs_tol=1e-6)):
        raise InputError(f"{what} must be chances that sum to 1, not {listed}.")
