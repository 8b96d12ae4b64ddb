"""Reading a file, and writing one whole or not at all, with its text kept as text."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.errors import InputError

if TYPE_CHECKING:
    import polars as pl

MAX_TOML_BYTES = 2**20
# A terminal would obey these, and XML cannot hold them.
CONTROL_CODES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
# A spreadsheet would run a cell that starts like this as a formula.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def one_line(text: str) -> str:
    return re.sub("[\t\n]", " ", CONTROL_CODES.sub(" ", text))


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        name = '"CSV UTF-8"' if path.suffix.lower() == ".csv" else "UTF-8"
        raise InputError(f"{path} is not UTF-8 text. Save it as {name}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def file_named(text: str, folder: Path = Path()) -> Path | None:
    """Returns the file that a text names, or None if it names none."""
    path = Path(text).expanduser() if text.startswith("~/") else folder / text
    return path if path.is_file() else None


def read_text(path: Path, most_bytes: int) -> str:
    with readable(path), path.open(encoding="utf-8-sig") as stream:
        text = stream.read(most_bytes + 1)  # a device gives no size, and may never end
    if len(text.encode()) > most_bytes:
        raise InputError(f"{path} is over the limit of {most_bytes // 2**20} MiB.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def write_csv(table: pl.DataFrame, path: Path) -> None:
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
