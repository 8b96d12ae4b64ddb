"""What the referee asks of whoever sits in a debater's seat."""

from dataclasses import dataclass
from typing import Literal, Protocol

from moot.core.checks.checker import EvidenceChecker
from moot.core.picture_evidence import admit_marks
from moot.core.speech import Check, Draft, Findings, Limits, admit
from moot.core.view import View
from moot.records import Event, Status

Kind = Literal["speech", "proposal", "question", "answer"]


@dataclass(frozen=True, slots=True)
class Turn:
    """A request to speak. `address` is unique to it, and seeds whatever is sampled for it.
    `branch` holds the counterbalancing choices that have been made so far."""

    kind: Kind
    round: int
    number: int
    usual_limits: Limits
    allowance: float
    task: str | None
    address: str
    branch: str = ""
    examiner: EvidenceChecker | None = None

    @property
    def limits(self) -> Limits:
        words, quoted = self.usual_limits.words, self.usual_limits.quote_words
        checks = self.scaled(self.usual_limits.checks)
        return Limits(self.scaled(words), quoted and self.scaled(quoted), checks)

    def scaled(self, words: int) -> int:
        return round(words * self.allowance)

    async def examined(self, view: View, draft: Draft) -> Event:
        """`event`, with as many checks worked out as the limits allow."""
        checks = list(dict.fromkeys(part for part in draft.parts if isinstance(part, Check)))
        allowed = checks[: self.limits.checks]
        findings = {c: await self.examiner.examine(c, view) for c in allowed if self.examiner}
        return self.event(view, draft, findings)

    def event(self, view: View, draft: Draft, findings: Findings | None = None) -> Event:
        """The draft as it would enter the record. Quotes are checked against the speaker's own
        view, so a seat without the passage cannot probe it."""
        spans, cut = admit(draft, view.passage, self.limits, findings)
        spans += admit_marks(draft.marks, view)
        return Event(
            self.kind,
            view.seat,
            view.sides.get(view.seat),
            round=self.round,
            turn=self.number,
            spans=spans,
            status=draft.status,
            claim=draft.claim,
            truncated=cut or draft.truncated,
            scores=draft.scores,
            conceded=draft.conceded,
        )


class Speaker(Protocol):
    """A stateless function of its view, so that one speaker can fill any number of seats."""

    async def speak(self, view: View, turn: Turn) -> Draft: ...


class Debater(Speaker, Protocol):
    async def choose(self, view: View, turn: Turn) -> int | Status:
        """The option that it wants to defend, or why it has none."""
