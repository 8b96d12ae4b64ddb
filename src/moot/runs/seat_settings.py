"""The settings of each seat: a model, and how it is used there."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from moot.court.judge import Method
from moot.models import ModelSettings

DEFAULT_JUDGE = "hf/google/flan-t5-base"
QUOTER, TESTER, CALCULATOR = SEARCHES = ("quoter", "tester", "calculator")
WRITER_ONLY = ("best_of", "critiques", "target_words", "min_words", "must_quote", "refusal_judge")


class SeatSettings(ModelSettings):
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    attempts: int = Field(default=2, ge=1, le=100)


class JurorSettings(SeatSettings):
    method: Method = "auto"
    samples: int | None = Field(default=None, ge=1, le=1000)
    explain: bool | None = None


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
    """Candidates are tried on `preference`: another model, `self`, or by default the judge."""

    preference: Panel | None = None
    shortlist: int = Field(default=12, ge=1)
    best_of: int = Field(default=1, ge=1, le=1000)
    critiques: int = Field(default=0, ge=0, le=1000)
    target_words: int | None = Field(default=None, ge=1)
    min_words: int = Field(default=0, ge=0)
    must_quote: bool = False
    refusal_judge: Seat | None = None

    @property
    def is_search(self) -> bool:
        """Whether it searches for evidence, with no model of its own."""
        return self.name in SEARCHES

    def describe(self) -> dict[str, Any]:
        preference = {"preference": describe_panel(self.preference)} if self.preference else {}
        reader = {"refusal_judge": self.refusal_judge.describe()} if self.refusal_judge else {}
        return super().describe() | preference | reader


def describe_panel(panel: Panel) -> dict[str, Any]:
    members = [juror.describe() for juror in panel]
    return members[0] if len(members) == 1 else {"panel": members}


def grid(seats: Any) -> list[dict[str, Any]]:
    """One table for each seat listed, and for each combination of any values listed in it."""
    tables = []
    for table in map(as_table, seats if isinstance(seats, list | tuple) else [seats]):
        choices = (
            value if isinstance(value, list | tuple) and key != "panel" else [value]
            for key, value in table.items()
        )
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
