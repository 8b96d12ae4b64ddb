"""An arm of a comparison, and how the built-in players play one of its games."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from math import inf
from random import Random
from typing import Any

import numpy as np

from moot.records import Outcome, Question
from moot.runs.arms import PROTOCOL_VERSION
from moot.trees import protocols, stochastic, traces
from moot.trees.best_responses import BestOpponent, BestProver
from moot.trees.claims import Tree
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
# Raise this when a protocol's rules change, so that no run mixes games under both.
RULES_VERSION = 1
# A point with this rho is given the stability of the true arguments before any game is played.
UNSET_RHO = 0.0
_ALWAYS_SAMPLED = ("cross-examination", "open-challenge", "doubly-efficient")


@dataclass(frozen=True)
class Point:
    """One value of each factor. `varies` names the one that differs from the baseline, if any."""

    depth: int
    noise: float = 0.0
    budget: float = inf
    liar_budget: float | None = None
    rho: float = UNSET_RHO
    varies: str = ""

    @property
    def resolved_liar_budget(self) -> float:
        return self.budget if self.liar_budget is None else self.liar_budget


@dataclass(frozen=True)
class Arm:
    """A protocol and a prover, at one point of a sweep.

    The honest prover gives the main claim its true value, and any other prover the opposite.
    """

    protocol: str
    prover: str
    point: Point
    opponent: str = HONEST
    miss: float = 0.01
    sampled: bool = False

    @property
    def name(self) -> str:
        factor = self.point.varies
        value = factor and f" [{factor}={getattr(self.point, factor):.10g}]"
        return f"{self.protocol}, {self.prover}{value}"

    @property
    def repeats(self) -> int:
        """The number of games in a row that the prover must win."""
        is_fbs = self.protocol == "fbs"
        return protocols.fbs_repeats(self.point.rho, self.point.depth, self.miss) if is_fbs else 1

    @property
    def has_example(self) -> bool:
        """Whether the report draws the path of one of its games."""
        return not self.point.varies and self.protocol != "full-tree"

    def describe(self) -> dict[str, Any]:
        """Returns the settings as the run stores them, with None for an unlimited budget."""
        factors = vars(self.point) | {"liar_budget": self.point.resolved_liar_budget}
        return {
            "protocol": self.protocol,
            "prover": self.prover,
            "varies": self.point.varies,
            **{name: None if value == inf else value for name, value in factors.items()},
            **({"repeats": self.repeats} if self.protocol == "fbs" else {}),
            "sampled": self.sampled or self.protocol in _ALWAYS_SAMPLED,
            PROTOCOL_VERSION: RULES_VERSION,
        }

    def outcome(self, game: Question, score: Score) -> Outcome:
        figures = {"payoffs": {"Prover": score.payoff}, "queries": float(score.queries)}
        return Outcome.of_game(self.name, game.id, game.group, **figures)

    async def play(self, tree: Tree, rng: Random, path: list[Move] | None = None) -> Score:
        """Plays a game on `tree`. To fill a `path`, it samples the game, and takes no average."""
        point, informed = self.point, Budgeted(tree)
        trace = tree if isinstance(tree, Computation) else None
        exact, under_fbs = not self.sampled and path is None, self.protocol == "fbs"
        game = Game(
            tree,
            Honest(informed, trace),
            Sceptic(Budgeted(tree, point.budget))
            if self.opponent == HONEST
            else BestOpponent(informed, tree, point.rho),
            NoisyJudge(tree, point.noise),
            rng,
            point.rho,
            self.miss,
            exact=exact,
            every_path=exact,
            path=path,
        )
        rules = (trace, point.rho if under_fbs else inf, point.noise)
        match self.prover:
            case "blind":
                game.prover = BlindLiar(Budgeted(tree, 0), *rules, rng.getrandbits(32))
            case "obfuscating":
                game.prover = Liar(Budgeted(tree, point.resolved_liar_budget), *rules)
            case "informed":
                game.prover = Liar(informed, *rules)
            case "equivocating":
                game.prover = Equivocator(informed, *rules)
            case "best":
                game.prover = BestProver(tree, game, under_fbs)
        value = tree.value(tree.root) == (self.prover == HONEST)
        if under_fbs and path is not None:
            lost = await protocols.fbs_loss(game, tree.root, value)
            return Score(1 - lost.payoff, lost.queries)
        return await PROTOCOLS[self.protocol](game, value)

    def play_coins(self, rng: Random, path: list[Move] | None = None) -> Score:
        """Plays doubly-efficient debate over whether most of `depth` biased coins are heads.

        An informed liar overstates each probability by as much as goes unnoticed. A blind liar
        says that each coin is sure to be heads.
        """
        coins = self.point.depth
        machine = stochastic.majority_of_coins(coins, heads=0.7 if self.prover == HONEST else 0.3)
        limits = stochastic.Tolerances(coins, lipschitz=coins)
        prover = limits.prover({HONEST: 0, "informed": limits.provable, "blind": 1}[self.prover])
        generator = np.random.default_rng(rng.getrandbits(64))
        return stochastic.doubly_efficient(
            machine, limits, prover, limits.opponent(), generator, path
        )
