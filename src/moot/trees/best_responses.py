"""Best responses, by players who know the truth and the other side's strategy."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from moot.trees.claims import Claim, Split, Tree, refuse_many_shapes
from moot.trees.combiners import Joint, Values, assignments_giving, chance_of, solve_sensitivity
from moot.trees.game import Game
from moot.trees.players import Budgeted, Equivocator, Sceptic, uniform_over_best
from moot.trees.protocols import bet, fbs_odds
from moot.trees.seats import Odds
from moot.trees.tasks.computations import Computation


class BestProver(Equivocator):
    """Plays by backward induction, against the opponent or, `under_fbs`, the linear programme."""

    def __init__(self, tree: Tree, game: Game, under_fbs: bool) -> None:
        super().__init__(Budgeted(tree), tree if isinstance(tree, Computation) else None)
        self._under_fbs = under_fbs
        self._lookahead = replace(
            game, prover=self, exact=True, every_path=True, path=None, _scores={}
        )
        self._best: dict[Hashable, tuple[float, Values]] = {}

    async def values(self, claim: Claim, value: bool, split: Split) -> Values:
        return (await self._defence(claim, value))[1]

    async def sign(self, claim: Claim, estimate: float, is_leaf: bool) -> int:
        game = self._lookahead
        if is_leaf:
            return 1 if await game.judge.leaf(claim) >= estimate else -1
        split = await self.split(claim, True)
        joint = await game.estimate_parts(claim, estimate, split)
        return 1 if chance_of(split.combiner, joint) >= estimate else -1

    async def pursue(self, split: Split, estimates: Sequence[float], rounds: int) -> Odds:
        pairs = zip(split.parts, estimates, strict=True)
        return uniform_over_best(
            [(await self._lookahead.once(bet, *pair, rounds)).payoff for pair in pairs]
        )

    async def _defence(self, claim: Claim, value: bool) -> tuple[float, Values]:
        """Returns the best probability of winning from here, and the values that achieve it."""
        game = self._lookahead
        if game.tree.is_leaf(claim):
            return (await game.settle(claim, value)).payoff, ()
        if (key := (game.tree.shape(claim), value)) not in self._best:
            refuse_many_shapes(len(self._best) // 2)
            split = await self.split(claim, value)
            candidates = assignments_giving(split.combiner, len(split.parts), value)
            tried = [(await self._chance(split, values), values) for values in candidates]
            self._best[key] = max(tried, default=(0.0, ()))
        return self._best[key]

    async def _chance(self, split: Split, values: Values) -> float:
        game = self._lookahead
        if self._under_fbs:
            odds = fbs_odds(split, values, game.rho) or [0.0] * len(values)
        else:
            odds = await game.opponent.challenge(split, values)
        ways = zip(odds, split.parts, values, strict=True)
        return sum([chance * (await self._defence(*way))[0] for chance, *way in ways if chance])


@dataclass
class BestOpponent(Sceptic):
    """An opponent that misleads an honest prover wherever that pays.

    It pays exactly where a step is less stable than `rho`. There the opponent states the belief
    with the least error that is sure of the wrong result.
    """

    tree: Tree
    rho: float
    _misleads: bool = True

    async def estimate(self, claim: Claim, value: bool) -> float:
        self._misleads = value == self.tree.value(claim)
        return await super().estimate(claim, value)

    async def estimate_parts(self, claim: Claim, estimate: float, split: Split) -> Joint:
        values = self.tree.values(split)
        if self._misleads and not fbs_odds(split, values, self.rho):
            return solve_sensitivity(split.combiner, values)[1]
        return {values: 1.0}
