"""The errors that moot raises on purpose. Each message names the cause and the remedy.

A message names a setting in backticks, and the command line shows its option instead.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class MootError(Exception):
    """Base of every expected error."""


class InputError(MootError):
    """The data or settings cannot be used. The command line exits 2."""


class NotTheTable(InputError):
    """A file is empty or lacks the columns that are needed, so it may hold something else."""


class RunError(MootError):
    """A run stopped early. Its finished work is stored, and the command line exits 1."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Returns the error for a name that is not among the `known` ones."""
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choices: {', '.join(choices) or 'none'}.")


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(find_spec(module) for module in modules):
        raise InputError(
            f'{purpose} needs the "{extra}" extra. In moot\'s folder, run: pip install ".[{extra}]"'
        )
