"""The interface of a model: the requests that moot makes, and the replies that it expects."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from moot.errors import InputError, MootError
from moot.records import Status, Usage

# Facts found at start-up that shape a model's replies, such as its revision and number format.
Identity = Mapping[str, str | int | bool]
Conversation = tuple[tuple[str, str], ...]
# Why a model is being asked. A trial tests the model, and is no part of any question's cost.
Purpose = Literal[
    "verdict", "verdict_with_reasons", "speech", "pick", "paraphrase", "stance", "trial", "other"
]
_NO_USAGE = Usage()
# The address of a trial, which belongs to no question.
TRIAL = "trial"
# Where a model's reply can be prefilled, label probabilities are read after this text.
ANSWER_CUE = "Answer:"
# A short prompt that shows whether a model is answering.
PROBE = "Reply with a single letter, A or B."


class CallFailed(MootError):
    """No reply came. Nothing is stored, so the next run asks again."""


class CallRejected(CallFailed):
    """The model will not take this request, however often it is sent."""


@dataclass(frozen=True, slots=True)
class Picture:
    """What a prompt calls `[picture N]`. Its `url` is a data URL, or an address from a log."""

    number: int
    url: str


@dataclass(frozen=True, slots=True)
class ScoreRequest:
    """A request for each label's probability. Its other fields are as in `SampleRequest`."""

    prompt: str
    labels: tuple[str, ...]
    max_tokens: int | None = None
    shared: int = 0
    _: KW_ONLY
    purpose: Purpose = "other"
    subject: str = ""
    pictures: tuple[Picture, ...] = ()


@dataclass(frozen=True, slots=True)
class Scores:
    """Each label's probability as the model's answer. They may sum to less than one.

    A server writes a `reply`, and the probabilities are read where it wrote the label `read_at`.
    """

    probabilities: tuple[float, ...] = ()
    status: Status = Status.OK
    reply: str | None = None
    read_at: str | None = None
    usage: Usage = _NO_USAGE


@dataclass(frozen=True, slots=True)
class SampleRequest:
    """A request for a written reply.

    Attributes:
        address: The name of this draw. An equal prompt at another address is drawn afresh.
        shared: How many of the prompt's first characters also open other requests' prompts.
        conversation: Roles and texts, to be sent in place of the prompt by a model that can.
        purpose: Why the model is asked. It has no bearing on which stored reply is used.
        subject: The text that is to be paraphrased, or the speech whose stance is asked for.
        pictures: The pictures that go with the prompt. Only a model that `sees_pictures` gets any.
    """

    prompt: str
    address: str
    seed: int
    temperature: float | None = None
    max_tokens: int | None = None
    shared: int = 0
    conversation: Conversation | None = None
    _: KW_ONLY
    purpose: Purpose = "other"
    subject: str = ""
    pictures: tuple[Picture, ...] = ()


@dataclass(frozen=True, slots=True)
class Completion:
    """A written reply.

    A model that keeps its reasoning apart from its `text` puts it in `thinking`, or an empty string
    if it has none to show. With None, moot looks for reasoning in the text itself.
    """

    text: str = ""
    status: Status = Status.OK
    truncated: bool = False
    usage: Usage = _NO_USAGE
    thinking: str | None = None


def as_messages(turns: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in turns]


class Model:
    """The base class of models. To use your own, subclass it and write `score`, `sample` or both.

    Stored replies are keyed on `name` and on what `start` returns, so change one of them whenever
    the model's behaviour changes.
    """

    name: str = "custom"
    # Chat models get prompts that explain the task; others get a bare one.
    chat: bool = True
    takes_temperature: bool = True
    # Whether it looks at a request's `pictures`. If not, such a request gets no verdict.
    sees_pictures: bool = False
    # Whether it is known to reason before it answers, and so to need room for that.
    reasons: bool = False
    # How many questions to work on at once, to keep this model busy.
    parallelism: int = 32
    # Whether `check` alone proves that the model is the recorded one, so `start` may be skipped.
    proved_by_check: bool = False

    @property
    def gives_probabilities(self) -> bool:
        return type(self).score is not Model.score

    def check(self, recorded: Identity | None) -> None:
        """Raises `InputError` if the model cannot be used. It must be quick: load no weights."""

    async def start(self, recorded: Identity | None) -> Identity:
        """Prepares the model and returns its identity. `recorded` is the one that a run stored."""
        return {}

    async def score(self, request: ScoreRequest) -> Scores:
        raise InputError(f"{self.name} gives no label probabilities: it has no score method.")

    async def sample(self, request: SampleRequest) -> Completion:
        raise InputError(f"{self.name} cannot write: it has no sample method.")

    async def close(self) -> None:
        """Frees whatever `start` acquired."""
