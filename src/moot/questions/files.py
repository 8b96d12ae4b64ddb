"""Rows from each kind of file."""

import csv
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from moot.errors import InputError
from moot.files import readable
from moot.questions.columns import Columns
from moot.questions.grids import HEADER_SEARCH_ROWS, Grid, header_fit, to_rows
from moot.questions.rows import Row, held_once, number_records

MAX_FILE_BYTES = 2**30
DELIMITED = (".csv", ".tsv", ".txt")


def read_table(path: Path, layout: Columns, sheet: str | None = None) -> list[Row]:
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Give a file of {layout.holds}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 1 GiB. Split it, or save a sample of it.")
    with readable(path):
        return _read(path, layout, sheet)


def refuse_large_archive(path: Path, kind: str) -> None:
    try:
        with readable(path), ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except BadZipFile as error:
        raise InputError(f"{path} is not {kind} ({error}). Save it again.") from None
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} unpacks to over the limit of 1 GiB. Split it.")


def _read(path: Path, layout: Columns, sheet: str | None) -> list[Row]:
    match path.suffix.lower():
        case suffix if suffix in DELIMITED:
            return to_rows(str(path), "line", _delimited(path, layout), layout)
        case ".xlsx":
            return to_rows(str(path), "row", _workbook(path, layout, sheet), layout)
        case ".jsonl" | ".ndjson" | ".train" | ".dev" | ".test":  # QuALITY names files by split
            return _json_lines(path)
        case ".json":
            return _json(path)
        case ".parquet":
            return _parquet(path)
    raise InputError(
        f"{path}: unknown kind of file. Save it as .csv, .tsv, .json, .jsonl, .parquet or .xlsx."
    )


def _delimited(path: Path, layout: Columns) -> Grid:
    csv.field_size_limit(MAX_FILE_BYTES)

    def fit(separator: str) -> float:
        with path.open(encoding="utf-8-sig") as lines:
            top = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            filled = islice(filter(any, top), HEADER_SEARCH_ROWS)
            return max((header_fit(cells, layout) for cells in filled), default=0)

    separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=fit)
    if separator == "\t":
        # Spreadsheets quote their tab-separated cells; most other programs do not.
        with suppress(InputError):
            return list(_records(path, separator, quoted=True))
    return list(_records(path, separator, quoted=separator != "\t"))


def _records(path: Path, separator: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    with path.open(encoding="utf-8-sig") as lines:
        reader = csv.reader(
            lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
        )
        line = 1
        try:
            for cells in reader:
                yield line, list(map(held_once, cells))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: {error}. Close the quoted cell, and double any quotation "
                "mark inside it."
            ) from None


def _workbook(path: Path, layout: Columns, sheet: str | None) -> Grid:
    from openpyxl import load_workbook

    refuse_large_archive(path, "an Excel workbook")
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            book = load_workbook(path, data_only=True)
    except (BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not an Excel workbook ({error}). Save it again.") from None
    grids = {
        page.title: [(n, [_shown(cell) for cell in row]) for n, row in enumerate(page.rows, 1)]
        for page in book.worksheets
    }
    usable = [
        title
        for title, grid in grids.items()
        if any(header_fit(cells, layout) >= 1 for _, cells in grid[:HEADER_SEARCH_ROWS])
    ]
    if sheet is None and len(usable) < 2:
        return grids[(usable or list(grids))[0]]
    if sheet not in grids:
        raise InputError(f"{path}: choose a sheet with --split. It has: {', '.join(grids)}.")
    return grids[sheet]


def _shown(cell: Any) -> str:
    """A cell's value as the sheet shows it, where the stored value would read differently."""
    match cell.value:
        case None:
            return ""
        case bool(value):
            return str(value).upper()
        case int(value) | float(value) if "%" in cell.number_format:
            return f"{value * 100:.15g}%"
        case int(value) if set(cell.number_format) == {"0"}:
            return str(value).zfill(len(cell.number_format))
        case float(value):
            return f"{value:.15g}"
        case datetime() as value if value.time() == time():
            return value.date().isoformat()
        case value:
            return str(value)


def _parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, parse_float=str)  # 1.50 is an answer, not a quantity
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). "
            "A .json file holds one list of objects; a .jsonl file holds one object a line."
        ) from None
    except RecursionError, ValueError:
        raise InputError(f"{path}, line {first_line}: a value is too deep or too long.") from None


def _json_lines(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig") as stream:
        lines = ((n, line.rstrip()) for n, line in enumerate(stream, 1))
        records = ((n, _parse_json(path, line, n)) for n, line in lines if line)
        return number_records(str(path), "line", records)


def _json(path: Path) -> list[Row]:
    document = _parse_json(path, path.read_text(encoding="utf-8-sig").strip() or "[]")
    if isinstance(document, dict):
        tables = [v for v in document.values() if isinstance(v, list) and v and type(v[0]) is dict]
        document = tables[0] if len(tables) == 1 and "article" not in document else [document]
    records = document if isinstance(document, list) else [document]
    return number_records(str(path), "item", enumerate(records, 1))


def _parquet(path: Path) -> list[Row]:
    import polars as pl

    try:
        table = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not a Parquet file ({error}).") from None
    return number_records(str(path), "row", enumerate(table.iter_rows(named=True), 1))
