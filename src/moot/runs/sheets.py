"""The sheets that are drawn from a run for an expert to fill in."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from moot.datasets.sheets import SHEET_SUFFIXES
from moot.errors import InputError


@dataclass(frozen=True)
class Sheet:
    """A sheet that has been written.

    Attributes:
        path: The file.
        answers: The number of answers in it.
        set_aside: The number of labels that came without a draw, and so count once each.
    """

    path: Path
    answers: int
    set_aside: int


def new_sheet_path(folder: Path, chosen: Path | None) -> Path:
    """The `chosen` path for a sheet, or else the next free one in the run's folder."""
    names = (folder / f"labels-{number}.xlsx" for number in count(1))
    path = chosen or next(name for name in names if not name.exists())
    if path.suffix.lower() not in SHEET_SUFFIXES:
        raise InputError(f"`out` {path} should end in {' or '.join(SHEET_SUFFIXES)}.")
    if path.exists():
        raise InputError(f"{path} already exists, and may hold labels. Choose another name.")
    return path
