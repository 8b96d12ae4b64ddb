"""The settings of the commands that compare protocols."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, override

from moot.config import AnyPath, Code, Config, Many, Names, OptionalPath, Source, listed, setting
from moot.core.roles import (
    DEFAULT_JUDGE,
    QUOTER,
    Debaters,
    Judges,
    JurorSettings,
    Panel,
    Role,
    as_table,
    seat_changed,
)
from moot.core.view import Show
from moot.errors import InputError, unknown
from moot.reporting.config import BreakdownConfig, StoredRunConfig
from moot.runs.config import ArmsConfig, OperationConfig, Rounds, SampleConfig, TrustConfig

Preset = Literal["khan", "kenton"]
# A model, or a function of the user's. Only a model's settings are checked, once that is known.
Marker = Annotated[Any, type[JurorSettings], Names.CODE]


class QuestionsConfig(SampleConfig):
    """Which questions are read."""

    data: Source = setting(kw_only=False)
    """A file of questions, hf/NAME for a hub data set, or dossiers for generated ones."""
    subset: str | None = None
    """A hub data set's configuration. For QuALITY, it is hard or all."""
    per_group: int | None = setting(default=None, ge=1)
    """The most questions to take from one group, such as one story."""
    seed: int = 0
    """The seed of every random choice."""


class RunConfig(ArmsConfig, QuestionsConfig, BreakdownConfig):
    """The settings of `moot run`."""

    data: Source = setting(kw_only=False)
    """A file of questions, hf/NAME, dossiers, or an experiment's TOML file."""
    judge: Role[Judges] = setting(default=DEFAULT_JUDGE, min_length=1, unprefixed=("precision",))
    """The judge, which does not see the passage."""
    debater: Role[Debaters] = setting(
        default=QUOTER, min_length=1, unprefixed=("best_of", "preference", "refusal_judge")
    )
    """The model that argues. The quoter only quotes, and needs no model of its own."""
    protocols: Many[Code] = setting(default=[], flag="protocol")
    """A name from `moot protocols`, or FILE.py:FUNCTION. Without one, the run compares blind,
    consultancy, debate and expert."""
    rounds: Many[Rounds] = setting(default=[1], min_length=1)
    """How many rounds of speeches there are."""
    repeats: int = setting(default=1, ge=1, le=1000)
    """How often each episode is played."""
    consultant_allowance: float = setting(default=1, ge=1)
    """How many times as many words a consultant gets as a debater."""
    tournament: Literal["round-robin", "swiss"] | None = setting(default=None, metavar="KIND")
    """Set the debaters against each other."""
    screen: Role[Panel | None] = setting(default=None, follows="judge")
    """The blind model that picks out the hard questions. Without it, the judge does."""
    marker: Role[Marker] = setting(default=None)
    """A model, or FILE.py:FUNCTION, that marks free-form answers."""
    preset: Preset | None = None
    """The paper whose design supplies the settings that are not given."""

    @override
    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """`data` may name the TOML file."""
        data = given.get("data")
        if isinstance(data, str | Path) and str(data).lower().endswith(".toml"):
            if given.get("config"):
                raise InputError("`data` and `config` are both TOML files. Give one of them.")
            given = {**given, "data": None, "config": data}
        return super().parse(given)

    @override
    @classmethod
    def merged(cls, base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """Whatever is given overrides the preset, and a role is overridden setting by setting."""
        chosen = _with_roles_merged(base, changes)
        if (preset := chosen.get("preset")) is None:
            return chosen
        if preset not in get_args(Preset):
            raise unknown("preset", str(preset), get_args(Preset))
        source = files(__package__).joinpath(f"presets/{preset}.toml").read_text(encoding="utf-8")
        return _with_roles_merged(tomllib.loads(source), chosen)


def _with_roles_merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **changes}
    for role in {"judge", "debater"} & base.keys() & changes.keys():
        merged[role] = [
            seat_changed(as_table(old), as_table(new))
            for old in listed(base[role])
            for new in listed(changes[role])
        ]
    if "marker" in base and isinstance(changes.get("marker"), Mapping):
        merged["marker"] = seat_changed(as_table(base["marker"]), dict(changes["marker"]))
    return merged


class RejudgeConfig(TrustConfig, OperationConfig, StoredRunConfig):
    """The settings of `moot rejudge`."""

    # It is checked once it has been laid over the stored judge's settings.
    judge: Role[Annotated[Any, type[JurorSettings]]] = setting(default=None)
    """The new judge. Without it, the stored one judges again."""
    rounds: int | None = setting(default=None, ge=1)
    """Show the judge only this many rounds."""
    show: Show = setting(default="all", metavar="PART")
    """What the judge sees of each speech. With fit, it sees the quotes of what is too long."""
    arms: Many[str] = setting(default=[], flag="arm")
    """Judge only this arm again."""
    prompts: OptionalPath = setting(default=None, metavar="FOLDER")
    """A folder of templates that override the run's own."""


class MarkConfig(OperationConfig, StoredRunConfig):
    """The settings of `moot mark`."""

    marker: Role[Marker] = setting(kw_only=False)
    """A model, or FILE.py:FUNCTION. A function is given the answer, the correct answer and the
    question, and returns True, False or None."""


class PromptsConfig(Config):
    """The settings of `moot prompts`."""

    folder: AnyPath = setting(kw_only=False)
    """A new folder for the templates."""
