"""Scheduling the episodes that remain, as fast as the models can take them."""

import asyncio
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from moot.errors import MootError, RunError
from moot.models import CallFailed, Traffic
from moot.records import Episode, Question
from moot.runs.episode_runner import EpisodeRunner
from moot.runs.progress import Progress
from moot.runs.store import Store

logger = logging.getLogger(__name__)

# A passage's questions start together, so that a model can share its work on the passage.
MAX_QUESTIONS_TOGETHER = 64
MAX_FAILURES_IN_A_ROW = 50
MAX_FAILURES_SHOWN = 5
# How long a run that must stop waits for replies that are already paid for.
GRACE_SECONDS = 10.0


class Scheduler:
    def __init__(
        self,
        runners: Sequence[EpisodeRunner],
        todo: Mapping[str, set[str]],
        failed: Collection[tuple[str, str]],
        store: Store,
        traffic: Traffic,
        progress: Progress,
    ) -> None:
        self._runners, self._todo, self._failed = runners, todo, failed
        self._store, self._traffic, self._progress = store, traffic, progress
        self._open: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._fatal: BaseException | None = None
        self._failures_in_a_row = 0
        self._reported: set[str] = set()

    async def run(self, questions: Sequence[Question], parallelism: int) -> None:
        """Works on about `parallelism` questions at once, so memory does not grow with the run."""
        wanted = [q for q in questions if any(q.id in ids for ids in self._todo.values())]
        # What failed before may fail again, and must not stand in the way of the rest.
        retried = {id for _, id in self._failed}
        batches = sorted(by_passage(wanted), key=lambda batch: {q.id for q in batch} <= retried)
        try:
            for batch in batches:
                await self._until_at_most(parallelism * len(self._runners) - 1)
                for question in batch:
                    for runner in self._runners:
                        if question.id in self._todo[runner.arm.name]:
                            self._begin(runner, question)
                await asyncio.sleep(0)  # the first requests leave while later ones are prepared
            await self._until_at_most(0)
        except MootError:
            if self._open:
                await asyncio.wait(self._open, timeout=GRACE_SECONDS)
            raise
        finally:
            for task in self._open:
                task.cancel()
            await asyncio.gather(*self._open, return_exceptions=True)

    async def _until_at_most(self, count: int) -> None:
        while len(self._open) > count and not self._fatal:
            self._changed.clear()
            await self._changed.wait()
        if self._fatal:
            raise self._fatal

    def _begin(self, runner: EpisodeRunner, question: Question) -> None:
        task = asyncio.create_task(self._run_one(runner, question))
        self._open.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._open.remove(task)
        self._changed.set()
        if not task.cancelled() and (error := task.exception()):
            self._fatal = self._fatal or error
            self._traffic.halt(error if isinstance(error, MootError) else RunError("Stopping."))

    async def _run_one(self, runner: EpisodeRunner, question: Question) -> None:
        try:
            unjudged = partial(self._unjudged, runner.arm.name)
            self._store.add_records([await runner.run(question, unjudged)])
            self._failures_in_a_row = 0
        except CallFailed as failure:
            self._store.add_failure(runner.arm.name, question)
            self._failures_in_a_row += (runner.arm.name, question.id) not in self._failed
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise RunError(f"Every call is failing. {failure}") from None
            if len(self._reported) < MAX_FAILURES_SHOWN and str(failure) not in self._reported:
                self._reported.add(str(failure))
                logger.warning("%s", failure)
        self._progress.advance()

    def _unjudged(self, arm: str, source: str, question: str) -> list[Episode]:
        """Returns the episodes still to judge, since a study may add more to a question."""
        judged = {(row.branch, row.repeat) for row in self._store.judgements(arm, question)}
        episodes = self._store.episodes(source, question)
        return [episode for episode in episodes if (episode.branch, episode.repeat) not in judged]


def by_passage(questions: Sequence[Question]) -> Iterator[Sequence[Question]]:
    """Yields batches of questions that share a passage."""
    sharing: dict[str, list[Question]] = {}
    for question in questions:
        sharing.setdefault(question.passage or question.id, []).append(question)
    for together in sharing.values():
        for start in range(0, len(together), MAX_QUESTIONS_TOGETHER):
            yield together[start : start + MAX_QUESTIONS_TOGETHER]
