"""One command: its help, and the way from its options to its output."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from inspect import Parameter, Signature, getdoc
from typing import Annotated, Any, override

import typer
from typer.core import TyperCommand
from typer.main import get_command

from moot.cli.console import handled, print_output
from moot.cli.options import Option, complete_roles, options_of, settings_from
from moot.command import Command, Output

Rows = list[tuple[str, str]]
_OWN_SWITCHES = {
    "--dry-run": "Estimate the calls, tokens and cost, and call no model.",
    "--json": "Print the result as JSON.",
}


def build(name: str, command: Command, example: str) -> Any:
    options = list(options_of(command.config))
    switches = list(_OWN_SWITCHES)[0 if command.dry_run else 1 :]
    with_flags = _flag_writer(options)

    def run(json: bool, dry_run: bool = False, **values: Any) -> None:
        with handled(with_flags, command.resumable and not dry_run):
            given = [
                (option, _values(option, value))
                for number, option in enumerate(options)
                if (value := values[f"_{number}"]) not in (None, False, [])
            ]
            complete_roles(options, settings := settings_from(given))
            config = command.config.parse(settings)
            if command.dry_run and dry_run:
                output = Output(command.dry_run(config))
            else:
                output = command.show(command.function(config), config)
        print_output(output, json)

    class WithSections(TyperCommand):
        @override
        def collect_usage_pieces(self, ctx: Any) -> list[str]:
            """Typer takes every argument for optional, since a TOML file may give it instead."""
            arguments = ((o.names[0], o.field.is_required()) for o in options if o.is_argument)
            return ["[OPTIONS]", *(name if needed else f"[{name}]" for name, needed in arguments)]

        @override
        def format_options(self, ctx: Any, formatter: Any) -> None:
            for title, rows in _sections(options, switches):
                with formatter.section(title):
                    formatter.write_dl([(term, with_flags(text)) for term, text in rows])

    parameters = [_parameter(f"_{number}", option) for number, option in enumerate(options)]
    for flag in switches:
        parameters.append(_keyword(flag[2:].replace("-", "_"), bool, typer.Option(flag), False))
    vars(run).update(__signature__=Signature(parameters))
    run.__annotations__ = {}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    described = with_flags(getdoc(command.function) or "")
    app.command(name, cls=WithSections, help=f"{described}\n\n{example}")(run)
    return get_command(app)


def _values(option: Option, value: Any) -> list[Any]:
    if option.constant is not None:
        return [option.constant]
    if option.is_variadic and not value[1:]:
        return list(value)
    return [value] if option.is_argument else value


def _parameter(name: str, option: Option) -> Parameter:
    """Every value arrives as text, and every option as a list, so that the config checks both."""
    if option.is_argument:
        kind = list[str] | None if option.is_variadic else str | None
        return _keyword(name, kind, typer.Argument(), None)
    if option.constant is not None:
        return _keyword(name, bool, typer.Option(*option.names), False)
    return _keyword(name, list[str] | None, typer.Option(*option.names), None)


def _keyword(name: str, kind: Any, described: Any, default: Any) -> Parameter:
    annotation = Annotated[kind, described]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flag_writer(options: Sequence[Option]) -> Callable[[str], str]:
    """The library names a setting in backticks. The command line names its option instead."""
    flags = {".".join(option.path): option.names[0] for option in reversed(options)}
    flags |= {name.removesuffix(".model"): flag for name, flag in flags.items()}
    return lambda text: re.sub(r"`([\w.]+)`", lambda found: flags.get(found[1], found[0]), text)


def _sections(options: Sequence[Option], switches: Sequence[str]) -> Iterator[tuple[str, Rows]]:
    """A setting that several roles have is shown once, for the first of them."""
    if arguments := [option for option in options if option.is_argument]:
        yield "Arguments", _rows(arguments)
    main = [option for option in options if not option.is_argument and _is_main(option)]
    own = [(flag, _OWN_SWITCHES[flag]) for flag in switches]
    yield "Options", [*_rows(main), *own, ("-h, --help", "Show this help.")]
    by_setting: dict[str, list[Option]] = {}
    for option in options:
        if option.role:
            by_setting.setdefault(option.path[-1], []).append(option)
    by_roles: dict[tuple[str, ...], list[Option]] = {}
    for alike in by_setting.values():
        roles = tuple(dict.fromkeys(str(option.role) for option in alike))
        shown = (each for each in alike if each.role == roles[0])
        if roles[1:] or not _is_main(alike[0]):
            by_roles.setdefault(roles, []).extend(
                replace(each, names=each.names[-1:], repeats=False) for each in shown
            )
    for (first, *others), own_options in by_roles.items():
        likewise = f" (and likewise {', '.join(f'--{role}-*' for role in others)})"
        yield f"Options of --{first}{likewise if others else ''}", _rows(own_options)


def _is_main(option: Option) -> bool:
    return not option.role or len(option.names) > 1


def _rows(options: Sequence[Option]) -> Rows:
    """The two switches of one setting share a row."""
    rows: dict[tuple[str, ...], tuple[str, str]] = {}
    for option in options:
        term, text = f"{option.names[0]} {option.metavar}".strip(), option.described
        if option.path in rows:
            term = f"{rows[option.path][0]}, {term}"
        elif option.constant is False:
            text = f"{text} This option turns that off."
        rows[option.path] = term, text
    return list(rows.values())
