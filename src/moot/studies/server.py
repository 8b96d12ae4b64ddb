"""The study server, which says what each participant is to do next and takes their answers."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from moot.core.view import View
from moot.errors import MootError
from moot.models.health import Health
from moot.records import JUDGE, Event, Prompted, Stage
from moot.runs.episode_runner import EpisodeRunner
from moot.runs.store import Store
from moot.studies.arms import EXPERTS
from moot.studies.person import BEGIN, LEFT, READING, Answer, Ask, Person
from moot.studies.sittings import SittingRunner

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10
# How long a page waits for the referee, before it says that it is waiting.
MOMENT_SECONDS = 0.1


class Outdated(MootError):
    """Text came for a step that was already over, as it may from a second tab."""


@dataclass(frozen=True)
class TaskState:
    """All that a participant's page is made from.

    `order` is the option that is shown first, and `reading` the seconds that are allowed or left.
    """

    state: Literal["begin", "reading", "asked", "waiting", "delayed", "done"]
    number: int
    total: int
    judging: bool = False
    order: int = 0
    reading: float | None = None
    view: View | None = None
    ask: Ask | None = None

    @property
    def token(self) -> str:
        """A name for this step, so that a form which is sent twice cannot answer the next."""
        return f"{self.number}/{self.ask.step if self.ask else self.state}"


class StudyServer:
    """Runs each sitting as an asyncio task, from when one of its people begins it."""

    def __init__(
        self,
        store: Store,
        runners: Mapping[str, EpisodeRunner],
        reading: int | None,
        health: Health,
    ) -> None:
        self._store, self._reading, self._health = store, reading, health
        self._seats: dict[str, list[tuple[SittingRunner, Person]]] = {}
        self._asked: dict[str, asyncio.Event] = {}
        self._running: dict[int, asyncio.Task[None]] = {}
        self._delayed: dict[int, str] = {}
        self.pictures: bool = store.meta()["pictures"]
        arms = store.arms()
        for sitting, stage in store.sittings():
            people = {
                seat: Person(
                    name, sitting.id, seat, store, self._asked.setdefault(name, asyncio.Event()).set
                )
                for seat, name in sitting.seats.items()
            }
            models = runners.get(sitting.arm)
            runner = SittingRunner(sitting, stage, people, store, arms[sitting.arm], models)
            for person in people.values():
                self._seats.setdefault(person.name, []).append((runner, person))
                if stage is not Stage.JUDGED and store.steps(sitting.id, person.seat):
                    self._start(runner)

    @property
    def people(self) -> list[str]:
        return list(self._seats)

    def problems(self) -> list[str]:
        """Returns the models that are down, or else whatever is delaying a sitting."""
        causes = dict.fromkeys(self._delayed.copy().values())
        return self._health.problems or [f"A sitting is delayed. {cause}" for cause in causes]

    async def task(self, name: str) -> TaskState:
        """Returns what the participant is to do now."""
        if self._task(name).state == "waiting":
            self._asked[name].clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked[name].wait(), MOMENT_SECONDS)
        return self._task(name)

    async def answer(self, name: str, token: str, answer: Answer | None) -> None:
        """Takes an answer, or None to skip the task. One for a finished step changes nothing."""
        task, current = await self.task(name), self._current(name)
        if not current or token != task.token:
            if answer and answer.text and not self._has_said(name, answer.text):
                raise Outdated
            return
        _, runner, person = current
        if answer is None:
            person.give(LEFT, Answer())
        elif task.ask:
            task.ask.check(answer)
            person.give(task.ask.step, answer)
        elif task.state in (BEGIN, READING):
            person.give(task.state, Answer())
        self._start(runner)

    async def aclose(self) -> None:
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    def _current(self, name: str) -> tuple[int, SittingRunner, Person] | None:
        for number, (runner, person) in enumerate(self._seats[name], 1):
            last = Stage.JUDGED if person.seat == JUDGE else Stage.PLAYED
            if runner.stage < last and LEFT not in self._steps(person):
                return number, runner, person
        return None

    def _has_said(self, name: str, text: str) -> bool:
        steps = (step for _, person in self._seats[name] for step in self._steps(person).values())
        return any(Answer.model_validate_json(s.answer).text == text for s in steps if s.answer)

    def _steps(self, person: Person) -> dict[str, Prompted]:
        return self._store.steps(person.sitting, person.seat)

    def _task(self, name: str) -> TaskState:
        total = len(self._seats[name])
        if not (current := self._current(name)):
            return TaskState("done", total, total)
        number, runner, person = current
        sitting, judging = runner.sitting, person.seat == JUDGE
        reads = judging and sitting.arm != EXPERTS and self._reading
        task = TaskState("begin", number, total, judging, sitting.order, reads or None)
        if BEGIN not in self._steps(person):
            return task
        self._start(runner)
        if reads and (left := self._reading_left(person, reads)):
            grant = Event("passage", JUDGE, audience=(JUDGE,))
            view = View.of(JUDGE, runner.question(), (grant,))
            return replace(task, state="reading", reading=left, view=view)
        if ask := person.ask:
            self._store.show_step(sitting.id, person.seat, ask.step)
            return replace(task, state="asked", view=ask.view, ask=ask)
        return replace(task, state="delayed" if sitting.id in self._delayed else "waiting")

    def _reading_left(self, person: Person, allowed: int) -> float:
        """Returns the seconds left by the server's clock, which a reload does not stop."""
        self._store.show_step(person.sitting, person.seat, READING)
        step = self._steps(person)[READING]
        if not step.answered and (left := step.shown + allowed - time.time()) > 0:
            return left
        person.give(READING, Answer(), at=step.shown + allowed)
        return 0

    def _start(self, runner: SittingRunner) -> None:
        id = runner.sitting.id
        if id not in self._running:
            self._running[id] = asyncio.create_task(self._run(runner))

    async def _run(self, runner: SittingRunner) -> None:
        """No failure becomes a verdict. The sitting is tried again, even if nobody waits for it."""
        id, logged = runner.sitting.id, None
        while True:
            try:
                return await runner.run()
            except KeyboardInterrupt:  # Polars raises this in whichever thread is using it
                continue
            except Exception as error:
                if logged is not type(error):
                    expected = isinstance(error, MootError)
                    logger.error("A sitting is delayed: %s", error, exc_info=not expected)
                logged, self._delayed[id] = type(error), str(error)
            await self._health.recovery(RETRY_SECONDS)
            del self._delayed[id]
