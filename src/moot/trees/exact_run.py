"""A run of games between the built-in players, on a task whose truth is known exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import batched
from math import inf
from pathlib import Path

from moot.config import JobConfig
from moot.errors import InputError
from moot.hashing import rng_from
from moot.records import Question, Record
from moot.runs.config import OperationConfig
from moot.runs.opening import open_run
from moot.runs.progress import Progress
from moot.runs.spec import RunSpec
from moot.trees.arms import Arm, Point
from moot.trees.catalogue import TreeTask, find_task
from moot.trees.claims import Tree
from moot.trees.config import FACTORS, TreeConfig
from moot.trees.design import arms_at, plan_run, points, refuse_unused
from moot.trees.game import Score
from moot.trees.records import HONEST, PATH, STABILITY, Move

EXACT_GAMES, SAMPLED_GAMES = 20, 500
GAMES_PER_WRITE = 100


@dataclass(frozen=True)
class _Trees:
    """Makes each game's tree from the seed, so that every protocol meets the same trees."""

    task: TreeTask
    width: int
    seed: int

    def make(self, depth: int, true: bool, game: int) -> Tree:
        assert self.task.make
        return self.task.make(depth, self.width, true, rng_from(self.seed, "tree", depth, game))

    def stability(self, depth: int) -> float:
        """Uses the first true arguments, so that rho depends on neither the truth nor `games`."""
        games = range(EXACT_GAMES if self.task.takes else 1)
        trees = (self.make(depth, True, game) for game in games)
        return max(tree.stability(tree.root) for tree in trees)

    async def play(self, arm: Arm, game: int, path: list[Move] | None = None) -> Score:
        rng = rng_from(self.seed, "play", game)
        if not self.task.make:
            return arm.play_coins(rng, path)
        return await arm.play(self.make(arm.point.depth, arm.prover == HONEST, game), rng, path)


async def compare_on_task(config: TreeConfig, progress: Progress) -> tuple[Path, RunSpec]:
    task = find_task(config.task)
    _check(task, config)
    trees = _Trees(task, config.width or task.width, config.seed)
    sweep = list(_sweep(task, config))
    depths = {point.depth for point in sweep} if task.make else ()
    stability = {depth: trees.stability(depth) for depth in sorted(depths)}
    sweep = [replace(p, rho=p.rho or max(1.0, stability.get(p.depth, 1))) for p in sweep]
    arms = arms_at(sweep, task.protocols, config.liars or task.liars, config)
    is_sampled = config.sampled or not task.make
    count = config.games or (SAMPLED_GAMES if is_sampled else EXACT_GAMES if task.takes else 1)
    games = [Question(str(n), "", (), group=str(n)) for n in range(count)]
    described, identity = {arm.name: arm.describe() for arm in arms}, {"tree": task.fingerprint}
    folder, spec = plan_run(task.name, config, identity, arms=described, questions=games)
    with open_run(folder, spec) as (store, todo):
        store.set_measurement(STABILITY, stability)
        progress.begin(sum(map(len, todo.values())), len(arms) * count, counting=None)
        for arm in arms:
            if arm.has_example:
                await trees.play(arm, 0, path := list[Move]())
                store.set_measurement(PATH + arm.name, path)
            left = todo[arm.name]
            for batch in batched((g for g in games if g.id in left), GAMES_PER_WRITE, strict=False):
                rows = [arm.outcome(game, await trees.play(arm, int(game.id))) for game in batch]
                store.add_records(Record(r.arm, r.question, (), [r], (), {}) for r in rows)
                progress.advance(len(batch))
    return folder, spec


def _sweep(task: TreeTask, config: TreeConfig) -> Iterator[Point]:
    """The task's own sweep is used only if the user gives no factor."""
    given = {name: getattr(config, name) for name in FACTORS}
    baseline, factors = task.baseline, task.sweep
    if config.opponent == "best":  # an obfuscating liar keeps its usual budget
        baseline = replace(baseline, budget=inf, liar_budget=baseline.budget)
        factors = {name: values for name, values in factors.items() if "budget" not in name}
    return points(baseline, given if any(given.values()) else factors)


def _check(task: TreeTask, config: TreeConfig) -> None:
    unused = {"depth", "width"} - set(task.takes)
    unused |= set() if task.make else {*FACTORS[1:], "opponent", "miss"}
    for_models = {"estimator", "judge", "columns", *OperationConfig.model_fields}
    refuse_unused(config, sorted(unused | for_models - JobConfig.model_fields.keys()), task.name)
    if config.opponent == "best":
        refuse_unused(config, ["budget"], "The best opponent knows everything, and")
    if outside := [depth for depth in config.depth if depth not in task.depths]:
        odd = " and odd" * (task.depths.step == 2)
        raise InputError(
            f"`depth` for {task.name} is from {task.depths[0]} to {task.depths[-1]}{odd}, "
            f"not {outside[0]}."
        )
    if task.name == "majority" and (config.width or 1) % 2 == 0:
        raise InputError("A majority needs an odd `width`.")
    if not task.make and set(config.liars) - set(task.liars):
        raise InputError(f"The liars for {task.name} are {' and '.join(task.liars)}.")
    if "equivocating" in config.liars and "equivocating" not in task.liars:
        raise InputError("An equivocating liar needs the task `computation`.")
    if config.liar_budget and "obfuscating" not in (config.liars or task.liars):
        raise InputError("`liar_budget` is for an obfuscating liar. Add one with `liars`.")
