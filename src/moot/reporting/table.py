"""A table as plain text cells, for the terminal, the page and LaTeX alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# A cell for each column's name. None leaves it empty, and a column that is all None is dropped.
Row = dict[str, str | int | None]


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name a row, and the rest hold its figures."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int


def table(title: str, caption: str, rows: Iterable[Row], labels: int = 1) -> Table:
    def text(cell: str | int | None) -> str:
        return f"{cell:,}" if isinstance(cell, int) else cell or ""

    rows = list(rows)
    header = [name for row in rows[:1] for name in row if any(r[name] is not None for r in rows)]
    return Table(title, caption, header, [[text(row[n]) for n in header] for row in rows], labels)


def filled(**tables: Table) -> dict[str, Table]:
    """Returns the tables that have any rows, by name."""
    return {name: each for name, each in tables.items() if each.rows}
