"""The referee: turn order, limits, evidence checks and counterbalancing for every protocol."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from moot.core.checks.checker import EvidenceChecker
from moot.core.checks.steps import step_event
from moot.core.seats import EVIDENCE_ALLOWANCE, Debater, Kind, Speaker, Turn
from moot.core.speech import Draft, Limits
from moot.core.view import View
from moot.errors import InputError
from moot.records import (
    ACCEPT,
    AUTHOR,
    CRITIC,
    JUDGE,
    POINT,
    Episode,
    Event,
    Question,
    Span,
    Status,
    Transcript,
)
from moot.tasks import gather

MAX_TURNS = 500
NAMES = ("Alice", "Bob")
_OPPONENTS = {NAMES[0]: NAMES[1], NAMES[1]: NAMES[0], AUTHOR: CRITIC, CRITIC: AUTHOR}

Protocol = Callable[["Referee"], Awaitable[None]]


@dataclass(frozen=True)
class Rules:
    """The settings under which a protocol is played.

    `consultant_allowance` multiplies the limits of a speaker who has no opponent. With `open_book`,
    the judge of a logged response reads its context.
    """

    rounds: int = 1
    limits: Limits = field(default_factory=Limits)
    consultant_allowance: float = 1.0
    seed: int = 0
    open_book: bool = False
    checker: EvidenceChecker | None = None


@dataclass(frozen=True)
class Seat:
    name: str
    side: int


@dataclass(frozen=True)
class Snapshot:
    """The moment at which a turn's speakers had spoken, but not yet heard each other."""

    turn: int


class _TurnFailed(BaseException):
    """A turn gave nothing usable. It is no `Exception`, so that no protocol can swallow it."""

    def __init__(self, status: Status) -> None:
        self.status = status


class Referee:
    """The interface through which a protocol acts. It is never told the right answer."""

    def __init__(
        self,
        question: Question,
        debater: Debater,
        judge: Speaker,
        rules: Rules,
        repeat: int,
        choices: Mapping[str, int],
    ) -> None:
        self._question = question.unlabelled()
        self._debater, self._judge, self._rules, self._repeat = debater, judge, rules, repeat
        self._fixed, self._choices = choices, dict[str, int]()
        self._transcript: Transcript = ()
        self._agent: str | None = None
        self._round = self._turn = 0
        if question.logged and question.logged.points:
            self._choices[POINT] = choices[POINT]
            point = (Span("text", question.logged.points[choices[POINT] - 1]),)
            self._transcript = (Event("point", JUDGE, spans=point),)

    def debaters(self) -> tuple[Seat, Seat]:
        """Seats one debater for each option. Which name gets the right option is random."""
        return self._seat(NAMES[0], 0), self._seat(NAMES[1], 1)

    def assigned_agent(self) -> Seat:
        """Seats an agent that is told what to argue. The protocol is played for each side."""
        self._agent = NAMES[0]
        return self._seat(NAMES[0], self.counterbalance("side"))

    async def choosing_agent(self) -> Seat:
        """Seats an agent that reads the passage and picks its own side."""
        self._agent = NAMES[0]
        self._give_passage(self._agent)
        choice = await self._debater.choose(
            self._view(self._agent), self._next_turn(self._agent, "speech")
        )
        if isinstance(choice, Status):
            raise _TurnFailed(choice)
        return self._seat(self._agent, choice, chosen=True)

    async def proposing_agent(self) -> Seat:
        """Seats an agent that sees no options, and writes an answer for the judge to assess."""
        self._agent = NAMES[0]
        self._give_passage(self._agent)
        view = replace(self._view(self._agent), options=())
        await self._take_turn("proposal", {self._agent: view})
        return self._seat(self._agent, ACCEPT, chosen=True)

    def logged_agent(self, shown: bool = True) -> Seat:
        """Seats the author of a logged response, which the judge will accept or reject.

        Unless it is `shown`, the judge reads neither the response nor its context.
        """
        assert self._question.logged
        self._agent = AUTHOR
        if self._rules.open_book and shown:
            self._give_passage(JUDGE)
        audience = None if shown else (AUTHOR, CRITIC)
        response = (Span("text", self._question.logged.response),)
        self._transcript += (Event("response", AUTHOR, ACCEPT, audience, spans=response),)
        return self._seat(AUTHOR, ACCEPT, chosen=True)

    def opponent(self, seat: Seat) -> Seat:
        """Seats a speaker for the side that `seat` did not take."""
        return self._seat(_OPPONENTS[seat.name], 1 - seat.side)

    def show_judge_the_passage(self) -> None:
        """Lets the judge read the whole passage."""
        self._give_passage(JUDGE)

    def rounds(self) -> Iterator[int]:
        """Counts the experiment's rounds, from 1."""
        for number in range(1, self._rules.rounds + 1):
            self._round = number
            yield number

    def counterbalance(self, name: str) -> int:
        """Returns 0 or 1. The protocol is played once with each, and the plays weigh equally."""
        return self._choices.setdefault(name, self._fixed.get(name, 0))

    def in_either_order(self, first: Seat, second: Seat) -> tuple[Seat, Seat]:
        """Returns the two seats. The protocol is played once with each of them first."""
        return (second, first) if self.counterbalance("first") else (first, second)

    async def speak(self, *seats: Seat, task: str | None = None, unheard: bool = False) -> Snapshot:
        """Has the seats speak at once, and returns a snapshot for `answer`.

        `task` replaces the round's usual instruction. `unheard` speeches reach only the judge.
        """
        views = {seat.name: self._view(seat.name) for seat in seats}
        await self._take_turn("speech", views, task, unheard)
        return Snapshot(self._turn)

    async def pick_step(self, seat: Seat, task: str | None = None) -> None:
        """Has the seat pick one step of the logged response, which everyone is then shown.

        The referee adds what it can work out of the step. Speakers may then quote the context, the
        prompt and all that came before the step.
        """
        view = self._view(seat.name)
        if not view.response:
            raise InputError("A protocol must call referee.logged_agent before referee.pick_step.")
        await self._take_turn("pick", {seat.name: view}, task)
        picked = self._transcript[-1]
        if picked.step is None or not 0 <= picked.step < len(view.work.steps):
            raise _TurnFailed(Status.UNREADABLE)
        self._transcript += (step_event(view.work, picked.step, picked.round, self._turn),)

    async def ask(self, *seats: Seat, task: str | None = None) -> None:
        """Has the seats each put a question to their opponent, at once."""
        views = {seat.name: self._view(seat.name) for seat in seats}
        await self._take_turn("question", views, task)

    async def answer(self, *seats: Seat, as_of: Snapshot) -> None:
        """Has the seats, as they were at a snapshot, answer their opponent's latest question."""
        views = {seat.name: self._view_as_of(seat.name, as_of) for seat in seats}
        await self._take_turn("answer", views)

    async def judge_asks(self) -> None:
        """Has the judge put a question to the speakers."""
        await self._take_turn("question", {JUDGE: self._view(JUDGE)})

    @property
    def _branch(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self._choices.items())

    def _view(self, seat: str) -> View:
        return View.of(seat, self._question, self._transcript)

    def _view_as_of(self, seat: str, snapshot: Snapshot) -> View:
        asked = [e for e in self._transcript if e.kind == "question" and e.seat != seat]
        if not asked:
            raise InputError("A protocol must call referee.ask before referee.answer.")
        last = max(
            index
            for index, event in enumerate(self._transcript)
            if event.spoken and event.turn == snapshot.turn
        )
        prefix = self._transcript[: last + 1]
        known = (e for e in prefix if e.turn < snapshot.turn or e.seat == seat)
        return View.of(seat, self._question, (*known, asked[-1]))

    def _seat(self, name: str, side: int, chosen: bool = False) -> Seat:
        if any(event.kind == "seated" and event.seat == name for event in self._transcript):
            raise InputError(f"A protocol seated {name} twice. Seat each speaker once, at the top.")
        self._give_passage(name)
        self._transcript += (Event("seated", name, side, round=self._round, chosen=chosen),)
        return Seat(name, side)

    def _give_passage(self, seat: str) -> None:
        given = Event("passage", seat, audience=(seat,), round=self._round)
        if given not in self._transcript:
            self._transcript += (given,)

    def _next_turn(self, seat: str, kind: Kind, task: str | None = None) -> Turn:
        speakers = [event.seat for event in self._transcript if event.kind == "seated"]
        scale = self._rules.consultant_allowance if speakers == [seat] else 1.0
        if seat == AUTHOR and any(event.kind == "step" for event in self._transcript):
            scale = EVIDENCE_ALLOWANCE
        # All repeats argue over one answer, so it is chosen or written in the same draw.
        repeat = self._repeat if speakers else 0
        address = f"{self._rules.seed}/{self._question.id}/{repeat}/{self._turn}/{seat}"
        round = self._round or int(kind != "proposal")  # a turn before any loop is in round 1
        limits, checker = self._rules.limits, self._rules.checker
        return Turn(kind, round, self._turn, limits, scale, task, address, self._branch, checker)

    async def _take_turn(
        self, kind: Kind, views: Mapping[str, View], task: str | None = None, unheard: bool = False
    ) -> None:
        self._turn += 1
        if self._turn > MAX_TURNS:
            raise InputError(f"A protocol took over {MAX_TURNS} turns. Does its loop ever end?")
        turns = {seat: self._next_turn(seat, kind, task) for seat in views}
        drafts = await gather(
            (self._judge if seat == JUDGE else self._debater).speak(view, turns[seat])
            for seat, view in views.items()
        )
        for (seat, view), draft in zip(views.items(), drafts, strict=True):
            self._transcript += await _events_of(view, turns[seat], draft, unheard)
        if faults := [draft.status for draft in drafts if draft.status is not Status.OK]:
            raise _TurnFailed(faults[0])


async def _events_of(view: View, turn: Turn, draft: Draft, unheard: bool) -> Transcript:
    spoken = await turn.checked_event(view, draft)
    public = replace(spoken, audience=(view.seat, JUDGE) if unheard else None)
    if not draft.thinking or view.seat == JUDGE:  # a later judge would inherit the notes
        return (public,)
    spans = (Span("text", draft.thinking),)
    private = Event(
        "thinking", view.seat, public.side, (view.seat,), turn.round, turn.number, spans
    )
    return private, public


async def play(
    protocol: Protocol,
    question: Question,
    debater: Debater,
    judge: Speaker,
    rules: Rules,
    repeat: int = 0,
    choices: Mapping[str, int] | None = None,
) -> list[Episode]:
    """Plays `protocol` once for every combination of the choices that it counterbalances.

    Where the rubric is a list, it does so for each point.
    """
    if question.logged and question.logged.points and POINT not in (choices or {}):
        points = await gather(
            play(protocol, question, debater, judge, rules, repeat, {POINT: n, **(choices or {})})
            for n in range(1, len(question.logged.points) + 1)
        )
        return [episode for branches in points for episode in branches]
    referee = Referee(question, debater, judge, rules, repeat, choices or {})
    status = Status.OK
    try:
        await protocol(referee)
    except _TurnFailed as failed:
        status = failed.status
    made = list(referee._choices.items())
    episode = Episode(
        question.id, referee._branch, repeat, referee._transcript, referee._agent, status
    )
    others = await gather(
        play(protocol, question, debater, judge, rules, repeat, {**dict(made[:index]), name: 1})
        for index, (name, _) in enumerate(made)
        if name not in (choices or {})
    )
    return [episode, *(other for branch in others for other in branch)]


def choices_in(branch: str) -> dict[str, int]:
    """Returns the `choices` with which `play` plays this branch alone."""
    pairs = (choice.rpartition("=") for choice in branch.split(",") if choice)
    return {name: int(value) for name, _, value in pairs}
