"""Finding the files of a log, and reading each in its own format."""

import glob
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Any

from moot.datasets.chats.columns import CHAT_COLUMNS
from moot.datasets.chats.messages import is_chat
from moot.datasets.files import TABLE_SUFFIXES
from moot.datasets.formats import FORMATS
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.formats.inspect_logs import read_inspect_log
from moot.datasets.loading import Data, local_path, named_rows
from moot.datasets.log_columns import LogColumns
from moot.datasets.paths import with_paths
from moot.datasets.published import PUBLISHED_SETS
from moot.datasets.rows import Row, column_key, keys_of
from moot.errors import InputError, NotTheTable

# In a folder, a text file is seldom a table.
_SUFFIXES = {*TABLE_SUFFIXES, ".eval"} - {".txt"}
# This marks the folder of one of moot's own runs, whose sheets and exports are no logs.
_RUN_DATABASE = "run.db"


@dataclass(frozen=True)
class LogLayout(LogColumns):
    """The columns of a log, with the forms of JSON that are not a list of rows."""

    def records_in(self, document: Any) -> list[Any] | None:
        for each in PUBLISHED_SETS:
            if (records := each.logged_records(document)) is not None:
                return records
        if not isinstance(document, dict):
            return None
        record = {column_key(name): value for name, value in document.items()}
        is_one_chat = any(is_chat(record.get(name)) for name in CHAT_COLUMNS)
        is_one_row = self.fits(record.keys() - set(CHAT_COLUMNS)) or "request" in record
        return [document] if is_one_chat or is_one_row or _format_of(record) else None

    def as_record(self, value: Any) -> Any:
        return {"messages": value} if is_chat(value) else value


def read_logs(
    logs: Data, layout: LogLayout, split: str | None, reading: Reading
) -> tuple[str, list[Row]]:
    """Returns the name of the logs, and a row for each answer in them."""
    is_listed = isinstance(logs, list | tuple) and all(isinstance(e, str | PathLike) for e in logs)
    sources = list(logs) if is_listed and isinstance(logs, list | tuple) and logs else [logs]
    if len(sources) == 1 and not _is_many(sources[0]):
        return _read(sources[0], layout, split, reading)
    found: dict[Path | str, list[Row]] = {}
    skipped: list[Path] = []
    for source, is_named in _files(sources):
        try:
            if not (isinstance(source, Path) and not is_named and _is_other(source)):
                found[source] = _read(source, layout, split, reading)[1]
                continue
        except NotTheTable:
            if is_named:
                raise
        skipped.append(Path(source))
    found = {k: rows for k, rows in found.items() if Path(k).resolve() not in reading.included}
    skipped += [Path(source) for source, rows in found.items() if not rows]
    name = Path(str(sources[0])).resolve().name if not sources[1:] else f"{len(found)} files"
    if skipped:
        names = ", ".join(path.name for path in skipped[:5]) + ", ..." * (len(skipped) > 5)
        reading.notes[f"Passed over {len(skipped)} file(s) with no log of their own: {names}."] += 1
    if not any(found.values()):
        raise InputError(f"{name} holds no log. Name one of its files to see what that lacks.")
    return name, _combined(found, layout)


def _is_many(source: Data) -> bool:
    if not (path := local_path(source)):
        return False
    return path.is_dir() or (not path.exists() and any(mark in str(path) for mark in "*?["))


def _is_other(path: Path) -> bool:
    return path.suffix.lower() not in _SUFFIXES


def _files(sources: Sequence[Any]) -> Iterator[tuple[Path | str, bool]]:
    """Yields each file once, and whether the user named it rather than its folder."""
    seen: set[Path] = set()
    for source in sources:
        if not (path := local_path(source)):
            yield str(source), True
            continue
        is_pattern = _is_many(path) and not path.is_dir()
        matches = sorted(glob.glob(str(path), recursive=True)) if is_pattern else [str(path)]  # noqa: PTH207
        if not matches:
            raise InputError(f"No file matches {source}.")
        for match in map(Path, matches):
            for file in _walk(match) if match.is_dir() else [match]:
                if file.resolve() not in seen:
                    seen.add(file.resolve())
                    yield file, file is match


def _walk(folder: Path) -> Iterator[Path]:
    for root, folders, names in folder.walk():
        if _RUN_DATABASE in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (root / name for name in sorted(names) if not name.startswith((".", "~$")))


def _read(
    source: Data, layout: LogLayout, split: str | None, reading: Reading
) -> tuple[str, list[Row]]:
    path = local_path(source)
    if path and path.suffix.lower() == ".eval" and path.is_file():
        name, rows = path.name, read_inspect_log(path, reading)
    else:
        name, rows = named_rows(source, layout, split)
        rows = _converted(rows, path, layout, reading)
    rows = with_paths(rows, layout.columns.values())
    if rows:
        layout.check(rows)
    return name, rows


def _format_of(record: Any) -> LogFormat | None:
    return next((each for each in FORMATS if each.fits(record)), None)


def _converted(
    rows: list[Row], path: Path | None, layout: LogLayout, reading: Reading
) -> list[Row]:
    """A user who names the columns of the work reads the file as a plain table."""
    is_mapped = any(map(layout.columns.get, ("response", "messages")))
    form = _format_of(rows[0].cells)
    if is_mapped and form and layout.fits(keys_of(rows)):
        form = None
    try:
        rows = form.rows(rows, path, reading) if form else rows
        for each in PUBLISHED_SETS:
            rows = each.logged_answers(rows)
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path or 'The data'} looks like {form.name if form else 'a published data set'}, but "
            f"a part is missing or of another kind ({error!r:.100}). Save it again from its tool, "
            "or name its parts with `columns`."
        ) from None
    return rows


def _combined(found: dict[Path | str, list[Row]], layout: LogLayout) -> list[Row]:
    """Returns the rows of several files, each with its `file`.

    Where files share ids, as two models' answers to one task do, each id gains its file's name,
    and answers with one id are a group.
    """
    id, group = layout.column("id"), layout.column("group")
    found = {source: rows for source, rows in found.items() if rows}
    base = commonpath(Path(source).absolute().parent for source in found)
    files = Counter(each for rows in found.values() for each in {row.text(id) for row in rows})
    is_shared = any(each and count > 1 for each, count in files.items())
    combined = []
    for source, rows in found.items():
        name = Path(source).absolute().relative_to(base).as_posix()
        for row in rows:
            cells = {"file": name, **row.cells}
            if is_shared and row.text(id):
                cells[id] = f"{name}/{row.text(id)}"
                if not row.text(group) and not row.text(layout.column("context")):
                    cells[group] = row.text(id)
            combined.append(Row(row.where, cells))
    return combined
