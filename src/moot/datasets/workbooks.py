"""Reading an Excel workbook, in time that grows with its filled cells and not with its size."""

import warnings
from bisect import bisect_left, bisect_right
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.functions import fromstring

from moot.datasets.cell_formats import shown
from moot.datasets.columns import Columns
from moot.datasets.grids import HEADER_SEARCH_ROWS, Grid, header_fit, header_index
from moot.datasets.images import EMBEDDED
from moot.datasets.rows import column_key
from moot.errors import InputError

MAX_CELLS = 50_000_000
# An empty column among the first keeps its place, so that one with no name keeps its number.
_KEPT_COLUMNS = 26


@dataclass
class _Sheet:
    """A sheet's filled cells, counted from 1. `uncomputed` formulas have no stored result."""

    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    merged: list[Any] = field(default_factory=list)
    uncomputed: list[tuple[int, int]] = field(default_factory=list)
    pictured: set[int] = field(default_factory=set)

    def top(self) -> Grid:
        numbers = sorted(self.rows)[:HEADER_SEARCH_ROWS]
        return [(number, list(self.rows[number].values())) for number in numbers]


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's public readers make an object for each empty cell up to the last styled one."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str":
            cell["data_type"] = "n" if element.find(FORMULA_TAG) is None else "f"
        elif cell["data_type"] == "e" and element.get("vm"):  # a picture placed in the cell
            cell["value"] = EMBEDDED
        return cell


def read_workbook(path: Path, layout: Columns, title: str | None) -> Grid:
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # of styles and extensions that it skips
            closing(load_workbook(path, read_only=True, keep_links=False)) as book,
        ):
            sheets = {page.title: _read_sheet(book, page) for page in book.worksheets}
    except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError, OSError) as error:
        raise InputError(f"{path} is not an Excel workbook ({error}). Save it again.") from None
    usable = [
        name
        for name, sheet in sheets.items()
        if any(header_fit(cells, layout) >= 1 for _, cells in sheet.top())
    ]
    if title is None and len(usable) < 2:
        title = next(iter(usable or sheets), None)
    if title not in sheets:
        raise InputError(f"{path}: choose a sheet with `split`. It has: {', '.join(sheets)}.")
    return _grid(path, sheets[title], layout)


def _read_sheet(book: Any, page: Any) -> _Sheet:
    sheet = _Sheet(pictured=_pictured_rows(book._archive, page._worksheet_path))
    with page._get_source() as source:
        dates = book.epoch, book._date_formats, book._timedelta_formats
        parser = _Parser(source, page._shared_strings, True, *dates)
        for number, cells in parser.parse():
            for cell in cells:
                if cell["data_type"] == "f":
                    sheet.uncomputed.append((number, cell["column"]))
                elif cell["value"] is not None:
                    text = shown(cell["value"], ReadOnlyCell(page, **cell).number_format)
                    if text.strip():
                        sheet.rows.setdefault(number, {})[cell["column"]] = text
    sheet.merged = list(parser.merged_cells.mergeCell) if parser.merged_cells else []
    return sheet


def _pictured_rows(archive: Any, sheet_path: str) -> set[int]:
    """Returns the rows in which a picture that floats over the sheet has its top edge."""
    if (relations := get_rels_path(sheet_path)) not in archive.namelist():
        return set()
    drawings = get_dependents(archive, relations).find(SpreadsheetDrawing._rel_type)
    return {
        int(row) + 1
        for drawing in drawings
        for anchor in fromstring(archive.read(drawing.target))
        if anchor.find(".//{*}pic") is not None and (row := anchor.findtext("{*}from/{*}row"))
    }


def _grid(path: Path, sheet: _Sheet, layout: Columns) -> Grid:
    numbers, used = sorted(sheet.rows), set[int]().union(*sheet.rows.values())
    columns = sorted({*used, *range(1, min(max(used, default=0), _KEPT_COLUMNS))})
    if len(numbers) * len(columns) > MAX_CELLS:
        raise InputError(
            f"{path} has {len(numbers):,} rows of {len(columns):,} columns, which is over the "
            f"limit of {MAX_CELLS:,} cells. Split it."
        )
    # A merged cell stands for each of its rows. A row with nothing of its own is no further record.
    for area in sheet.merged:
        if text := sheet.rows.get(area.min_row, {}).get(area.min_col):
            below = slice(bisect_left(numbers, area.min_row), bisect_right(numbers, area.max_row))
            for number in numbers[below]:
                sheet.rows[number][area.min_col] = text
    grid = [(n, [sheet.rows[n].get(column, "") for column in columns]) for n in numbers]
    if not grid:
        return grid
    header = numbers[header_index(grid, layout)]
    _refuse_unread_cells(path, sheet, header, layout)
    if any(number > header for number in sheet.pictured.intersection(numbers)):
        for number, cells in grid:
            pictured = number in sheet.pictured and number != header
            cells.append("embedded picture" if number == header else EMBEDDED * pictured)
    return grid


def _refuse_unread_cells(path: Path, sheet: _Sheet, header: int, layout: Columns) -> None:
    """Refuses an uncomputed formula or a merge across columns, which would be read as empty."""
    names = {
        c: name for c, name in sheet.rows[header].items() if column_key(name) in layout.names()
    }
    for number, column in sheet.uncomputed:
        if number > header and column in names:
            raise InputError(
                f"{path}, cell {get_column_letter(column)}{number}: the formula has no stored "
                "result. Open and save the workbook in a spreadsheet, or store the cell as text."
            )
    for area in sheet.merged:
        covered = [name for column, name in names.items() if area.min_col < column <= area.max_col]
        if covered and area.min_row > header and area.min_col in sheet.rows.get(area.min_row, ()):
            raise InputError(
                f"{path}, cells {area.coord}: a merged cell runs into the column {covered[0]!r}. "
                "Unmerge it, or delete the row if it is a heading."
            )
