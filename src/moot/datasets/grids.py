"""Finding the header in a grid of cells, as spreadsheets and delimited files give them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from moot.datasets.columns import Columns
from moot.datasets.rows import Row, column_key, number_records
from moot.errors import InputError

# The rows that hold something, each with its number in the file.
Grid = list[tuple[int, list[str]]]

HEADER_SEARCH_ROWS = 30


def header_fit(cells: Sequence[str], layout: Columns) -> float:
    """Returns 2 for a header, 1 for a row of a format with none, and less for a near miss."""
    keys = {column_key(cell) for cell in cells if len(cell) < 200}
    if layout.fits(keys):
        return 2
    if layout.implied_header(cells):
        return 1
    return len(keys & layout.names()) / 10 + min(len(keys), 9) / 100


def header_index(grid: Grid, layout: Columns) -> int:
    """Returns the index of the first of the top rows that fits best."""
    fits = [header_fit(cells, layout) for _, cells in grid[:HEADER_SEARCH_ROWS]]
    return fits.index(max(fits)) if fits else 0


def to_rows(source: str, unit: str, grid: Grid, layout: Columns) -> list[Row]:
    if not grid:
        raise InputError(f"{source} is empty.")
    number, header = grid[start := header_index(grid, layout)]
    if (fit := header_fit(header, layout)) < 1:
        raise layout.missing_columns(f"{source}, {unit} {number}", header)
    if fit == 1:
        # With no header to mark the start, a wide row above may be a damaged question.
        start = next(i for i, (_, cells) in enumerate(grid) if sum(map(bool, cells)) > 2)
        number, first = grid[start]
        if len(first) == len(header) and not layout.implied_header(first):
            raise layout.missing_columns(f"{source}, {unit} {number}", first)
        header, body = list(layout.implied_header(header)), grid[start:]
    else:
        body = [row for row in grid[start + 1 :] if row[1] != header]
    names = [column_key(name) or f"column_{index}" for index, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source}, {unit} {number}: two columns are named {repeated[0]!r}.")
    width = max(index for index, name in enumerate(header, 1) if name.strip())

    def records() -> Iterator[tuple[int, dict[str, str]]]:
        for number, cells in body:
            if len(cells) < width or any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{source}, {unit} {number}: {len(cells)} cells where {width} are expected. "
                    "Add the missing ones, or put quotation marks around a cell that holds the "
                    "separator or a line break."
                )
            yield number, dict(zip(names, cells, strict=False))

    return number_records(source, unit, records())
