"""A function of one config, as a Python function of keywords and as a command."""

import inspect
from annotationlib import Format, get_annotations
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from os import PathLike
from pathlib import Path
from textwrap import TextWrapper
from types import UnionType
from typing import Annotated, Any, NamedTuple, Protocol, cast, get_args, get_origin

from moot.config import Config, fields_of, help_of, presentation_of

RESUME = "Finished work is saved: run the same command to resume."


class Exit(NamedTuple):
    """A command's exit status, and the reason for it as a sentence."""

    status: int
    reason: str


class Service(Protocol):
    """A server that the command line keeps open until Ctrl-C."""

    def wait(self) -> None: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Output:
    """What the command line prints for a result.

    Attributes:
        shown: Plain text, or a result that prints itself. The path of its report follows it.
        data: What `--json` prints. It defaults to the result's `to_dict()`.
        lines: Whether `data` is printed as JSON Lines.
        note: A closing remark, which goes to standard error under `--json`.
        status: The exit status.
        reason: Why the status is what it is. `--json` then prints both beside the result.
        service: A server to keep open after printing.
    """

    shown: Any
    data: Any = None
    lines: bool = False
    note: str = ""
    status: int = 0
    reason: str = ""
    service: Service | None = None


@dataclass(frozen=True)
class Accepts:
    """Annotates a field whose keyword takes another type than the field holds."""

    annotation: Any


@dataclass(frozen=True)
class Command:
    """What the command line needs of a function that `command` has decorated."""

    config: type[Config]
    function: Callable[[Any], Any]
    show: Callable[[Any, Any], Output]
    resumable: bool
    dry_run: Callable[[Any], Any] | None


def printed(results: Any, _: Config) -> Output:
    """Prints a result that prints itself."""
    return Output(results)


def concluded(results: Any, _: Config) -> Output:
    """Prints a run's results, and exits with the status that they call for."""
    return Output(results, **results.exit()._asdict())


def finished(results: Any, config: Config) -> Output:
    """Does what `concluded` does, but first fails the command if some of its calls failed."""
    if not results.unfinished:
        return concluded(results, config)
    reason = f"Calls failed on {results.unfinished} question(s). {RESUME}"
    return Output(results, status=1, reason=reason)


def command[**Keywords, Chosen: Config, Result](
    config: Callable[Keywords, Chosen],
    *,
    show: Callable[[Any, Chosen], Output] = printed,
    resumable: bool = False,
    dry_run: Callable[[Chosen], Any] | None = None,
) -> Callable[[Callable[[Chosen], Result]], Callable[Keywords, Result]]:
    """Makes a function of a `config` take that config's fields as its arguments.

    Args:
        config: The class of the settings.
        show: Turns the result and the settings into what the command line prints.
        resumable: Whether running the command again takes up its unfinished work.
        dry_run: What `--dry-run` calls instead, if the command has that option.
    """
    kind = cast(type[Config], config)
    parameters = list(_parameters(kind))
    positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    def decorate(function: Callable[[Chosen], Result]) -> Callable[Keywords, Result]:
        def call(*values: Any, **keywords: Any) -> Result:
            if len(values) > len(positional):
                raise TypeError(f"{call.__name__}() takes {len(positional)} positional arguments")
            given = dict(**dict(zip(positional, values, strict=False)), **keywords)
            return function(cast(Chosen, kind.parse(given)))

        # As text, since a result's class is imported only when the function runs.
        returns = get_annotations(function, format=Format.STRING)["return"]
        call.__name__ = call.__qualname__ = function.__name__
        call.__module__, call.__doc__ = function.__module__, _docstring(function, kind)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        vars(call).update(
            __signature__=inspect.Signature(parameters, return_annotation=returns),
            command=Command(kind, function, show, resumable, dry_run),
        )
        if inspect.iscoroutinefunction(function):
            inspect.markcoroutinefunction(call)
        return call

    return decorate


def _parameters(kind: type[Config]) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if presentation_of(field).positional
            else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else field.default,
            annotation=_accepted(field.rebuild_annotation()),
        )
        for name, field in fields_of(kind).items()
    ]


def _accepted(annotation: Any) -> Any:
    """Returns the type that a caller may give for a field of this type."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        stated = (part.annotation for part in parts if isinstance(part, Accepts))
        return next(stated, None) or _accepted(parts[0])
    if origin is UnionType:
        return reduce(or_, map(_accepted, parts))
    if origin is list:
        return (one := _accepted(parts[0])) | Sequence[one]  # type: ignore[valid-type]
    return str | PathLike[str] if annotation is Path else annotation


def _docstring(function: Callable[..., Any], kind: type[Config]) -> str:
    wrapper = TextWrapper(96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    lines = (wrapper.fill(f"{name}: {help_of(kind, name)}") for name in fields_of(kind))
    return "\n".join((inspect.getdoc(function) or "", "", "Args:", *lines))
