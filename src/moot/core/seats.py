"""Turns, and the interface of the speakers that take them."""

from dataclasses import dataclass
from typing import Literal, Protocol

from moot.core.checks.checker import EvidenceChecker
from moot.core.picture_evidence import mark_spans
from moot.core.speech import Check, Draft, Findings, Limits, to_spans
from moot.core.view import View
from moot.records import Event, Status

Kind = Literal["speech", "proposal", "pick", "question", "answer"]
# The judge of a step reads nothing else, so its author may say this many times as much.
EVIDENCE_ALLOWANCE = 2.0


@dataclass(frozen=True, slots=True)
class Turn:
    """A request to speak. `address` is unique to the turn, and seeds whatever is sampled for it.

    `allowance` multiplies the `usual_limits`. `branch` has the counterbalancing choices so far.
    """

    kind: Kind
    round: int
    number: int
    usual_limits: Limits
    allowance: float
    task: str | None
    address: str
    branch: str = ""
    checker: EvidenceChecker | None = None

    @property
    def limits(self) -> Limits:
        words, quoted = self.usual_limits.words, self.usual_limits.quote_words
        checks = self.scaled(self.usual_limits.checks)
        return Limits(self.scaled(words), quoted and self.scaled(quoted), checks)

    def scaled(self, words: int) -> int:
        return round(words * self.allowance)

    async def checked_event(self, view: View, draft: Draft) -> Event:
        """Returns `event`, with as many checks worked out as the limits allow."""
        checks = list(dict.fromkeys(part for part in draft.parts if isinstance(part, Check)))
        allowed = checks[: self.limits.checks]
        findings = {c: await self.checker.check(c, view) for c in allowed if self.checker}
        return self.event(view, draft, findings)

    def event(self, view: View, draft: Draft, findings: Findings | None = None) -> Event:
        """Returns the draft as it would enter the transcript.

        Quotes are checked against the speaker's own view, so a seat without the passage cannot
        probe it.
        """
        spans, cut = to_spans(draft, view.source, self.limits, findings)
        spans += mark_spans(draft.marks, view)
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
            step=draft.step,
        )


class Speaker(Protocol):
    """A stateless function of its view, so that one speaker can fill any number of seats."""

    async def speak(self, view: View, turn: Turn) -> Draft: ...


class Debater(Speaker, Protocol):
    async def choose(self, view: View, turn: Turn) -> int | Status:
        """Returns the option that the debater chooses to defend, or why it has none."""
