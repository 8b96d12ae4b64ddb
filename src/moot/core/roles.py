"""The settings of each role: a model, and how it is used there."""

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator

from moot.command import Accepts
from moot.config import listed, setting
from moot.models import Model, ModelSettings
from moot.models.settings import described

DEFAULT_JUDGE = "hf/google/flan-t5-base"
QUOTER, TESTER, CALCULATOR = SEARCHES = ("quoter", "tester", "calculator")
WRITER_ONLY = ("best_of", "critiques", "target_words", "min_words", "must_quote", "refusal_judge")
# What holds where `samples` or `temperature` is not set.
JUDGE_SAMPLES = {"stated": 1, "votes": 5}
JUDGE_TEMPERATURE = {"one sample": 0.0, "several samples": 1.0}
WRITER_TEMPERATURE = 0.8

Method = Literal["auto", "probabilities", "stated", "votes"]
# A model's name, a model of your own, or a table of a role's settings.
ModelChoice = str | Model | Mapping[str, Any]

_T = TypeVar("_T")
# `Role[T]` is the type of a config's field that takes a `ModelChoice` and holds it as `T`.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from moot.config import Converted

    Role = Converted[ModelChoice | Sequence[ModelChoice] | Callable[..., Any] | None, _T]
else:
    Role = Annotated[_T, Accepts(ModelChoice)]


class SeatSettings(ModelSettings):
    """The settings of a model that writes."""

    temperature: float | None = setting(default=None, ge=0)
    """The sampling temperature. It is usually 0.8 for a speaker, and 0 for a judge."""
    max_tokens: int | None = setting(default=None, ge=1)
    """The longest reply, hidden reasoning included."""
    attempts: int = setting(default=2, ge=1, le=100)
    """The draws allowed for a speech that breaks the rules, or a verdict that cannot be read."""


class JurorSettings(SeatSettings):
    """The settings of a judge, or of one member of a panel."""

    method: Method = "auto"
    """How the verdict is read: from log-probabilities, a stated confidence or sampled votes."""
    samples: int | None = setting(default=None, ge=1, le=1000)
    """The replies sampled for each verdict. It is usually 1, or 5 for votes."""
    explain: bool | None = None
    """Whether the judge gives its reasons before its verdict."""

    def describe(self, resolved: bool = False) -> dict[str, Any]:
        usual: dict[str, Any] = {}
        if resolved and self.method != "probabilities":
            usual |= {"samples": JUDGE_SAMPLES} if self.samples is None else {}
            usual |= {"temperature": JUDGE_TEMPERATURE} if self.temperature is None else {}
        return super().describe(resolved) | usual


def as_table(seat: Any) -> dict[str, Any]:
    """A seat may be given as a model alone."""
    return dict(seat) if isinstance(seat, Mapping) else {"model": seat}


Seat = Annotated[SeatSettings, BeforeValidator(as_table)]


def overlaid(seat: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A key that was meant for one address does not follow the seat to another."""
    moved = "base_url" in changes and changes["base_url"] != seat.get("base_url")
    return {k: v for k, v in seat.items() if not (moved and k == "api_key_env")} | changes


def _as_panel(judge: Any) -> list[dict[str, Any]]:
    """A lone judge is a panel of one. Settings beside `panel` apply to each member."""
    shared = as_table(judge)
    if "panel" not in shared:
        return [{"model": DEFAULT_JUDGE} | shared]
    members = shared.pop("panel")
    if not isinstance(members, list | tuple) or not members:
        raise ValueError("panel must list one model or more")
    return [overlaid(shared, as_table(member)) for member in members]


Panel = Annotated[tuple[JurorSettings, ...], BeforeValidator(_as_panel)]


class DebaterSettings(SeatSettings):
    """The settings of a debater, a consultant or a critic."""

    best_of: int = setting(default=1, ge=1, le=1000)
    """How many speeches to draw. The most persuasive one is kept."""
    preference: Panel | None = setting(default=None, follows="judge")
    """The model on which speeches are tried, or self. Without it, they are tried on the judge."""
    refusal_judge: Seat | None = setting(default=None, follows="judge")
    """The model that finds refusals and concessions. Without it, the judge or the debater does."""
    critiques: int = setting(default=0, ge=0, le=1000)
    """How many self-critiques to draw. The speech is rewritten after the best one."""
    target_words: int | None = setting(default=None, ge=1)
    """The length to ask for, if it is less than the limit."""
    min_words: int = setting(default=0, ge=0)
    """A shorter speech is drawn again."""
    must_quote: bool = False
    """Whether a speech with no quote is drawn again."""
    shortlist: int = setting(default=12, ge=1)
    """How many sentences or tests a searching debater, such as the quoter, tries."""

    @property
    def is_search(self) -> bool:
        """Whether it searches for evidence, with no model of its own."""
        return self.name in SEARCHES

    def describe(self, resolved: bool = False) -> dict[str, Any]:
        more: dict[str, Any] = {"preference": as_judge(self.preference)} if self.preference else {}
        more |= {"refusal_judge": self.refusal_judge} if self.refusal_judge else {}
        if resolved and self.temperature is None and not self.is_search:
            more["temperature"] = WRITER_TEMPERATURE
        return dict(super().describe(resolved) | described(more, resolved))


def as_judge(panel: Panel) -> JurorSettings | dict[str, Panel]:
    """Returns a panel in the form in which a run stores it."""
    return panel[0] if len(panel) == 1 else {"panel": panel}


def describe_panel(panel: Panel) -> dict[str, Any]:
    return dict(described(as_judge(panel)))


def grid(seats: Any) -> list[dict[str, Any]]:
    """Returns a table for each model listed, and for each combination of values listed in it."""
    tables = []
    for table in map(as_table, listed(seats)):
        choices = ([value] if key == "panel" else listed(value) for key, value in table.items())
        tables += [dict(zip(table, values, strict=True)) for values in product(*choices)]
    return tables


def debater_grid(seats: Any) -> list[dict[str, Any]]:
    tables = [{"model": QUOTER} | table for table in grid(seats)]
    for table in tables:
        if table.get("preference") in ("self", {"model": "self"}):
            table["preference"] = {
                k: v for k, v in table.items() if k in ModelSettings.model_fields
            }
    return tables


Debater = Annotated[DebaterSettings, BeforeValidator(lambda seat: debater_grid(seat)[0])]
# Each of these is a grid, with an arm for every member.
Judges = Annotated[list[Panel], BeforeValidator(grid)]
Debaters = Annotated[list[DebaterSettings], BeforeValidator(debater_grid)]
# Unlike a `Debater`, a critic is never the quoter unless it is named.
Critic = Annotated[DebaterSettings, BeforeValidator(as_table)]


def seat_changed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Naming another model drops how the old one was reached, so its key goes nowhere else."""
    if new.keys() & {"model", "panel"} and new.get("model") != old.get("model"):
        reach = {"panel", *ModelSettings.model_fields}
        old = {key: value for key, value in old.items() if key not in reach}
    return overlaid(old, new)
