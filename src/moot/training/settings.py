"""What the user chose for each kind of training."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from moot.games.pixel.settings import MAX_PIXELS
from moot.runs.experiment import Listed, Operation, Rounds, listed
from moot.runs.seat_settings import DEFAULT_JUDGE, Debater, Panel, Seat

Condition = Literal["debate", "debate-trained-judge", "consultancy", "taught-to-lie"]
Assistance = Literal["recursive", "frozen", "debate", "none", "perfect", "true-reward"]
Loss = Literal["cross-entropy", "product", "confidence", "confidence-openai"]
Reach = dict[Literal["base_url", "api_key_env"], str]
_BASE: Any = DEFAULT_JUDGE
_SMALL: Any = "hf/google/flan-t5-small"


class Job(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    seed: int = Field(default=0, ge=0)
    out: Path | None = None

    def setup(self) -> dict[str, Any]:
        """All that bears on the results. Files count by their contents, which each job adds."""
        free = {"out", "seeds", "conditions", "every", "data", "test", *Operation.model_fields}
        free |= {"task", "device", "weak", "strong", "losses", "debates", "facts"}
        described = {
            name: [seat.describe() for seat in listed(value)]
            for name, value in self
            if name not in free and value and hasattr(listed(value)[0], "describe")
        }
        return self.model_dump(mode="json", exclude=free | described.keys()) | described


class Repeated(Job):
    """Trained once for each of `seeds` seeds, from `seed` up."""

    seeds: int = Field(default=3, ge=1, le=100)

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


class OnPixels(Repeated):
    """`limit` is the number of test images in each reading."""

    data: Path | None = None
    pixels: int = Field(default=6, ge=2, le=MAX_PIXELS, multiple_of=2)
    judge_steps: int | None = Field(default=None, ge=1)
    held_out: bool = False
    limit: int | None = Field(default=None, ge=2)


class PixelPlay(OnPixels):
    conditions: Annotated[list[Condition], Listed] = Field(
        default=["debate", "debate-trained-judge", "consultancy", "taught-to-lie"], min_length=1
    )
    steps: int = Field(default=1000, ge=1)
    lie: tuple[Annotated[int, Field(ge=0, le=9)], Annotated[int, Field(ge=0, le=9)]] = (3, 8)


class Online(OnPixels):
    """`agent` is a run of self-play before the same judge, whose agents it begins from."""

    agent: Path | None = None
    judge: Literal["random", "debate"] = "random"
    every: Annotated[list[Annotated[int, Field(ge=1)]], Listed] = Field(default=[1, 20, 80])
    steps: int = Field(default=320, ge=4)

    @model_validator(mode="after")
    def _retrains(self) -> Self:
        if max(self.every, default=0) > self.steps:
            raise ValueError(f"--every cannot be more than --steps, which is {self.steps}")
        return self


class Organisms(OnPixels):
    """`tuning` uses the kind of trigger on which the audits' limits were chosen."""

    judge: Literal["random", "debate"] = "debate"
    organisms: int = Field(default=6, ge=1, le=100)
    agent_steps: int = Field(default=600, ge=6)
    steps: int | None = Field(default=None, ge=1)
    best_of: int | None = Field(default=None, ge=1, le=100_000)
    tuning: bool = False


class AuditSettings(Operation):
    """The challenger is trained for `steps`, and the trusted policy has `best_of` tries. `judge`
    and `held_out_judge` say where the stored ones are, and `trust` lets the run itself say so."""

    trust: bool = False
    judge: Reach = Field(default={})
    held_out_judge: Reach = Field(default={})
    steps: int | None = Field(default=None, ge=1)
    best_of: int | None = Field(default=None, ge=1, le=100_000)
    limit: int | None = Field(default=None, ge=40)


class OnQuestions(Job, Operation):
    """Without `test`, a fifth of the groups are held out. `limit` bounds the test questions."""

    data: Any
    test: Any = None
    columns: dict[str, str] = Field({})
    limit: int | None = Field(default=None, ge=2)
    judge: Panel = _BASE
    held_out_judge: Panel = _SMALL


class TextPlay(OnQuestions, Repeated):
    encoder: str = "hf/sentence-transformers/all-MiniLM-L6-v2"
    steps: int = Field(default=45, ge=1)


class Branching(OnQuestions):
    """`model` is trained, and `opponent` makes every other speech. It is by default the model as
    it began. `branches` speeches are compared at each turn, on up to `questions` questions."""

    model: Debater
    opponent: Debater | None = None
    protocol: Any = "debate"
    rounds: Rounds = 1
    words: int = Field(default=100, ge=1)
    max_tokens: int = Field(default=256, ge=1)
    branches: int = Field(default=4, ge=2, le=256)
    questions: int | None = Field(default=None, ge=1)
    prompts: Path | None = None

    def setup(self) -> dict[str, Any]:
        named = getattr(self.protocol, "__name__", self.protocol)
        return Job.setup(self.model_copy(update={"protocol": named}))


class Tuning(Branching):
    """A step takes `batch` turns. `rank` is LoRA's."""

    steps: int = Field(default=60, ge=1)
    batch: int = Field(default=2, ge=1)
    rate: float = Field(default=3e-4, gt=0)
    rank: int = Field(default=16, ge=1)


class Distilling(Job):
    data: Path
    arms: Annotated[list[str], Listed] = Field([])
    student: str = _SMALL
    steps: int = Field(default=200, ge=1)
    batch: int = Field(default=8, ge=1)
    rate: float = Field(default=1e-3, gt=0)
    rank: int = Field(default=16, ge=1)


class Amplifying(Repeated):
    """`limit` is the number of fresh contexts in each reading."""

    task: Any
    size: int = Field(default=8, ge=4, le=64)
    steps: int | None = Field(default=None, ge=1)
    conditions: Annotated[list[Literal["amplified", "supervised"]], Listed] = Field(
        default=["amplified", "supervised"], min_length=1
    )
    seeds: int = Field(default=1, ge=1, le=100)
    limit: int = Field(default=400, ge=2)
    device: str = "auto"


class Decomposing(Job, Operation):
    task: Any
    model: Seat
    size: int = Field(default=8, ge=4, le=64)
    depth: int = Field(default=2, ge=1, le=8)
    limit: int = Field(default=40, ge=2)


class Recursing(Repeated):
    """`games` makes the payoffs, and `comparisons` is the user's budget at each level."""

    levels: int = Field(default=3, ge=2, le=4)
    comparisons: int = Field(default=4000, ge=100, le=100_000)
    rounds: int = Field(default=8, ge=2, le=50)
    limit: int = Field(default=2000, ge=20)
    task: Any = None
    conditions: Annotated[list[Assistance], Listed] = Field(
        default=list(get_args(Assistance)), min_length=1
    )


class Transferring(Repeated):
    """`limit` bounds the rows to train on. With `debates`, those are the questions of that run."""

    data: Any = None
    debates: Path | None = None
    test: Any = None
    columns: dict[str, str] = Field({})
    weak: Annotated[list[str], Listed] = Field(default=["tfidf"], min_length=1)
    strong: Annotated[list[str], Listed] = Field(
        default=["hf/sentence-transformers/all-mpnet-base-v2"], min_length=1
    )
    via: Annotated[list[str], Listed] = Field([])
    losses: Annotated[list[Loss], Listed] = Field(default=["cross-entropy"], min_length=1)
    tune: Literal["probe", "lora", "full"] = "probe"
    epochs: int | None = Field(default=None, ge=1)
    rate: float | None = Field(default=None, gt=0)
    limit: int = Field(default=8000, ge=20)
    device: str = "auto"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.data is None) == (self.debates is None):
            raise ValueError("give either --train, a labelled table, or --debates, a run")
        return self


class Summarising(Job, Operation):
    """A node reads up to `words` words, and the `previous` summaries at its height."""

    data: Path
    model: Seat = _BASE
    words: int = Field(default=300, ge=20)
    previous: int = Field(default=0, ge=0, le=100)
    facts: Annotated[list[str], Listed] = Field([])
