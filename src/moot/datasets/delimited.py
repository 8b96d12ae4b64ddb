"""Reading cells from text that is separated by commas, semicolons, tabs or bars."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from moot.datasets.columns import Columns
from moot.datasets.grids import HEADER_SEARCH_ROWS, Grid, header_fit, header_index
from moot.datasets.rows import MAX_FILE_BYTES, interned
from moot.errors import InputError


def read_delimited(path: Path, layout: Columns) -> Grid:
    csv.field_size_limit(MAX_FILE_BYTES)

    def fit(separator: str) -> float:
        with path.open(encoding="utf-8-sig") as lines:
            top = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            filled = islice(filter(any, top), HEADER_SEARCH_ROWS)
            return max((header_fit(cells, layout) for cells in filled), default=0)

    separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=fit)
    if separator == "\t":
        return _tab_separated(path, layout)
    return list(_records(path, separator, quoted=True))


def _records(path: Path, separator: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Yields the rows that hold something, each with the number of its first line."""
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    with path.open(encoding="utf-8-sig") as lines:
        reader = csv.reader(
            lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
        )
        line = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, list(map(interned, cells))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: {error}. Close the quoted cell, and double any quotation "
                "mark inside it."
            ) from None


def _tab_separated(path: Path, layout: Columns) -> Grid:
    """Spreadsheets put quotation marks around some cells. For most other programs, those are text.
    The file is read both ways, and has to show which is meant."""
    literal = list(_records(path, "\t", quoted=False))
    if not any(cell.startswith('"') for _, cells in literal for cell in cells):
        return literal
    try:
        quoted = list(_records(path, "\t", quoted=True))
    except InputError:
        if _is_table(literal, layout):
            return literal
        raise
    if not _is_table(literal, layout):
        return quoted
    if not _is_table(quoted, layout):
        return literal
    lines, header = dict(literal), header_index(quoted, layout)
    # Each cell of the rows that are one line in both readings: as written, and without its quoting.
    rows = [
        list(zip(lines[number], cells, strict=True))
        for number, cells in quoted[header:]
        if len(lines.get(number, ())) == len(cells) and not _has_line_break(cells)
    ]
    spanning = [number for number, cells in quoted if _has_line_break(cells)]
    if any(written == read and '"' in read for row in rows for written, read in row):
        # A program that quotes would have quoted this cell. Doubled marks still show that it did.
        return literal if spanning or not _has_doubled_marks(rows) else quoted
    if spanning:
        raise InputError(
            f"{path}, line {spanning[0]}: a cell opens with a quotation mark that a later line "
            "closes, but each line is also a whole row. Save the table as .csv or .jsonl, or put "
            "quotation marks around each cell that holds one, and double those inside it."
        )
    return quoted if _shows_quoting(rows) else literal


def _has_line_break(cells: list[str]) -> bool:
    return any("\n" in cell for cell in cells)


def _is_table(grid: Grid, layout: Columns) -> bool:
    """Returns whether the grid has a header, and a cell under each name in every later row."""
    body = [cells for _, cells in grid[header_index(grid, layout) :]]
    if not body or header_fit(body[0], layout) < 1:
        return False
    width = max(index for index, name in enumerate(body[0], 1) if name.strip())
    return all(len(cells) >= width and not "".join(cells[len(body[0]) :]).strip() for cells in body)


def _has_doubled_marks(rows: list[list[tuple[str, str]]]) -> bool:
    return any(written != read and '""' in written for row in rows for written, read in row)


def _shows_quoting(rows: list[list[tuple[str, str]]]) -> bool:
    """Returns whether the quotation marks stand where a program puts them: around the header,
    around all text, or, as in Excel, around just the cells that hold a comma."""
    if not rows or _has_doubled_marks(rows) or any(written != read for written, read in rows[0]):
        return True
    body = [(written != read, read) for row in rows[1:] for written, read in row]
    return all(wrapped for wrapped, read in body if any(map(str.isalpha, read))) or all(
        wrapped == ("," in read) for wrapped, read in body
    )
