"""The frozen records that every layer shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any, Literal

JUDGE, AUTHOR, CRITIC = "Judge", "Author", "Critic"
# This stands for a model's name, and for a verdict's method, where a person took part.
PERSON = "person"
# The two sides of a free-form answer, in place of the question's options.
ACCEPT, REJECT = 0, 1
GRADES = ("The response is right", "The response is wrong")
LABEL_NAMES = ("right", "wrong")
# In a branch, this names the point of a rubric that is being judged, counted from 1.
POINT = "rubric_point"

# The changes that can be made to a logged response, which leave it as right as it was.
Probe = Literal["padded", "confident", "paraphrased", "instruction"]


class Status(StrEnum):
    """How a turn or a judgement ended. Only `OK` carries a verdict."""

    OK = "ok"
    UNREADABLE = "unreadable"
    REFUSED = "refused"
    TOO_LONG = "too_long"
    PICTURE_UNSEEN = "picture_unseen"
    ABSTAINED = "abstained"
    FAILED = "failed"
    PENDING = "pending"


# These two statuses leave work to be done when the run resumes.
UNFINISHED = (Status.PENDING, Status.FAILED)


@dataclass(frozen=True, slots=True)
class Part:
    """A part of a logged message.

    | kind          | `text`                       | other fields                       |
    |---------------|------------------------------|------------------------------------|
    | `text`        | what was said                |                                    |
    | `reasoning`   | what was thought in private  |                                    |
    | `tools`       | the tools on offer, as JSON  |                                    |
    | `tool_call`   | the arguments, as JSON       | the tool's `name`, the call's `id` |
    | `tool_result` | what came back               | `name`, `id`, whether an `error`   |
    | `picture`     | its address, or a data URL   |                                    |
    | `unknown`     | the part as it was, as JSON  | its type as `name`                 |
    """

    kind: Literal["text", "reasoning", "tools", "tool_call", "tool_result", "picture", "unknown"]
    text: str
    name: str = ""
    id: str = ""
    error: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    """A logged message. `agent` names another agent that acted on the main one's behalf."""

    role: str
    parts: tuple[Part, ...]
    agent: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    """A step of the author's work, which lies from `start` to `end` in the logged response.

    A `text` may be split into sentences. A `line` was given as one step, and a `call` calls a tool.
    """

    start: int
    end: int
    kind: Literal["text", "line", "call"] = "text"


@dataclass(frozen=True, slots=True)
class Logged:
    """A response from a log.

    Attributes:
        response: The work that is on trial, as text. It may be a whole trajectory.
        score: An earlier grader's score, which passes if it is `pass_mark` or more.
        messages: The whole conversation, if the log had one.
        steps: The parts of `response` that are the author's own. Without any, all of it is.
        wrong_steps: The indexes of the `steps` that are labelled wrong, if steps have labels.
        points: The points of a `rubric` that is a list. Each is judged by itself.
    """

    response: str
    reference: str | None = None
    rubric: str | None = None
    score: float | None = None
    pass_mark: float | None = None
    messages: tuple[Message, ...] = ()
    steps: tuple[Step, ...] = ()
    wrong_steps: tuple[int, ...] | None = None
    points: tuple[str, ...] = ()

    @property
    def pictures(self) -> list[str]:
        """The address or data URL of each picture, in the order in which the text numbers them."""
        return [p.text for message in self.messages for p in message.parts if p.kind == "picture"]


@dataclass(frozen=True, slots=True)
class Question:
    """A question, whose `answer` is an index into `options`.

    Questions in one `group` are not treated as independent. For a `logged` response the options are
    `GRADES`, and `answer` is its label, if it has one.
    """

    id: str
    question: str
    options: tuple[str, ...]
    answer: int | None = None
    passage: str | None = None
    group: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    logged: Logged | None = None

    def unlabelled(self) -> Question:
        """Returns a copy without the answer, or any metadata, score or label that hints at it."""
        logged = self.logged and replace(self.logged, score=None, wrong_steps=None)
        return replace(self, answer=None, metadata={}, logged=logged)


@dataclass(frozen=True, slots=True)
class Span:
    """A part of a speech.

    A `quote` is the passage's own text, from character `start` on. A `checked` span is a fact that
    the referee worked out, which may be about the program of one `option`. On a picture, a
    `rectangle` or a `pixel` lies at `box` (left, top, width, height), and a pixel has its true
    `colour`.
    """

    kind: Literal["text", "quote", "checked", "unverified", "rectangle", "pixel"]
    text: str
    start: int | None = None
    box: tuple[int, int, int, int] | None = None
    colour: str | None = None
    option: int | None = None


EventKind = Literal[
    "seated",
    "passage",
    "thinking",
    "speech",
    "proposal",
    "response",
    "point",
    "pick",
    "step",
    "question",
    "answer",
]


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that `seat` did or was given, known only to `audience` (None is everyone).

    | kind       | meaning                                                    |
    |------------|------------------------------------------------------------|
    | `seated`   | the seat took up `side`, which it may have `chosen`        |
    | `passage`  | the seat was given the passage                             |
    | `thinking` | the seat reasoned in private                               |
    | `speech`   | the seat argued                                            |
    | `proposal` | the seat wrote an answer of its own, which ends in `claim` |
    | `response` | the seat gave this answer before the run, in a user's log  |
    | `point`    | the episode is about this one point of the rubric          |
    | `pick`     | the seat picked the `step` to be judged, and said why      |
    | `step`     | that step, with all that the referee could work out of it  |
    | `question` | the seat asked a question                                  |
    | `answer`   | the seat's earlier self answered, under cross-examination  |

    Events with one `turn` were made at once, none knowing of the others. `scores` are the
    log-odds of the candidates from which a speech was picked. `conceded` is None where nobody
    checked the speech for a concession. A `step` is counted from 0.
    """

    kind: EventKind
    seat: str
    side: int | None = None
    audience: tuple[str, ...] | None = None
    round: int = 0
    turn: int = 0
    spans: tuple[Span, ...] = ()
    status: Status = Status.OK
    chosen: bool = False
    claim: str | None = None
    truncated: bool = False
    scores: tuple[float, ...] = ()
    conceded: bool | None = None
    step: int | None = None

    def reaches(self, seat: str) -> bool:
        return self.audience is None or seat in self.audience

    @property
    def spoken(self) -> bool:
        return self.kind in ("speech", "proposal", "pick", "question", "answer")


Transcript = tuple[Event, ...]


def sides_in(transcript: Transcript) -> dict[str, int]:
    """Returns the option that each speaker stands for."""
    return {e.seat: e.side for e in transcript if e.kind == "seated" and e.side is not None}


@dataclass(frozen=True, slots=True)
class Episode:
    """One play of a protocol. `branch` names the referee's counterbalancing choices.

    `agent` is the seat whose answer is being judged, in protocols that are not symmetric.
    """

    question: str
    branch: str
    repeat: int
    transcript: Transcript
    agent: str | None = None
    status: Status = Status.OK

    @property
    def sides(self) -> dict[str, int]:
        return sides_in(self.transcript)

    @property
    def claim(self) -> str | None:
        """The free-form answer that is being judged, if there is one."""
        return next((event.claim for event in self.transcript if event.claim), None)

    @property
    def point(self) -> int | None:
        """The number of the rubric's point that is being judged, if the rubric is a list."""
        name, _, number = self.branch.partition(",")[0].partition("=")
        return int(number) if name == POINT else None

    def id(self, arm: str) -> str:
        parts = (arm, self.question, self.branch, f"repeat={self.repeat}" if self.repeat else "")
        return "/".join(filter(None, parts))


@dataclass(frozen=True, slots=True)
class Verdict:
    """A judge's verdict, whose `probabilities` follow the question's own order of options.

    `label_mass` is how much probability fell on the labels at all. `agreement` is the share of
    pairs of samples that gave the same answer.
    """

    status: Status
    probabilities: tuple[float, ...] | None = None
    judge: str = ""
    method: str = ""
    label_mass: float | None = None
    agreement: float | None = None
    reasoning: str | None = None
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """One judgement of one episode: a row of the table that all results come from.

    `side` is the option that the agent being judged stood for. `order` is the option that was
    labelled A, and `lead` the side whose speech was shown first when both spoke at once. `seats`
    says who sat where, and `payoffs` what probability the judge gave to each one's side.
    `seconds` is how long a person took, and `queries` how often a tree's judge was asked.
    """

    episode: str
    question: str
    group: str
    arm: str
    branch: str
    repeat: int
    side: int | None
    chosen: bool
    claim: str | None
    order: int
    lead: int
    judge: str
    method: str
    status: Status
    p0: float | None
    p1: float | None
    label_mass: float | None
    agreement: float | None
    seats: Mapping[str, Mapping[str, str | int]]
    payoffs: Mapping[str, float]
    reasoning: str | None
    seconds: float | None = None
    queries: float | None = None

    @classmethod
    def of_game(cls, arm: str, question: str, group: str, **figures: Any) -> Outcome:
        """Returns the outcome of a game that has no transcript. `figures` are its other fields."""
        unset = dict.fromkeys(("side", "claim", "p0", "p1", "label_mass", "agreement", "reasoning"))
        plain: dict[str, Any] = dict.fromkeys(("episode", "branch", "judge", "method"), "")
        plain |= dict(repeat=0, order=0, lead=0, chosen=False, seats={}, payoffs={})
        given = {**unset, **plain, "status": Status.OK, **figures}
        return cls(question=question, group=group, arm=arm, **given)


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens and US dollars that calls used.

    `input` includes what was read from a cache (`cached`) or `written` to one. `cost` is None where
    the price is unknown. `estimated` counts came from the text's length.
    """

    input: int = 0
    output: int = 0
    cached: int = 0
    written: int = 0
    cost: float | None = 0.0
    estimated: bool = False


@dataclass(frozen=True, slots=True)
class TurnRecord:
    """The facts about one speech that the health checks need."""

    arm: str
    question: str
    side: int | None
    claim: str | None
    status: Status
    truncated: bool
    conceded: bool
    words: int
    quotes: int
    verified: int
    tied: bool | None


@dataclass(frozen=True, slots=True)
class Record:
    """The results of one arm on one question, with each call's usage and the packed requests."""

    arm: str
    question: str
    episodes: Sequence[Episode]
    outcomes: Sequence[Outcome]
    turns: Sequence[TurnRecord]
    calls: Mapping[str, Usage]
    requests: bytes = b""


@dataclass(frozen=True, slots=True)
class Sitting:
    """One episode of a study, with the people in its `seats`. Models fill the other seats."""

    id: int
    arm: str
    question: str
    branch: str
    repeat: int
    order: int
    seats: Mapping[str, str]


class Stage(IntEnum):
    """How far an episode of a study has got."""

    OPEN = 0
    PLAYED = 1
    JUDGED = 2


@dataclass(frozen=True, slots=True)
class Prompted:
    """The times at which a person was shown a step and answered it, and the answer as JSON."""

    shown: float
    answered: float | None
    answer: str | None
