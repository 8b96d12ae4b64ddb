"""The lists of commands. A feature is imported only when one of its commands is used."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, override

import typer
from typer.core import TyperGroup

from moot.features import JOBS, features

HELP = (
    "Find out which oversight protocol lets a weak judge reach the truth, and how sure that is."
    "\n\nExample: moot run dossiers --limit 30"
)


class _Commands(Mapping[str, Any]):
    """The commands whose names start with the words of `group`."""

    def __init__(self, group: str) -> None:
        self._registered = {
            name: (feature, listing)
            for feature in features()
            for name, listing in feature.commands.items()
        }
        self._names = {
            name.rpartition(" ")[2]: name
            for name in self._registered
            if name.rpartition(" ")[0] == group
        }
        self.listings = {word: self._registered[name][1] for word, name in self._names.items()}

    def __getitem__(self, word: str) -> Any:
        feature, listing = self._registered[name := self._names[word]]
        example = f"Example: {listing.example}"
        if any(other.startswith(f"{name} ") for other in self._registered):
            described = f"{listing.summary}\n\n{example}"
            return _Group(name, name=word, help=described, rich_markup_mode=None)
        from moot.cli.commands import build

        function = feature.load(f"commands:{listing.function or word.replace('-', '_')}")
        return build(word, function.command, example)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Group(TyperGroup):
    def __init__(self, group: str = "", /, **settings: Any) -> None:
        self._commands = _Commands(group)
        settings |= {"commands": self._commands, "no_args_is_help": True}
        super().__init__(**settings)

    @override
    def list_commands(self, ctx: Any) -> list[str]:
        return list(self._commands)

    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listings = self._commands.listings
        width = max(map(len, listings))
        for job, title in (*JOBS.items(), (None, "Commands")):
            names = (name for name, listing in listings.items() if listing.job == job)
            ranked = sorted(names, key=lambda name: listings[name].rank)
            if rows := [(name.ljust(width), listings[name].summary) for name in ranked]:
                with formatter.section(title):
                    formatter.write_dl(rows)


app = typer.Typer(
    cls=_Group,
    help=HELP,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help pages would double the start-up time
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"moot {version('moot')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
