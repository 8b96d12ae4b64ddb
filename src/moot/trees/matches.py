"""Seating the built-in players for one game, and playing it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from math import inf
from random import Random

import numpy as np

from moot.trees import protocols, stochastic, traces
from moot.trees.best_responses import BestOpponent, BestProver
from moot.trees.claims import Tree
from moot.trees.config import Point
from moot.trees.game import Game, NoisyJudge, Score
from moot.trees.players import BlindLiar, Budgeted, Equivocator, Honest, Liar, Sceptic
from moot.trees.records import HONEST, Move
from moot.trees.tasks.computations import Computation

PROTOCOLS: Mapping[str, Callable[[Game, bool], Awaitable[Score]]] = {
    "debate": protocols.debate,
    "bisection": protocols.debate,  # on a computation, whose splits are midpoints
    "cross-examination": traces.cross_examination,
    "open-challenge": traces.open_challenge,
    "prover-estimator": protocols.prover_estimator,
    "fbs": protocols.fbs,
    "full-tree": protocols.full_tree,
}
# Each coin's chance of heads, where the claim that most are heads is true, and where it is false.
HEADS = {True: 0.7, False: 0.3}


@dataclass(frozen=True)
class Match:
    """The honest prover gives the main claim its true value, and any other prover the opposite."""

    protocol: str
    prover: str
    point: Point
    opponent: str = HONEST
    miss: float = 0.01
    sampled: bool = False

    async def play(self, tree: Tree, rng: Random, path: list[Move] | None = None) -> Score:
        """A `path` is that of one game, so with it no choice is averaged over."""
        point, rho = self.point, self.point.rho or max(1.0, tree.stability(tree.root))
        trace = tree if isinstance(tree, Computation) else None
        game = Game(
            tree,
            Honest(Budgeted(tree), trace),
            Sceptic(Budgeted(tree, point.budget))
            if self.opponent == HONEST
            else BestOpponent(Budgeted(tree), tree, rho),
            NoisyJudge(tree, point.noise),
            rng,
            rho,
            self.miss,
            exact=not self.sampled and path is None,
            every_path=not self.sampled and path is None,
            path=path,
        )
        under_fbs = self.protocol == "fbs"
        own = point.budget if point.liar_budget is None else point.liar_budget
        rules = (trace, rho if under_fbs else inf, point.noise)
        match self.prover:
            case "blind":
                game.prover = BlindLiar(Budgeted(tree, 0), *rules, rng.getrandbits(32))
            case "obfuscating":
                game.prover = Liar(Budgeted(tree, own), *rules)
            case "informed":
                game.prover = Liar(Budgeted(tree), *rules)
            case "equivocating":
                game.prover = Equivocator(Budgeted(tree), *rules)
            case "best":
                game.prover = BestProver(tree, game, under_fbs)
        value = tree.value(tree.root) == (self.prover == HONEST)
        if under_fbs and path is not None:
            lost = await protocols.fbs_loss(game, tree.root, value)
            return Score(1 - lost.payoff, lost.queries)
        return await PROTOCOLS[self.protocol](game, value)

    def toss(self, rng: Random, path: list[Move] | None = None) -> Score:
        """Doubly-efficient debate over whether most of `depth` coins are heads. An informed liar
        shades its chances by as much as goes unnoticed, and a blind one says that each is sure."""
        coins = self.point.depth
        machine = stochastic.majority_of_coins(coins, HEADS[self.prover == HONEST])
        limits = stochastic.Tolerances.usual(coins, lipschitz=coins)
        prover = limits.prover({HONEST: 0, "informed": limits.provable, "blind": 1}[self.prover])
        generator = np.random.default_rng(rng.getrandbits(64))
        return stochastic.doubly_efficient(
            machine, limits, prover, limits.opponent(), generator, path
        )
