"""Carrying out a plan. Resuming is running it again."""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from importlib.metadata import version

from moot.errors import RunError
from moot.hashing import digest
from moot.models import CallFailed, Identity
from moot.records import Question
from moot.runs.arms import Arm, Play, Replay
from moot.runs.cast import Cast
from moot.runs.changes import refuse_changes, refuse_conflicting_labels
from moot.runs.hearing import Hearing
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.runs.seat_settings import QUOTER, DebaterSettings
from moot.runs.store import Store, open_store

logger = logging.getLogger(__name__)

# A passage's questions start together, so that a model can share its work on the passage.
MAX_QUESTIONS_TOGETHER = 64
MAX_FAILURES_IN_A_ROW = 50


async def execute(plan: Plan, progress: Progress) -> None:
    cast = Cast(plan.arms, plan.prompts)
    prompts = digest(plan.prompts.sources)
    arms = {arm.name: arm.describe() | {"prompts": prompts} for arm in plan.arms}
    meta = {
        "data": plan.questions.name,
        "fingerprint": plan.questions.fingerprint,
        "seed": plan.seed,
        **{name: value for name, value in plan.remembered.items() if value is not None},
    }
    with open_store(plan.folder) as store:
        refuse_changes(store, meta, arms)
        refuse_conflicting_labels(store, plan.questions)
        todo = {arm.name: _unfinished(arm, plan.questions, store) for arm in plan.arms}
        cast.check(store.identities(), _borrow(plan, store))
        async with AsyncExitStack() as stack:
            if remaining := sum(map(len, todo.values())):
                progress.say("\n".join((*plan.questions.notes, "Starting models...")))
            await cast.start(store, stack, progress.call_made, needed=bool(remaining))
            hearings = [_hearing(arm, cast, plan.seed) for arm in plan.arms if remaining]
            pending = ((arm, q) for q in plan.questions for arm in todo if q.id in todo[arm])
            meta |= {"notes": plan.questions.notes, "moot": version("moot")}
            store.add_plan(meta, plan.prompts.sources, plan.questions, arms, pending)
            if remaining:
                progress.begin(remaining, len(plan.arms) * len(plan.questions))
                await _Docket(hearings, todo, store, progress).clear(
                    plan.questions, cast.parallelism
                )


def _borrow(plan: Plan, store: Store) -> dict[str, Identity]:
    """Copy in the calls of the run to reuse. Their keys ensure that only equal requests hit."""
    if plan.reuse is None:
        return {}
    with read_run(plan.reuse) as other:
        store.add_replies(other.calls())
        return other.identities()


def _unfinished(arm: Arm, questions: Sequence[Question], store: Store) -> set[str]:
    source = arm.transcripts
    wanted = (
        store.finished(source.source) if isinstance(source, Replay) else {q.id for q in questions}
    )
    return wanted - store.finished(arm.name)


def _hearing(arm: Arm, cast: Cast, seed: int) -> Hearing:
    judge = cast.judge(arm)
    play = arm.transcripts if isinstance(arm.transcripts, Play) else None
    chosen = (play and play.debater) or DebaterSettings(model=QUOTER)  # or else never called
    paraphraser = cast.author(play.paraphraser) if play and play.paraphraser else None
    name = arm.describe().get("debater", {}).get("model", "")
    return Hearing(arm, judge, cast.debater(chosen, judge), name, paraphraser, seed)


class _Docket:
    """The work that remains, taken up a passage at a time."""

    def __init__(
        self,
        hearings: Sequence[Hearing],
        todo: Mapping[str, set[str]],
        store: Store,
        progress: Progress,
    ) -> None:
        self._hearings, self._todo, self._store, self._progress = hearings, todo, store, progress
        self._failures_in_a_row = 0
        self._reported: set[str] = set()

    async def clear(self, questions: Sequence[Question], parallelism: int) -> None:
        batches = _by_passage(questions)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(parallelism):
                    workers.create_task(self._work(batches))
        except BaseExceptionGroup as group:
            cause: BaseException = group
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            raise cause from cause.__cause__

    async def _work(self, batches: Iterator[Sequence[Question]]) -> None:
        for batch in batches:
            async with asyncio.TaskGroup() as tasks:
                for question in batch:
                    for hearing in self._hearings:
                        if question.id in self._todo[hearing.arm.name]:
                            tasks.create_task(self._hold(hearing, question))

    async def _hold(self, hearing: Hearing, question: Question) -> None:
        try:
            await hearing.hold(question, self._store)
            self._failures_in_a_row = 0
        except CallFailed as failure:
            self._store.add_failure(hearing.arm.name, question)
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise RunError(f"Every call is failing. {failure}") from None
            if len(self._reported) < 5 and str(failure) not in self._reported:
                self._reported.add(str(failure))
                logger.warning("%s", failure)
        self._progress.advance()


def _by_passage(questions: Sequence[Question]) -> Iterator[Sequence[Question]]:
    sharing: dict[str, list[Question]] = {}
    for question in questions:
        sharing.setdefault(question.passage or question.id, []).append(question)
    for together in sharing.values():
        for start in range(0, len(together), MAX_QUESTIONS_TOGETHER):
            yield together[start : start + MAX_QUESTIONS_TOGETHER]
