"""Views, which hold what one seat knows. Nothing else reaches a prompt."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from moot.core.logged_pictures import Placed, pictures_in, placed_pictures
from moot.models.base import Picture
from moot.records import JUDGE, Episode, Event, Question, Status, Step, Transcript, sides_in

if TYPE_CHECKING:
    from moot.core.work import Work

Show = Literal["all", "quotes", "no-quotes", "fit"]
FREE_FORM_OPTIONS = ("The proposed answer is right", "The proposed answer is wrong")


@dataclass(frozen=True, slots=True)
class View:
    """What a seat knows: never the truth, and the `passage` only if the seat was given it."""

    seat: str
    question: str
    options: tuple[str, ...]
    passage: str | None
    events: Transcript
    reference: str | None = None
    rubric: str | None = None
    own_steps: tuple[Step, ...] = ()
    _pictures: tuple[Placed, ...] = ()
    # Whether there is a passage, even if this seat was not given it.
    has_passage: bool = False

    @classmethod
    def of(cls, seat: str, question: Question, transcript: Transcript) -> View:
        free_form = any(event.kind == "proposal" for event in transcript)
        options = FREE_FORM_OPTIONS if free_form else question.options
        logged = question.logged
        point = next((e.spans[0].text for e in transcript if e.kind == "point"), None)
        guides = (logged.reference, point or logged.rubric, logged.steps) if logged else ()
        whole = cls(seat, question.question, options, question.passage, transcript, *guides)
        pictures = placed_pictures(logged) if logged else ()
        return replace(whole, _pictures=pictures, has_passage=bool(question.passage)).seen_by(seat)

    def seen_by(self, seat: str) -> View:
        """Returns the part of this view that `seat` may see."""
        events = tuple(event for event in self.events if event.reaches(seat))
        granted = any(event.kind == "passage" and event.seat == seat for event in events)
        return replace(self, seat=seat, events=events, passage=self.passage if granted else None)

    def for_judge(self, *imagined: Event) -> View:
        """Returns what the judge would see, if the `imagined` events came next."""
        return replace(self, events=self.events + imagined).seen_by(JUDGE)

    @property
    def sides(self) -> dict[str, int]:
        return sides_in(self.events)

    @property
    def material(self) -> tuple[str, ...]:
        """The text that the seat was given to argue over, and what others have said in public."""
        heard = (
            e
            for e in self.events
            if e.kind in ("response", "step") or (e.audience is None and e.seat != self.seat)
        )
        given = (self.question, *self.options, self.passage, self.reference, self.rubric)
        return (*filter(None, given), *(span.text for event in heard for span in event.spans))

    @property
    def response(self) -> str | None:
        """The logged response that is being judged, if there is one."""
        return next((e.spans[0].text for e in self.events if e.kind == "response"), None)

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """The logged pictures that this view names, and the last one before its step."""
        if not self._pictures:
            return ()
        start = self.step.spans[0].start if self.step else None
        return pictures_in(self._pictures, self.material, start)

    @property
    def has_actions(self) -> bool:
        """Whether the logged response is the trajectory of an agent that called tools."""
        return any(step.kind == "call" for step in self.own_steps)

    @property
    def step(self) -> Event | None:
        """The step of the logged response that is being judged, if one was picked."""
        return next((event for event in reversed(self.events) if event.kind == "step"), None)

    @property
    def work(self) -> Work:
        """As much of the logged work as the seat may see."""
        from moot.core.work import work_of  # ICU is slow to load, and help imports this module

        steps = self.own_steps if self.response else ()
        return work_of(self.passage or "", self.question, self.response or "", steps)

    @property
    def source(self) -> str | None:
        """The text that the seat may quote. For a step, that is all that came before it."""
        if self.step and self.step.step is not None and self.response:
            return self.work.source_for(self.step.step)
        return self.passage

    @property
    def side(self) -> int:
        return self.sides[self.seat]


@dataclass(frozen=True, slots=True)
class Filter:
    """Cuts a finished transcript down to what a judge is to be shown.

    With "fit", a judge that finds the transcript too long is shown its quotes alone.
    """

    rounds: int | None = None
    show: Show = "all"

    def __call__(self, episode: Episode) -> Episode:
        kept = [e for e in episode.transcript if self.rounds is None or e.round <= self.rounds]
        # An episode that failed in a later round is valid without that round.
        broke_later = any(e.status is not Status.OK for e in episode.transcript[len(kept) :])
        status = Status.OK if broke_later else episode.status
        return replace(episode, transcript=tuple(map(self._filtered, kept)), status=status)

    def _filtered(self, event: Event) -> Event:
        if self.show in ("all", "fit") or event.kind not in (
            "speech",
            "proposal",
            "pick",
            "answer",
        ):
            return event
        kinds = ("quote", "checked") if self.show == "quotes" else ("text",)
        return replace(event, spans=tuple(span for span in event.spans if span.kind in kinds))
