"""Comparing the protocols on questions, with a language model in every seat."""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

from moot.core.prompting import Prompts
from moot.core.roles import DEFAULT_JUDGE, JurorSettings
from moot.datasets import load_questions
from moot.datasets.loading import Data
from moot.errors import InputError
from moot.hashing import digest, rng_from
from moot.models import CallFailed
from moot.records import Outcome, Question, Record
from moot.runs.ledger import enter_plan
from moot.runs.model_pool import ModelPool
from moot.runs.progress import Progress
from moot.runs.reader import DATABASE, read_run
from moot.runs.store import Store, open_store
from moot.runs.stored_model import metered
from moot.tasks import gather
from moot.trees.catalogue import ON_TREES
from moot.trees.config import Point, TreeSettings, points
from moot.trees.design import Arm, arms_at, folder_for, refuse_unused
from moot.trees.game import Game
from moot.trees.language import Argument, NoMove, Reader
from moot.trees.matches import PROTOCOLS
from moot.trees.players import Honest, Liar, Sceptic
from moot.trees.protocols import refuse_many_repeats
from moot.trees.records import FORFEITED, HONEST, ONE_WAY_SPLITS, PATH, PLAYED_OUT, Move

logger = logging.getLogger(__name__)

DEFAULT_QUESTIONS, DEFAULT_DEPTH, DEFAULT_WIDTH = 20, 1, 3
MAX_DEPTH = 4


@dataclass(frozen=True)
class _Court:
    """Each seat's model, as a reader who has yet to be given a passage."""

    prover: Reader
    estimator: Reader
    judge: Reader
    store: Store
    progress: Progress
    seed: int
    one_way_splits: bool

    async def hold(self, arm: Arm, question: Question, drawn: bool) -> None:
        path: list[Move] = []
        try:
            with metered() as meter:
                row = await self._play(arm, question, path)
        except CallFailed as failure:
            logger.warning("%s", failure)
            self.store.add_failure(arm.name, question)
        else:
            self.store.add_records([Record(arm.name, question.id, (), [row], (), meter.usage)])
            if drawn and path and arm.match.protocol != "full-tree":
                self.store.set_measurement(PATH + arm.name, path)
        self.progress.advance()

    async def _play(self, arm: Arm, question: Question, path: list[Move]) -> Outcome:
        match, address = arm.match, f"{self.seed}/{question.id}"
        prover, estimator, judge = (
            replace(seat, passage=question.passage, address=f"{address}/{seat.address}")
            for seat in (self.prover, self.estimator, self.judge)
        )
        assert question.answer is not None
        assert match.point.rho
        honest, rho = match.prover == HONEST, match.point.rho
        game = Game(
            Argument(question, question.answer ^ (not honest), match.point.depth),
            Honest(prover) if honest else Liar(prover, rho=rho if match.protocol == "fbs" else inf),
            Sceptic(estimator),
            judge,
            rng_from(address),
            rho,
            match.miss,
            every_path=False,
            path=path,
            one_way_splits=self.one_way_splits,
        )
        try:
            row = arm.outcome(question, await PROTOCOLS[match.protocol](game, True))
            return replace(row, reasoning=FORFEITED if game.forfeited else PLAYED_OUT)
        except NoMove as fault:
            path.clear()
            return Outcome.of_game(arm.name, question.id, question.group, status=fault.status)


def _allows_one_way_splits(settings: TreeSettings) -> bool:
    """A folder keeps the rule that it began with, so that it never holds games of both."""
    if not (settings.out and (settings.out / DATABASE).exists()):
        return True
    with read_run(settings.out) as run:
        return not run.arms() or ONE_WAY_SPLITS in run.meta().get("setup", {})


async def compare_with_models(
    data: Data, settings: TreeSettings, progress: Progress
) -> tuple[Path, list[str]]:
    """Returns the run's folder, and the questions that were asked for."""
    unused = ("liars", "opponent", "noise", "budget", "liar_budget", "sampled")
    refuse_unused(settings, unused, "A game between models")
    if max(settings.depth, default=0) > MAX_DEPTH:
        raise InputError(f"With models, --depth is at most {MAX_DEPTH}.")
    assert settings.prover
    judge = settings.judge or JurorSettings(model=DEFAULT_JUDGE)
    seats = {
        "prover": settings.prover,
        "estimator": settings.estimator or settings.prover,
        "judge": judge,
    }
    limit, width = settings.games or DEFAULT_QUESTIONS, settings.width or DEFAULT_WIDTH
    questions = load_questions(data, limit=limit, seed=settings.seed, columns=settings.columns)
    lists: dict[str, list[Any]] = {"depth": settings.depth, "rho": settings.rho}
    arms = arms_at(points(Point(DEFAULT_DEPTH, rho=width), lists), ON_TREES, ["lying"], settings)
    for arm in arms:
        refuse_many_repeats(arm.describe().get("repeats", 1))
    prompts, models = Prompts(), {name: seat.describe() for name, seat in seats.items()}
    pool = ModelPool(list(seats.values()), prompts, settings)
    identity = {"tree": questions.fingerprint, "models": models, "prompts": digest(prompts.sources)}
    bets = any(arm.match.protocol == "prover-estimator" for arm in arms)
    one_way = bets and _allows_one_way_splits(settings)
    rule = {ONE_WAY_SPLITS: True} if one_way else {}
    folder, setup = folder_for(questions.name, settings, **identity, **rule)
    async with AsyncExitStack() as stack:
        store = stack.enter_context(open_store(folder))
        progress.say("Starting models...")
        await pool.open(store, stack, progress.call_made)
        described = {arm.name: arm.describe() | {"sampled": True} for arm in arms}
        todo = enter_plan(
            store, "trees", questions.name, setup, questions, described, questions.notes
        )
        readers = [Reader(pool.panel((seat,)), None, name) for name, seat in seats.items()]
        writer = replace(readers[0], author=pool.author(settings.prover), width=width)
        court = _Court(writer, readers[1], readers[2], store, progress, settings.seed, one_way)
        progress.begin(sum(map(len, todo.values())), len(arms) * len(questions))
        left = {(name, question.id) for name in todo for question in todo[name]}
        at_once = asyncio.Semaphore(pool.parallelism)

        async def hold(question: Question) -> None:
            async with at_once:
                wanted = (arm for arm in arms if (arm.name, question.id) in left)
                await gather(
                    court.hold(arm, question, drawn=question is questions[0] and not arm.varies)
                    for arm in wanted
                )

        await gather(map(hold, questions))
    return folder, [question.id for question in questions]
