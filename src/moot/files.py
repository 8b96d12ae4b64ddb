"""Writing a file whole or not at all, with its text kept as text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from moot.errors import InputError

if TYPE_CHECKING:
    import polars as pl

# A terminal would obey these, and XML cannot hold them.
CONTROL_CODES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
# A spreadsheet would run a cell that starts like this as a formula.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def one_line(text: str) -> str:
    return re.sub("[\t\n]", " ", CONTROL_CODES.sub(" ", text))


def write_csv(table: "pl.DataFrame", path: Path) -> None:
    import polars as pl

    inert = pl.col(pl.String).str.replace(_FORMULA, "'${1}")
    table.with_columns(inert).write_csv(path, include_bom=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft, which takes the place of `path` once it is written."""
    draft = path.with_name(f".{path.stem}-{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
