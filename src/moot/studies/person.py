"""A person in a seat. As with a model, each answer is stored before it is used."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from moot.core.picture_evidence import MAX_RECTANGLES
from moot.core.replies import with_citations
from moot.core.seats import Turn
from moot.core.speech import Draft, Mark, count_words
from moot.core.view import View
from moot.errors import InputError
from moot.records import PERSON, Status, Verdict
from moot.runs.store import Store

# These are the steps that a sitting has besides its turns.
BEGIN, READING, VERDICT, LEFT = "begin", "reading", "verdict", "left"
LEAST_SURE, MOST_SURE = 50, 99

AskKind = Literal["speech", "proposal", "question", "answer", "choice", "verdict"]


class Answer(BaseModel):
    """What a person sent. `option` indexes the question's options, and `confidence` is in %."""

    text: str = ""
    claim: str = ""
    marks: list[Mark] = Field(default=[], max_length=MAX_RECTANGLES + 1)
    option: int | None = Field(default=None, ge=0, le=1)
    confidence: int | None = Field(default=None, ge=LEAST_SURE, le=MOST_SURE)

    def draft(self) -> Draft:
        return Draft(with_citations(self.text), claim=self.claim or None, marks=self.marks)


@dataclass(frozen=True)
class Ask:
    """A step that the referee is waiting for a person to take."""

    kind: AskKind
    step: str
    view: View
    turn: Turn | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)

    def check(self, answer: Answer) -> None:
        """Raises if the referee would cut or mark the answer, so that the person can correct it."""
        if self.kind in ("choice", "verdict"):
            if answer.option is None or (self.kind == "verdict" and answer.confidence is None):
                raise InputError("Choose one of the two answers.")
            return
        assert self.turn
        if not (answer.text or answer.marks):
            raise InputError("Write something first.")
        if bool(answer.claim) != (self.kind == "proposal"):
            raise InputError("Give your final answer.")
        entered, limits = self.turn.event(self.view, answer.draft()), self.turn.limits
        if false := [span for span in entered.spans if span.kind == "unverified"]:
            if not self.view.passage:
                raise InputError("You have no passage to quote. Leave out the <quote> tags.")
            raise InputError(f"This quote is not in the passage: \u201c{false[0].text}\u201d")
        if entered.truncated:
            over_all = count_words(entered.spans) == limits.words
            most = f"{limits.words} words" if over_all else f"{limits.quote_words} quoted words"
            raise InputError(f"That is over the limit of {most}.")
        if sum(span.box is not None for span in entered.spans) < len(answer.marks):
            raise InputError(
                f"You may draw {MAX_RECTANGLES} rectangles, and reveal one pixel in all."
            )


@dataclass
class Person:
    """The person in one seat of one sitting. `ask` is what they are being asked now."""

    name: str
    sitting: int
    seat: str
    store: Store
    on_ask: Callable[[], None]
    ask: Ask | None = None

    async def speak(self, view: View, turn: Turn) -> Draft:
        assert turn.kind != "pick"  # a study has no logged work
        answer = await self._answer(Ask(turn.kind, f"turn {turn.number}", view, turn))
        return answer.draft() if answer else Draft(status=Status.ABSTAINED)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        answer = await self._answer(Ask("choice", f"choice {turn.number}", view, turn))
        return Status.ABSTAINED if answer is None or answer.option is None else answer.option

    async def verdict(self, view: View) -> Verdict:
        answer = await self._answer(Ask("verdict", VERDICT, view))
        if answer is None or answer.confidence is None:
            return Verdict(Status.ABSTAINED, judge=self.name, method=PERSON)
        sure, unsure = answer.confidence / 100, (100 - answer.confidence) / 100
        steps = self.store.steps(self.sitting, self.seat).values()
        return Verdict(
            Status.OK,
            (unsure, sure) if answer.option else (sure, unsure),
            self.name,
            PERSON,
            reasoning=answer.text or None,
            seconds=sum(step.answered - step.shown for step in steps if step.answered),
        )

    def give(self, step: str, answer: Answer, at: float | None = None) -> None:
        stored = answer.model_dump_json(exclude_defaults=True)
        self.store.answer_step(self.sitting, self.seat, step, stored, at or time.time())
        if self.ask and step in (self.ask.step, LEFT):
            self.ask.answered.set()
            self.ask = None

    async def _answer(self, ask: Ask) -> Answer | None:
        """Waits for the person's answer. Returns None if they have left the sitting."""
        while True:
            steps = self.store.steps(self.sitting, self.seat)
            if ask.step in steps and (stored := steps[ask.step].answer):
                return Answer.model_validate_json(stored)
            if LEFT in steps:
                return None
            self.ask = ask
            self.on_ask()
            await ask.answered.wait()
