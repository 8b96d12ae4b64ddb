"""From a config's fields to a command's options, and from the options back to its settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from moot.config import Names, fields_of, help_of, listed, parts_of, presentation_of, settings_in
from moot.core.roles import overlaid
from moot.errors import InputError

_METAVARS = {int: "N", float: "X", Path: "PATH"}


@dataclass(frozen=True)
class Option:
    """One option or argument.

    Attributes:
        path: The setting's name, after the names of any roles that hold it.
        names: Its flags, the usual one first. An argument has its name in capitals instead.
        field: The field that it comes from.
        help: The field's help.
        repeats: Whether it may be given several times.
        constant: The value that it sets, if it is a switch.
        role: The name of the role whose setting it is, unless it names the model.
    """

    path: tuple[str, ...]
    names: tuple[str, ...]
    field: FieldInfo
    help: str
    repeats: bool = False
    constant: bool | None = None
    role: str | None = None

    @property
    def is_argument(self) -> bool:
        return not self.names[0].startswith("--")

    @property
    def is_variadic(self) -> bool:
        return self.is_argument and any(part is Names.SEVERAL for part in parts_of(self.field))

    @property
    def metavar(self) -> str:
        if self.constant is not None or self.is_argument:
            return ""
        usual = (_METAVARS.get(part) for part in parts_of(self.field) if isinstance(part, type))
        kind = "MODEL" if self.path[-1] == "model" else next(filter(None, usual), "NAME")
        return presentation_of(self.field).metavar or kind

    @property
    def described(self) -> str:
        """The help, with the choices and the default that the field's type and value give."""
        literals = (part for part in parts_of(self.field) if get_origin(part) is Literal)
        choices = ", ".join(str(choice) for each in literals for choice in get_args(each))
        default = None if self.field.is_required() else self.field.default
        has_default = self.constant is None and default not in (None, [], {}, "")
        sentences = (
            self.help,
            choices and f"Choices: {choices}.",
            self.repeats and "Repeatable.",
            has_default and f"Default: {', '.join(map(str, listed(default)))}.",
            self.field.is_required() and not self.is_argument and "Required.",
        )
        return " ".join(sentence for sentence in sentences if sentence)


def options_of(kind: type[BaseModel]) -> Iterator[Option]:
    for name, field in fields_of(kind).items():
        shown = presentation_of(field)
        if shown.flag is False:
            continue
        flag = shown.flag or _dashed(name)
        is_argument = shown.positional and not shown.flag
        names = (shown.metavar or name.upper() if is_argument else f"--{flag}",)
        repeats = bool({list, dict} & _containers(field)) and not is_argument
        option = Option((name,), names, field, help_of(kind, name), repeats)
        yield from _of_role(option, flag) if _role_in(field) else _with_switches(option)


def _of_role(option: Option, prefix: str) -> Iterator[Option]:
    """Yields the option that names a role's model, and one for each of the role's settings."""
    role, unprefixed = _role_in(option.field), presentation_of(option.field).unprefixed
    assert role
    for name, field in role.model_fields.items():
        shown, path = presentation_of(field), (*option.path, name)
        if name == "model":
            yield replace(option, path=path)
        elif _role_in(field):
            if name in unprefixed:
                inner = Option(path, (f"--{_dashed(name)}",), field, help_of(role, name))
                yield from _of_role(inner, _dashed(name))
        elif shown.flag is not False:
            flag, repeats = shown.flag or _dashed(name), option.repeats and shown.grid
            names = (*[f"--{flag}"] * (name in unprefixed), f"--{prefix}-{flag}")
            yield from _with_switches(
                Option(path, names, field, help_of(role, name), repeats, role=prefix)
            )


def _with_switches(option: Option) -> Iterator[Option]:
    """A boolean has a switch for each value that is not its default."""
    if option.field.annotation not in (bool, bool | None):
        yield option
        return
    if option.field.default is not True:
        yield replace(option, constant=True, repeats=False)
    if option.field.default is not False:
        names = tuple(f"--no-{name.removeprefix('--')}" for name in option.names)
        yield replace(option, names=names, constant=False, repeats=False)


def _dashed(name: str) -> str:
    return name.replace("_", "-")


def _containers(field: FieldInfo) -> set[Any]:
    return {get_origin(part) for part in parts_of(field)}


def _role_in(field: FieldInfo) -> type[BaseModel] | None:
    return None if dict in _containers(field) else settings_in(field)


def settings_from(given: list[tuple[Option, list[Any]]]) -> dict[str, Any]:
    """Returns the settings that options give, each of which comes with all its values."""
    settings: dict[str, Any] = {}
    for option, values in given:
        *roles, name = option.path
        table = settings
        for role in roles:
            table = table.setdefault(role, {})
        if name in table or (len(values) > 1 and not option.repeats):
            raise InputError(f"{option.names[0]} was given more than once. Give it one value.")
        if dict in _containers(option.field):
            table[name] = _pairs(option, values)
        else:
            table[name] = values if len(values) > 1 else values[0]
    return settings


def _pairs(option: Option, values: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        key, equals, rest = value.partition("=")
        if not equals:
            raise InputError(f"{option.names[0]} {value} should be {option.metavar}.")
        if key.strip().casefold() in (other.strip().casefold() for other in pairs):
            raise InputError(f"{option.names[0]} gives {key} more than once. Give it one value.")
        pairs[key] = rest
    return pairs


def complete_roles(options: list[Option], settings: dict[str, Any]) -> None:
    """Gives a role that lacks a model the one that it follows, and splits a grid by model."""
    naming = [each for each in options if each.path[1:] and each.path[-1] == "model"]
    for option in naming:
        *outer, name, _ = option.path
        owner = settings.get(outer[0], {}) if outer else settings
        leader = presentation_of(option.field).follows
        if leader and name in owner and "model" not in owner[name]:
            followed = settings.get(leader, {})
            if "model" not in followed or any(isinstance(v, list) for v in followed.values()):
                role = name.replace("_", " ")
                raise InputError(f"An option sets the {role}. Name it with {option.names[0]}.")
            reach = _role_in(option.field)
            assert reach
            shared = {key: value for key, value in followed.items() if key in reach.model_fields}
            owner[name] = overlaid(shared, owner[name])
    for option in naming:
        table = settings.get(option.path[0], {}) if option.repeats else {}
        if isinstance(table.get("model"), list):
            _refuse_shared_key(option, table)
            settings[option.path[0]] = [table | {"model": model} for model in table["model"]]


def _refuse_shared_key(option: Option, table: Mapping[str, Any]) -> None:
    providers = {model.rpartition("/")[0] for model in table["model"]}
    if len(providers) > 1 and "api_key_env" in table and "base_url" not in table:
        raise InputError(
            f"{option.names[0]}-key-env would send one key to several providers. "
            "Give each model its own in a TOML file."
        )
