"""What the generic readers ask of a published data set."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from moot.datasets.columns import Columns
from moot.datasets.rows import Item, Row, Skipped


class PublishedSet:
    """How one data set is recognised and read. Most need only `columns` and `items`."""

    # A table that has all the columns of any one of these groups belongs to this set.
    columns: Sequence[Sequence[str]] = ()

    def fits(self, keys: Collection[str]) -> bool:
        return any(all(name in keys for name in group) for group in self.columns)

    def items(self, row: Row, subset: str | None) -> Iterable[Item | Skipped]:
        """Yields the questions in one row of a table that fits."""
        raise NotImplementedError

    def implied_header(self, cells: Sequence[str]) -> Sequence[str]:
        """Returns the column names, if this set has no header and `cells` is one of its rows."""
        return ()

    def with_second_file(self, rows: list[Row], path: Path, layout: Columns) -> list[Row]:
        """Completes the `rows` of `path`, if they are this set's and it keeps a part elsewhere."""
        return rows

    def read_folder(self, path: Path) -> tuple[str, Iterable[Item]] | None:
        """Returns the name and the questions, if this set is a folder and `path` leads to it."""
        return None

    def logged_records(self, document: Any) -> list[Any] | None:
        """Returns a record for each answer, if the JSON document is this set's and is no table."""
        return None

    def logged_answers(self, rows: list[Row]) -> list[Row]:
        """Returns the rows of a log, with one for each answer if this set has several in a row."""
        return rows
