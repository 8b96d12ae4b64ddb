"""A setting is written once, as a documented field of a config.

The Python keyword, the TOML key, the command-line option and their help all come from that field.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from os import PathLike
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    Self,
    TypeVar,
    dataclass_transform,
    get_args,
)

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticUndefined

from moot.errors import InputError, unknown
from moot.files import file_named, read_toml


@dataclass(frozen=True)
class Presentation:
    """How a setting is given, where its name and type do not say. `setting` explains each field."""

    positional: bool = False
    flag: str | Literal[False] | None = None
    metavar: str | None = None
    unprefixed: tuple[str, ...] = ()
    follows: str | None = None
    grid: bool = True


def setting(
    *,
    default: Any = PydanticUndefined,
    kw_only: bool = True,
    flag: str | Literal[False] | None = None,
    metavar: str | None = None,
    unprefixed: tuple[str, ...] = (),
    follows: str | None = None,
    grid: bool = True,
    **constraints: Any,
) -> Any:
    """Declares a field of a config. The string below the field is its help.

    Args:
        default: Without one, the setting is required.
        kw_only: If False, the setting is positional in Python. It is positional on the command
            line too, unless it has a `flag`.
        flag: The option's name if it is not the field's, or False for no option.
        metavar: What stands for the value in the help.
        unprefixed: Settings of this role whose options may leave out the role's name.
        follows: The role whose model this one takes when options set it up but name no model.
        grid: Whether a role's setting may be repeated to make a grid.
        constraints: These go to `pydantic.Field`.
    """
    field: Any = Field(default=default, **constraints)
    field.metadata.append(Presentation(not kw_only, flag, metavar, unprefixed, follows, grid))
    return field


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


class Names(Enum):
    """What a text setting may name. A TOML file gives these paths relative to itself."""

    DATA = auto()
    CODE = auto()
    SEVERAL = auto()
    TEXT = auto()


_T = TypeVar("_T")
# A file, a hub data set, a built-in name, a data frame or a list of rows.
Source = Annotated[Any, Names.DATA]
# The same, or a list of files, which the command line takes as several arguments.
Sources = Annotated[Any, Names.DATA, Names.SEVERAL]
# A built-in name, FILE.py:NAME, or the function or class itself.
Code = Annotated[Any, Names.CODE]
# A text, or a file that holds it.
Text = Annotated[Any, Names.TEXT]

if TYPE_CHECKING:
    from collections.abc import Sequence

    class Converted[Given, Kept]:
        """Tells a type checker that a keyword takes `Given`, and that the field holds `Kept`."""

        def __get__(self, instance: object, owner: object) -> Kept: ...
        def __set__(self, instance: object, value: Given) -> None: ...

    Many = Converted[_T | Sequence[_T] | None, list[_T]]
    AnyPath = Converted[str | PathLike[str], Path]
    OptionalPath = Converted[str | PathLike[str] | None, Path | None]
else:
    Many = Annotated[list[_T], BeforeValidator(listed)]
    AnyPath = Path
    OptionalPath = Path | None


@dataclass_transform(kw_only_default=True, field_specifiers=(setting,))
class Settings(BaseModel):
    """A group of documented settings, which cannot change once it is made."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        arbitrary_types_allowed=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Config(Settings):
    """All the settings of one command."""

    config: OptionalPath = setting(default=None, metavar="FILE", exclude=True)
    """A TOML file of these settings. Those that are given here override it."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validates the settings that were given, over those of their TOML file."""
        given = {name: value for name, value in given.items() if value is not None}
        if "config" not in given:
            return validated(cls, cls.merged({}, given))
        stored = _read_file(cls, path := Path(given["config"]))
        from_file = dict.fromkeys(stored.keys() - given.keys(), path)
        return validated(cls, cls.merged(stored, given), from_file)

    @classmethod
    def merged(cls, base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the `base` settings, overridden by the `changes`."""
        return {**base, **changes}


class JobConfig(Config):
    """The settings of a command that takes long enough to show its progress."""

    progress: bool = setting(default=True, flag=False, exclude=True)
    """Whether to show progress on standard error."""


def validated[Kind: BaseModel](
    kind: type[Kind], values: Mapping[str, Any], files: Mapping[str, Path] | None = None
) -> Kind:
    """A value of None counts as not given. `files` says which settings came from a file."""
    try:
        return kind.model_validate({k: v for k, v in values.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
    file = (files or {}).get(str(fault["loc"][0])) if fault["loc"] else None
    message = _explained(kind, fault)
    raise InputError(f"{file}: {message.replace('`', '')}" if file else message)


def _explained(owner: type[BaseModel], fault: ErrorDetails) -> str:
    path = []
    for part in fault["loc"]:
        if part in owner.model_fields:
            path.append(str(part))
            owner = settings_in(owner.model_fields[str(part)]) or owner
    if fault["type"] == "extra_forbidden":
        return str(unknown("setting", str(fault["loc"][-1]), owner.model_fields))
    if fault["type"] == "missing":
        return f"`{'.'.join(path)}` is required."
    reason = fault["msg"].removeprefix("Value error, ")
    return f"`{'.'.join(path)}`: {reason}." if path else f"{reason[0].upper()}{reason[1:]}."


def parts_of(field: FieldInfo) -> Iterator[Any]:
    """Yields every type and annotation that a field's type is made of, outermost first."""
    pending = [field.annotation, *field.metadata]
    for part in pending:
        yield part
        pending += get_args(part)


def settings_in(field: FieldInfo) -> type[BaseModel] | None:
    """Returns the group of settings that a field holds, if it holds one."""
    kinds = (part for part in parts_of(field) if isinstance(part, type))
    return next((kind for kind in kinds if issubclass(kind, BaseModel)), None)


def presentation_of(field: FieldInfo) -> Presentation:
    return next((m for m in field.metadata if isinstance(m, Presentation)), Presentation())


def help_of(kind: type[BaseModel], name: str) -> str:
    """A field that only changes an inherited default keeps the inherited help."""
    fields = (getattr(parent, "model_fields", {}).get(name) for parent in kind.__mro__)
    return " ".join(next((f.description for f in fields if f and f.description), "").split())


def fields_of(kind: type[BaseModel]) -> dict[str, FieldInfo]:
    """Returns the fields in the order of the help: the positional ones, then the most specific."""
    own = (name for parent in kind.__mro__ for name in getattr(parent, "__annotations__", ()))
    fields = kind.model_fields
    positional = (name for name in fields if presentation_of(fields[name]).positional)
    return {name: fields[name] for name in (*positional, *own) if name in fields}


def _read_file(kind: type[Config], path: Path) -> dict[str, Any]:
    def beside(value: Any, parts: list[Any]) -> Any:
        if isinstance(value, list):
            return [beside(each, parts) for each in value]
        if not isinstance(value, str):
            return value
        if Names.TEXT in parts:
            return file_named(value, path.parent) or value
        moved = path.parent / Path(value).expanduser()
        is_data = not value.startswith("hf/") and (bool(moved.suffix) or moved.exists())
        is_path = (
            Path in parts
            or (Names.CODE in parts and ".py" in value)
            or (Names.DATA in parts and is_data)
        )
        return str(moved) if is_path else value

    fields = kind.model_fields
    return {
        name: beside(value, [*parts_of(fields[name])]) if name in fields else value
        for name, value in read_toml(path).items()
    }
