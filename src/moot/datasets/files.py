"""Reading the rows of each kind of file."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from moot.datasets.columns import Columns
from moot.datasets.delimited import read_delimited
from moot.datasets.grids import to_rows
from moot.datasets.rows import MAX_FILE_BYTES, Digits, Row, number_records
from moot.errors import InputError
from moot.files import readable

# A JSON object with one of these texts is not a mere wrapper, since its list would lose the text.
_SHARED_TEXTS = ("passage", "article", "context")
TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".jsonl",
    ".ndjson",
    ".json",
    ".traj",
    ".parquet",
)


def read_table(path: Path, layout: Columns, sheet: str | None = None) -> list[Row]:
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Give a file of {layout.holds}.")
    refuse_large(path, path.stat().st_size)
    with readable(path):
        return _read(path, layout, sheet)


def refuse_large(source: Path | str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} is over the limit of 1 GiB. Split it, or save a sample of it.")


def refuse_large_archive(path: Path, kind: str) -> None:
    try:
        with readable(path), ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except BadZipFile as error:
        raise InputError(f"{path} is not {kind} ({error}). Save it again.") from None
    refuse_large(f"{path}, once unpacked,", size)


def _read(path: Path, layout: Columns, sheet: str | None) -> list[Row]:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return to_rows(str(path), "line", read_delimited(path, layout), layout)
        case ".xlsx":
            from moot.datasets.workbooks import read_workbook  # openpyxl is slow to load

            refuse_large_archive(path, "an Excel workbook")
            return to_rows(str(path), "row", read_workbook(path, layout, sheet), layout)
        case ".jsonl" | ".ndjson" | ".train" | ".dev" | ".test":  # some are named after a split
            return _json_lines(path, layout)
        case ".json" | ".traj":
            return _json(path, layout)
        case ".parquet":
            return _parquet(path)
    raise InputError(
        f"{path}: unknown kind of file. Save it as .csv, .tsv, .json, .jsonl, .parquet or .xlsx."
    )


def _parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, parse_float=Digits)  # 1.50 is an answer, not a quantity
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). "
            "A .json file holds one list of objects; a .jsonl file holds one object a line."
        ) from None
    except RecursionError, ValueError:
        raise InputError(f"{path}, line {first_line}: a value is too deep or too long.") from None


def _json_lines(path: Path, layout: Columns) -> list[Row]:
    with path.open(encoding="utf-8-sig") as stream:
        lines = ((n, line.rstrip()) for n, line in enumerate(stream, 1))
        records = ((n, layout.as_record(_parse_json(path, line, n))) for n, line in lines if line)
        return number_records(str(path), "line", records)


def read_json(path: Path) -> Any:
    refuse_large(path, path.stat().st_size)
    with readable(path):
        return _parse_json(path, path.read_text(encoding="utf-8-sig").strip() or "[]")


def _json(path: Path, layout: Columns) -> list[Row]:
    document = read_json(path)
    if (whole := layout.records_in(document)) is not None:
        document = whole
    elif isinstance(document, dict):
        tables = [v for v in document.values() if isinstance(v, list) and v and type(v[0]) is dict]
        shares_text = any(isinstance(document.get(name), str) for name in _SHARED_TEXTS)
        document = tables[0] if len(tables) == 1 and not shares_text else document
    records = document if isinstance(document, list) else [document]
    return number_records(str(path), "item", enumerate(map(layout.as_record, records), 1))


def _parquet(path: Path) -> list[Row]:
    import polars as pl

    try:
        table = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not a Parquet file ({error}).") from None
    return number_records(str(path), "row", enumerate(table.iter_rows(named=True), 1))
