"""What each feature registers, in the `feature.toml` of its folder.

Reading these files imports no feature, so that the list of commands appears at once.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

# The user's jobs, under which the help lists the commands.
JOBS = {
    "compare": "Compare protocols",
    "oversee": "Oversee work that exists",
    "deploy": "Oversee a live model, and say how safe that is",
    "results": "Read a run",
    "train": "Train",
    "theory": "Study exact games and scaling",
}


@dataclass(frozen=True)
class Listing:
    """A command, or a group of commands, as the help lists it.

    Attributes:
        summary: One line for the list of commands.
        example: A whole command line.
        job: One of `JOBS`. A command in a group has none.
        function: Its function in the feature's `commands` module, if that is not its last word.
        rank: Commands of a higher rank are listed later.
    """

    summary: str
    example: str
    job: str | None = None
    function: str | None = None
    rank: int = 0


@dataclass(frozen=True)
class Feature:
    """A folder of the package that adds commands or a kind of run.

    Attributes:
        package: The folder's dotted name.
        folder: Its path. Its `templates` and `static` folders hold the parts of pages, and its
            `pages` module, if it has one, adds to `moot serve`.
        commands: Each command, by the words that follow `moot`.
        kind: The name of its kind of run, which `KIND` in its `results` module describes.
        exports: For each file suffix, the `module:function` that writes a run in that format.
    """

    package: str
    folder: Path
    commands: Mapping[str, Listing]
    kind: str | None = None
    exports: Mapping[str, str] = field(default_factory=dict)

    def load(self, reference: str) -> Any:
        """Imports `module:name` from this feature."""
        module, name = reference.split(":")
        return getattr(import_module(f"{self.package}.{module}"), name)


@cache
def features() -> list[Feature]:
    root = Path(__file__).parent
    paths = sorted([*root.glob("*/feature.toml"), *root.glob("*/*/feature.toml")])
    return [_read(path, ".".join(path.parent.relative_to(root.parent).parts)) for path in paths]


def _read(path: Path, package: str) -> Feature:
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    commands = {name: Listing(**each) for name, each in table.pop("commands", {}).items()}
    return Feature(package, path.parent, commands, **table)
