"""BIG-Bench Mistake (Tyen et al. 2024): traces of reasoning, each with its first wrong step."""

from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Row

_COLUMNS = {"input", "steps", "mistake_index"}


class BigBenchMistake(PublishedSet):
    def logged_answers(self, rows: list[Row]) -> list[Row]:
        return [_trace(row) if row.cells.keys() >= _COLUMNS else row for row in rows]


def _trace(row: Row) -> Row:
    """A trace is right if no step is wrong, whatever its answer. `target` stays as metadata."""
    cells = {"prompt" if name == "input" else name: cell for name, cell in row.cells.items()}
    return Row(row.where, cells | {"mistake_index": row.text("mistake_index") or -1})
