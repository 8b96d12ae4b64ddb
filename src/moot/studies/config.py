"""The settings of studies with people, and of importing published ones."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, override

from pydantic import BeforeValidator

from moot.config import AnyPath, Config, Many, Names, Source, setting, validated
from moot.core.roles import (
    DEFAULT_JUDGE,
    QUOTER,
    Debater,
    DebaterSettings,
    JurorSettings,
    Panel,
    Role,
    SeatSettings,
    as_table,
    overlaid,
)
from moot.errors import InputError
from moot.records import PERSON
from moot.runs.config import FolderConfig, OperationConfig, Rounds, SampleConfig

MAX_TASKS = 200
DEFAULT_TASKS = 10


class StudyConfig(SampleConfig, FolderConfig, OperationConfig):
    """The settings of `moot study`."""

    source: Source = setting(kw_only=False)
    """A run, questions, or a folder of pictures."""
    people: int = setting(default=6, ge=1, le=10_000)
    """How many people judge or debate. Each gets a link."""
    experts: int = setting(default=0, ge=0, le=10_000)
    """How many more people answer alone, with the passage and no time limit."""
    each: int | None = setting(default=None, ge=1, le=MAX_TASKS)
    """How many tasks each person has. It is usually 10."""
    reading: int | None = setting(default=None, ge=1, le=86_400, metavar="SECONDS")
    """How long a judge may read the passage before hearing the speakers."""
    arms: Many[str] = setting(default=[], flag="arm")
    """A stored arm for people to judge. Without one, they judge all but expert."""
    protocols: Many[Annotated[str, Names.CODE]] = setting(default=[], flag="protocol")
    """A protocol to play live: a name from `moot protocols`, or FILE.py:FUNCTION."""
    judge: Role[Panel] = setting(default=PERSON)
    """A model that judges, or person."""
    debater: Role[Debater | None] = setting(default=None)
    """A model that argues live, or person. Without it, the quoter does."""
    opponent: Role[Debater | None] = setting(default=None)
    """A model for a person to debate. The debater's other settings then apply to it."""
    rounds: Rounds = 2
    """How many rounds of live speeches there are."""
    words: int = setting(default=150, ge=1, le=5000)
    """The most words in a live speech."""
    quote_words: int | None = setting(default=None, ge=0)
    """The most words that a live speech may quote."""
    subset: str | None = None
    """A hub data set's configuration. For QuALITY, it is hard or all."""
    ray: None = setting(default=None, flag=False)
    """A study's models run on the machine that serves it, so this cannot be set."""

    @override
    @classmethod
    def merged(cls, base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """An opponent is the only debater that is a model, so it takes the debater's settings."""
        merged = super().merged(base, changes)
        shared = as_table(merged.get("debater"))
        if merged.get("opponent") and shared.pop("model", None) == PERSON:
            opponent = overlaid(shared, as_table(merged["opponent"]))
            merged |= {"debater": PERSON, "opponent": opponent}
        return merged

    @classmethod
    def from_meta(cls, meta: Mapping[str, Any]) -> Self:
        """Reads the settings that a study has stored."""
        return validated(cls, {"source": meta["data"], **meta["study"]})

    def stored(self) -> dict[str, Any]:
        """Returns the chosen settings as JSON that `from_meta` can read."""
        chosen = self.model_dump(mode="json", exclude={"source", "out"}, exclude_defaults=True)
        seats = [chosen.get("debater", {}), chosen.get("opponent", {})]
        for owner, name in ((chosen, "judge"), *((seat, "preference") for seat in seats)):
            if name in owner:
                owner[name] = {"panel": owner[name]}
        return chosen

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

    def seats(self) -> list[SeatSettings]:
        debaters = [seat for seat in (self.debater, self.opponent) if seat]
        helpers = ((*(seat.preference or ()), seat.refusal_judge) for seat in debaters)
        return [*self.judge, *debaters, *(each for found in helpers for each in found if each)]

    def check_seats(self) -> None:
        if any(not isinstance(seat.model, str) for seat in self.seats()):
            raise InputError("A study outlives this program, so give its models by name.")
        if len(self.judge) > 1 and any(juror.name == PERSON for juror in self.judge):
            raise InputError("A person cannot sit on a panel. Use one judge.")
        if self.opponent and (not self.person_debates or self.opponent.name == PERSON):
            raise InputError("`opponent` is a model that faces a person. Set `debater` to person.")
        if not self.person_judges and not self.person_debates:
            raise InputError("No seat has a person in it. Leave out `judge`, or use `moot run`.")
        if not self.person_judges and (self.arms or self.reading):
            raise InputError("`arms` and `reading` are for people who judge. Leave out `judge`.")


class NyuConfig(Config):
    """The settings of `moot.import_nyu`."""

    folder: AnyPath = setting(kw_only=False, metavar="DIR")
    """The folder that the authors published."""
    out: AnyPath = setting(default="runs/nyu", metavar="RUN")
    """The run's folder."""


class _PublisherConfig(Config):
    source: Annotated[Literal["nyu"], BeforeValidator(str.lower)] = setting(kw_only=False)
    """Whose debates to bring in."""


class ImportConfig(NyuConfig, _PublisherConfig):
    """The settings of `moot import`, which names the publisher before the folder."""
