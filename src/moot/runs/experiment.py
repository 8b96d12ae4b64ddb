"""An experiment: everything that the user chose, from a TOML file, options or keywords."""

import tomllib
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from moot.errors import InputError, unknown
from moot.files import read_toml
from moot.models import ModelSettings
from moot.models.spending import Price
from moot.runs.seat_settings import (
    DebaterSettings,
    JurorSettings,
    Panel,
    as_table,
    debater_grid,
    grid,
    overlaid,
)

PRESETS = ("khan", "kenton")

_DEFAULT_SEAT: Any = [{}]  # a table with nothing chosen

Rounds = Annotated[int, Field(ge=1, le=100)]


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


Listed = BeforeValidator(listed)


class Operation(BaseModel):
    """How a run is carried out. None of this bears on its results.

    `connections` and `prices`, by model name, are for seats that do not set their own.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    prices: dict[str, Price] = Field(default={})
    connections: int | None = Field(default=None, ge=1, le=4096)
    ray: str | None = None


class Speaking(Operation):
    """What speakers are told, and how much they may say."""

    prompts: Path | None = None
    words: int = Field(default=150, ge=1)
    quote_words: int | None = Field(default=None, ge=0)
    checks: int = Field(default=0, ge=0, le=20)


class CommonSettings(Speaking):
    """What comparing protocols and grading logs both take."""

    data: Any
    columns: dict[str, str] = Field({})
    split: str | None = None
    limit: int | None = Field(default=None, ge=1)
    seed: int = 0

    protocols: Annotated[list[str | Callable[..., Any]], Listed] = Field([])
    judge: Annotated[list[Panel], BeforeValidator(grid)] = Field(_DEFAULT_SEAT, min_length=1)

    out: Path | None = None
    reuse: Path | None = None


class Experiment(CommonSettings):
    subset: str | None = None
    per_group: int | None = Field(default=None, ge=1)

    debater: Annotated[list[DebaterSettings], BeforeValidator(debater_grid)] = Field(
        _DEFAULT_SEAT, min_length=1
    )
    tournament: Literal["round-robin", "swiss"] | None = None
    screen: Panel | None = None
    # A function, `FILE.py:NAME` or a model. It bears on no call of the arms, so it may change.
    marker: Any = None

    rounds: Annotated[list[Rounds], Listed] = Field([1], min_length=1)
    repeats: int = Field(default=1, ge=1, le=1000)
    consultant_allowance: float = Field(default=1, ge=1)


def read_experiment(data: Any, options: Mapping[str, Any]) -> Experiment:
    """`options` override the file that `data` may name, which overrides its preset."""
    is_file = isinstance(data, str | Path) and str(data).lower().endswith(".toml")
    chosen = _merged(_read_file(Path(data)) if is_file else {"data": data}, options)
    if (preset := chosen.pop("preset", None)) is not None:
        if preset not in PRESETS:
            raise unknown("preset", str(preset), PRESETS)
        source = files(__package__).joinpath(f"presets/{preset}.toml").read_text(encoding="utf-8")
        chosen = _merged(tomllib.loads(source), chosen)
    return validated(Experiment, chosen, f"{data}: " if is_file else "")


def validated[Settings: BaseModel](
    kind: type[Settings], values: Mapping[str, Any], where: str = ""
) -> Settings:
    """A value of None was not given."""
    try:
        return kind.model_validate({k: v for k, v in values.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
    path = [part for part in fault["loc"] if isinstance(part, str) and part.isidentifier()]
    path = [part for part in path if part != "str"] or ["settings"]
    if fault["type"] == "extra_forbidden":
        owners: dict[str, type[BaseModel]] = dict.fromkeys(("debater", "critic"), DebaterSettings)
        owner = owners.get(path[-2], JurorSettings) if len(path) > 1 else kind
        owner = Price if {"price", "prices"} & set(path) else owner
        known = [*owner.model_fields, *(["preset"] if owner is Experiment else [])]
        raise InputError(f"{where}{unknown('setting', path[-1], known)}")
    raise InputError(f"{where}{'.'.join(path)}: {fault['msg'].removeprefix('Value error, ')}.")


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **{key: value for key, value in changes.items() if value is not None}}
    for seat in ("judge", "debater"):
        if seat in base and changes.get(seat) is not None:
            merged[seat] = [
                seat_changed(as_table(old), as_table(new))
                for old in listed(base[seat])
                for new in listed(changes[seat])
            ]
    if "marker" in base and isinstance(changes.get("marker"), Mapping):
        merged["marker"] = seat_changed(as_table(base["marker"]), dict(changes["marker"]))
    return merged


def seat_changed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    # Naming another model drops how the old one was reached: its key must not go elsewhere.
    if new.keys() & {"model", "panel"} and new.get("model") != old.get("model"):
        reach = {"panel", *ModelSettings.model_fields}
        old = {key: value for key, value in old.items() if key not in reach}
    return overlaid(old, new)


def _read_file(path: Path) -> dict[str, Any]:
    settings = read_toml(path)

    def beside(name: Any) -> Any:
        return str(path.parent / Path(name).expanduser()) if isinstance(name, str) else name

    data = str(settings.get("data", "dossiers"))
    is_path = data != "dossiers" and not data.startswith("hf/")
    paths = {"prompts", "out", "reuse"} | ({"data"} if is_path else set())
    settings |= {key: beside(settings[key]) for key in paths & settings.keys()}
    if isinstance(marker := settings.get("marker"), str) and ".py" in marker:
        settings["marker"] = beside(marker)
    if "protocols" in settings:
        settings["protocols"] = [
            beside(p) if ".py" in str(p) else p for p in listed(settings["protocols"])
        ]
    return settings
