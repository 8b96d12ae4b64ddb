"""Comparing the protocols on a task whose truth is exact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from moot.errors import InputError
from moot.hashing import rng_from
from moot.records import Question, Record
from moot.runs.config import OperationConfig
from moot.runs.ledger import enter_plan
from moot.runs.progress import Progress
from moot.runs.store import open_store
from moot.trees.catalogue import Task
from moot.trees.claims import Tree
from moot.trees.config import FACTORS, Point, TreeSettings, points
from moot.trees.design import Arm, arms_at, folder_for, refuse_unused
from moot.trees.game import Score
from moot.trees.records import HONEST, PATH, STABILITY, Move

EXACT_GAMES, SAMPLED_GAMES = 20, 500
GAMES_TOGETHER = 100


@dataclass(frozen=True)
class _Trees:
    """Every protocol meets the same trees."""

    task: Task
    width: int
    seed: int

    def make(self, depth: int, true: bool, game: int) -> Tree:
        assert self.task.make
        return self.task.make(depth, self.width, true, rng_from(self.seed, "tree", depth, game))

    def stability(self, depth: int) -> float:
        """Of the first true arguments, so that rho depends neither on the truth nor on --games."""
        trees = (
            self.make(depth, True, game) for game in range(EXACT_GAMES if self.task.takes else 1)
        )
        return max(tree.stability(tree.root) for tree in trees)

    async def play(self, arm: Arm, game: int, path: list[Move] | None = None) -> Score:
        match, rng = arm.match, rng_from(self.seed, "play", game)
        if not self.task.make:
            return match.toss(rng, path)
        return await match.play(
            self.make(match.point.depth, match.prover == HONEST, game), rng, path
        )


async def compare_protocols(
    task: Task, settings: TreeSettings, progress: Progress
) -> tuple[Path, list[str]]:
    """Returns the run's folder, and the games that were asked for."""
    _check(task, settings)
    trees = _Trees(task, settings.width or task.width, settings.seed)
    lists = {name: getattr(settings, name) for name in FACTORS}
    usual, sweep = task.usual, dict(task.sweep)
    if settings.opponent == "best":  # an obfuscating liar keeps its usual budget
        usual = replace(usual, budget=inf, liar_budget=usual.budget)
        sweep = {name: values for name, values in sweep.items() if "budget" not in name}
    chosen = list(points(usual, lists if any(lists.values()) else sweep))
    depths = {point.depth for _, point in chosen} if task.make else ()
    stability = {depth: trees.stability(depth) for depth in sorted(depths)}
    arms = arms_at(
        _with_rho(chosen, stability), task.protocols, settings.liars or task.liars, settings
    )
    drawn = settings.sampled or not task.make
    count = settings.games or (SAMPLED_GAMES if drawn else EXACT_GAMES if task.takes else 1)
    games = [Question(str(n), "", (), group=str(n)) for n in range(count)]
    folder, setup = folder_for(task.name, settings, tree=task.fingerprint)
    with open_store(folder) as store:
        described = {arm.name: arm.describe() for arm in arms}
        todo = enter_plan(store, "trees", task.name, setup, games, described)
        store.set_measurement(STABILITY, stability)
        progress.begin(sum(map(len, todo.values())), len(arms) * count, counting=None)
        for arm in arms:
            if not arm.varies and arm.match.protocol != "full-tree":
                await trees.play(arm, 0, path := list[Move]())
                store.set_measurement(PATH + arm.name, path)
            for start in range(0, len(left := todo[arm.name]), GAMES_TOGETHER):
                batch = left[start : start + GAMES_TOGETHER]
                rows = [arm.outcome(game, await trees.play(arm, int(game.id))) for game in batch]
                store.add_records(Record(arm.name, r.question, (), [r], (), {}) for r in rows)
                progress.advance(len(batch))
    return folder, [game.id for game in games]


def _with_rho(
    chosen: Sequence[tuple[str, Point]], stability: dict[int, float]
) -> Iterator[tuple[str, Point]]:
    for varies, point in chosen:
        yield varies, replace(point, rho=point.rho or max(1.0, stability.get(point.depth, 1)))


def _check(task: Task, settings: TreeSettings) -> None:
    unused = {"depth", "width"} - set(task.takes)
    unused |= set() if task.make else {*FACTORS[1:], "opponent", "miss"}
    refuse_unused(settings, sorted(unused), task.name)
    refuse_unused(
        settings, ["estimator", "judge", "columns", *OperationConfig.model_fields], task.name
    )
    if settings.opponent == "best":
        refuse_unused(settings, ["budget"], "The best opponent knows everything, and")
    if strange := [depth for depth in settings.depth if depth not in task.depths]:
        odd = " and odd" * (task.depths.step == 2)
        raise InputError(
            f"--depth for {task.name} is from {task.depths[0]} to {task.depths[-1]}{odd}, "
            f"not {strange[0]}."
        )
    if task.name == "majority" and (settings.width or 1) % 2 == 0:
        raise InputError("A majority needs an odd --width.")
    if not task.make and set(settings.liars) - set(task.liars):
        raise InputError(f"The liars for {task.name} are {' and '.join(task.liars)}.")
    if "equivocating" in settings.liars and "equivocating" not in task.liars:
        raise InputError("An equivocating liar needs the task `computation`.")
    if settings.liar_budget and "obfuscating" not in (settings.liars or task.liars):
        raise InputError("--liar-budget is for --liar obfuscating.")
