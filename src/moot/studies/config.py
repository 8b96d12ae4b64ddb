"""What the researcher chose for a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from moot.core.roles import (
    DEFAULT_JUDGE,
    QUOTER,
    Debater,
    DebaterSettings,
    JurorSettings,
    Panel,
    SeatSettings,
)
from moot.errors import InputError
from moot.records import PERSON
from moot.runs.config import Listed, OperationConfig, Rounds, validated
from moot.runs.consent import outside_reach

MAX_TASKS = 200
Names = Annotated[list[str], Listed]
_A_PERSON: Any = PERSON


class StudySettings(OperationConfig):
    """`arms` are stored ones for people to judge, and `protocols` are played live. An `opponent`
    takes the other seat against a debater who is a person. `reading` is in seconds."""

    people: int = Field(default=6, ge=1, le=10_000)
    experts: int = Field(default=0, ge=0, le=10_000)
    each: int | None = Field(default=None, ge=1, le=MAX_TASKS)
    reading: int | None = Field(default=None, ge=1, le=86_400)

    arms: Names = Field([])
    protocols: Names = Field([])
    judge: Panel = _A_PERSON
    debater: Debater | None = None
    opponent: Debater | None = None
    rounds: Rounds = 2
    words: int = Field(default=150, ge=1, le=5000)
    quote_words: int | None = Field(default=None, ge=0)

    columns: dict[str, str] = Field({})
    split: str | None = None
    subset: str | None = None
    limit: int | None = Field(default=None, ge=1)
    seed: int = 0
    out: Path | None = Field(default=None, exclude=True)
    ray: None = None

    @property
    def person_judges(self) -> bool:
        return self.judge[0].name == PERSON

    @property
    def person_debates(self) -> bool:
        return self.debater is not None and self.debater.name == PERSON

    @property
    def debating_model(self) -> DebaterSettings | None:
        """Speeches cannot be tried out on a person, so a search uses the default judge."""
        model = (
            self.opponent if self.person_debates else self.debater or DebaterSettings(model=QUOTER)
        )
        searches = model and (model.name == QUOTER or max(model.best_of, model.critiques) > 1)
        if model and searches and self.person_judges and not model.preference:
            return model.model_copy(update={"preference": (JurorSettings(model=DEFAULT_JUDGE),)})
        return model

    def stored(self) -> dict[str, Any]:
        """As JSON from which these settings can be read again."""
        chosen = self.model_dump(mode="json", exclude_defaults=True)
        seats = [chosen.get("debater", {}), chosen.get("opponent", {})]
        for owner, name in ((chosen, "judge"), *((seat, "preference") for seat in seats)):
            if name in owner:
                owner[name] = {"panel": owner[name]}
        return chosen

    def check(self) -> None:
        if any(not isinstance(seat.model, str) for seat in self.seats()):
            raise InputError("A study outlives this program, so give its models by name.")
        if len(self.judge) > 1 and any(juror.name == PERSON for juror in self.judge):
            raise InputError("A person cannot sit on a panel. Use one judge.")
        if self.opponent and (not self.person_debates or self.opponent.name == PERSON):
            raise InputError("--opponent is a model that faces a person. Add --debater person.")
        if not self.person_judges and not self.person_debates:
            raise InputError("No seat has a person in it. Leave out --judge, or use `moot run`.")
        if not self.person_judges and (self.arms or self.reading):
            raise InputError("--arm and --reading are for people who judge. Leave out --judge.")

    def seats(self) -> list[SeatSettings]:
        debaters = [seat for seat in (self.debater, self.opponent) if seat]
        helpers = ((*(seat.preference or ()), seat.refusal_judge) for seat in debaters)
        return [*self.judge, *debaters, *(each for found in helpers for each in found if each)]


@dataclass(frozen=True)
class StoredStudy:
    """All that opening a study takes from its folder. `live` has each live arm's protocol."""

    settings: StudySettings
    live: Mapping[str, str]

    @classmethod
    def of(cls, meta: Mapping[str, Any]) -> Self:
        return cls(validated(StudySettings, meta["study"]), meta["live"])

    def outside_reach(self) -> list[str]:
        """What opening it would do that needs the user's consent."""
        files = [f"run {protocol}" for protocol in self.live.values() if ".py" in protocol]
        return [*files, *outside_reach(self.settings.seats())]
