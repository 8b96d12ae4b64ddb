"""Saving one chart as a file of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from moot.errors import InputError
from moot.files import replacing

SUFFIXES = (".png", ".svg", ".pdf")


def check_name(out: str | Path | None, *others: str) -> None:
    if out and Path(out).suffix.lower() not in (*others, *SUFFIXES):
        raise InputError(f"{out} should end in {', '.join((*others, *SUFFIXES))}.")


def save(chart: Callable[[Any], Any], figures: object, out: Path) -> None:
    from moot.reporting.charts import draw

    with replacing(out) as draft:
        draft.write_bytes(draw(chart, figures, draft.suffix[1:].lower()))
