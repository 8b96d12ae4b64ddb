"""An open study: what each participant is to do next, and taking their answers."""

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
from moot.studies.sittings import Proceeding

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10
# How long a page waits for the referee, before it says that it is waiting.
MOMENT_SECONDS = 0.1


class Outdated(MootError):
    """Words came for a step that was already over, as they may from a second tab."""

    def __init__(self, text: str) -> None:
        self.text = text


@dataclass(frozen=True)
class Task:
    """All that a participant's page is made from. `reading` is the seconds allowed, or left.

    The option numbered `order` is shown first.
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
        """Names this step, so that a form which is sent twice cannot answer the next."""
        return f"{self.number}/{self.ask.step if self.ask else self.state}"


class StudyServer:
    def __init__(
        self,
        store: Store,
        runners: Mapping[str, EpisodeRunner],
        reading: int | None,
        health: Health,
    ) -> None:
        self._store, self._reading, self._health = store, reading, health
        self._seats: dict[str, list[tuple[Proceeding, Person]]] = {}
        self._asked: dict[str, asyncio.Event] = {}
        self._held: dict[int, asyncio.Task[None]] = {}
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
            arm = arms[sitting.arm]
            debater = arm.get("opponent", arm.get("debater", {})).get("model", "")
            source, runner = arm.get("source", sitting.arm), runners.get(sitting.arm)
            proceeding = Proceeding(sitting, stage, people, store, source, debater, runner)
            for person in people.values():
                self._seats.setdefault(person.name, []).append((proceeding, person))
                if stage is not Stage.JUDGED and store.steps(sitting.id, person.seat):
                    self._hold(proceeding)

    @property
    def people(self) -> list[str]:
        return list(self._seats)

    def problems(self) -> list[str]:
        """The models that are down, or else whatever is delaying a sitting."""
        causes = dict.fromkeys(self._delayed.copy().values())
        return self._health.problems or [f"A sitting is delayed. {cause}" for cause in causes]

    async def task(self, name: str) -> Task:
        if self._task(name).state == "waiting":
            self._asked[name].clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked[name].wait(), MOMENT_SECONDS)
        return self._task(name)

    async def answer(self, name: str, token: str, answer: Answer | None) -> None:
        """None leaves the sitting. A form for a step that is over changes nothing."""
        task, current = await self.task(name), self._current(name)
        if not current or token != task.token:
            if answer and answer.text and not self._has_said(name, answer.text):
                raise Outdated(answer.text)
            return
        _, proceeding, person = current
        if answer is None:
            person.give(LEFT, Answer())
        elif task.ask:
            task.ask.check(answer)
            person.give(task.ask.step, answer)
        elif task.state in (BEGIN, READING):
            person.give(task.state, Answer())
        self._hold(proceeding)

    async def aclose(self) -> None:
        for held in self._held.values():
            held.cancel()
        await asyncio.gather(*self._held.values(), return_exceptions=True)

    def _current(self, name: str) -> tuple[int, Proceeding, Person] | None:
        for number, (proceeding, person) in enumerate(self._seats[name], 1):
            last = Stage.JUDGED if person.seat == JUDGE else Stage.PLAYED
            if proceeding.stage < last and LEFT not in self._steps(person):
                return number, proceeding, person
        return None

    def _has_said(self, name: str, text: str) -> bool:
        steps = (step for _, person in self._seats[name] for step in self._steps(person).values())
        return any(Answer.model_validate_json(s.answer).text == text for s in steps if s.answer)

    def _steps(self, person: Person) -> dict[str, Prompted]:
        return self._store.steps(person.sitting, person.seat)

    def _task(self, name: str) -> Task:
        total = len(self._seats[name])
        if not (current := self._current(name)):
            return Task("done", total, total)
        number, proceeding, person = current
        sitting, judging = proceeding.sitting, person.seat == JUDGE
        reads = judging and sitting.arm != EXPERTS and self._reading
        task = Task("begin", number, total, judging, sitting.order, reads or None)
        if BEGIN not in self._steps(person):
            return task
        self._hold(proceeding)
        if reads and (left := self._reading_left(person, reads)):
            grant = Event("passage", JUDGE, audience=(JUDGE,))
            view = View.of(JUDGE, proceeding.question(), (grant,))
            return replace(task, state="reading", reading=left, view=view)
        if ask := person.ask:
            self._store.show_step(sitting.id, person.seat, ask.step)
            return replace(task, state="asked", view=ask.view, ask=ask)
        return replace(task, state="delayed" if sitting.id in self._delayed else "waiting")

    def _reading_left(self, person: Person, allowed: int) -> float:
        """The clock is the server's, and runs on through a reload or a restart."""
        self._store.show_step(person.sitting, person.seat, READING)
        step = self._steps(person)[READING]
        if not step.answered and (left := step.shown + allowed - time.time()) > 0:
            return left
        person.give(READING, Answer(), at=step.shown + allowed)
        return 0

    def _hold(self, proceeding: Proceeding) -> None:
        id = proceeding.sitting.id
        if id not in self._held:
            self._held[id] = asyncio.create_task(self._try(proceeding))

    async def _try(self, proceeding: Proceeding) -> None:
        """No failure becomes a verdict. The sitting is tried again, even if nobody waits for it."""
        id, logged = proceeding.sitting.id, None
        while True:
            try:
                return await proceeding.hold()
            except Exception as error:
                if logged is not type(error):
                    expected = isinstance(error, MootError)
                    logger.error("A sitting is delayed: %s", error, exc_info=not expected)
                logged, self._delayed[id] = type(error), str(error)
            await self._health.recovery(RETRY_SECONDS)
            del self._delayed[id]
