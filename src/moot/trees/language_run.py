"""A run of games on questions, with a language model in every seat."""

import asyncio
import logging
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

from moot.core.prompting import Prompts
from moot.core.roles import DEFAULT_JUDGE, JurorSettings
from moot.datasets import load_questions
from moot.errors import InputError
from moot.hashing import rng_from
from moot.models import CallFailed
from moot.records import Outcome, Question, Record
from moot.runs.model_pool import ModelPool
from moot.runs.opening import start_run
from moot.runs.progress import Progress
from moot.runs.reader import DATABASE, read_run
from moot.runs.spec import RunSpec
from moot.runs.store import Store
from moot.runs.stored_model import metered
from moot.tasks import gather
from moot.trees.arms import PROTOCOLS, Arm, Point
from moot.trees.catalogue import ON_TREES
from moot.trees.claims import Tree
from moot.trees.config import TreeConfig
from moot.trees.design import arms_at, plan_run, points, refuse_unused
from moot.trees.game import Game
from moot.trees.language import Argument, ModelSeat, NoMove
from moot.trees.players import Honest, Liar, Sceptic
from moot.trees.protocols import refuse_many_repeats
from moot.trees.records import FORFEITED, HONEST, ONE_WAY_SPLITS, PATH, PLAYED_OUT, Move

logger = logging.getLogger(__name__)

DEFAULT_QUESTIONS, DEFAULT_DEPTH, DEFAULT_WIDTH = 20, 1, 3
MAX_DEPTH = 4


@dataclass(frozen=True)
class _GameRunner:
    """Plays games, and stores their outcomes. `seats` are the prover, estimator and judge."""

    seats: list[ModelSeat]
    store: Store
    progress: Progress
    spec: RunSpec

    async def run(self, arm: Arm, question: Question) -> None:
        path: list[Move] = []
        try:
            with metered() as meter:
                row = await self._play(arm, question, path)
        except CallFailed as failure:
            logger.warning("%s", failure)
            self.store.add_failure(arm.name, question)
        else:
            self.store.add_records([Record(arm.name, question.id, (), [row], (), meter.usage)])
            if path and arm.has_example and question is self.spec.questions[0]:
                self.store.set_measurement(PATH + arm.name, path)
        self.progress.advance()

    async def _play(self, arm: Arm, question: Question, path: list[Move]) -> Outcome:
        address = f"{self.spec.seed}/{question.id}"
        prover, estimator, judge = (
            replace(seat, passage=question.passage, address=f"{address}/{seat.address}")
            for seat in self.seats
        )
        assert question.answer is not None
        honest, rho = arm.prover == HONEST, arm.point.rho
        game = Game(
            Argument(question, question.answer ^ (not honest), arm.point.depth),
            Honest(prover) if honest else Liar(prover, rho=rho if arm.protocol == "fbs" else inf),
            Sceptic(estimator),
            judge,
            rng_from(address),
            rho,
            arm.miss,
            every_path=False,
            path=path,
            one_way_splits=ONE_WAY_SPLITS in self.spec.setup,
        )
        try:
            row = arm.outcome(question, await PROTOCOLS[arm.protocol](game, True))
            return replace(row, reasoning=FORFEITED if game.forfeited else PLAYED_OUT)
        except NoMove as fault:
            path.clear()
            return Outcome.of_game(arm.name, question.id, question.group, status=fault.status)


async def compare_with_models(config: TreeConfig, progress: Progress) -> tuple[Path, RunSpec]:
    assert config.prover
    _check(config)
    models = {
        "prover": config.prover,
        "estimator": config.estimator or config.prover,
        "judge": config.judge or JurorSettings(model=DEFAULT_JUDGE),
    }
    limit, width = config.games or DEFAULT_QUESTIONS, config.width or DEFAULT_WIDTH
    questions = load_questions(config.task, limit=limit, seed=config.seed, columns=config.columns)
    factors: dict[str, list[Any]] = {"depth": config.depth, "rho": config.rho}
    arms = arms_at(points(Point(DEFAULT_DEPTH, rho=width), factors), ON_TREES, ["lying"], config)
    refuse_many_repeats(max(arm.repeats for arm in arms))
    pool = ModelPool(list(models.values()), prompts := Prompts(), config)
    identity: dict[str, Any] = {"tree": questions.fingerprint, "models": models}
    if any(arm.protocol == "prover-estimator" for arm in arms) and _allows_one_way_splits(config):
        identity[ONE_WAY_SPLITS] = True
    folder, spec = plan_run(
        questions.name,
        config,
        identity,
        arms={arm.name: arm.describe() | {"sampled": True} for arm in arms},
        questions=questions,
        prompts=prompts,
        notes=questions.notes,
    )
    async with start_run(folder, spec, pool, progress) as (store, todo):
        progress.begin(sum(map(len, todo.values())), len(arms) * len(questions))
        if any(todo.values()):
            seats = [ModelSeat(pool.panel((model,)), name) for name, model in models.items()]
            seats[0] = replace(seats[0], author=pool.author(config.prover), width=width)
            runner = _GameRunner(seats, store, progress, spec)
            slots = asyncio.Semaphore(pool.parallelism)

            async def run_arms(question: Question) -> None:
                async with slots:
                    await gather(
                        runner.run(a, question) for a in arms if question.id in todo[a.name]
                    )

            await gather(map(run_arms, questions))
    return folder, spec


def _check(config: TreeConfig) -> None:
    if isinstance(config.task, Tree) or "task" not in config.model_fields_set:
        raise InputError("`prover` needs a set of questions to argue over. Give it as `task`.")
    unused = ("liars", "opponent", "noise", "budget", "liar_budget", "sampled")
    refuse_unused(config, unused, "A game between models")
    if max(config.depth, default=0) > MAX_DEPTH:
        raise InputError(f"With models, `depth` is at most {MAX_DEPTH}.")


def _allows_one_way_splits(config: TreeConfig) -> bool:
    """A folder keeps the rule that it began with, so that it never holds games under both."""
    if not (config.out and (config.out / DATABASE).exists()):
        return True
    with read_run(config.out) as run:
        return not run.arms() or ONE_WAY_SPLITS in run.meta().get("setup", {})
