"""The episodes that tau-bench (Yao et al. 2024) writes, each with the reward that it earned."""

from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Row

_COLUMNS = {"task_id", "reward", "traj"}


class TauBench(PublishedSet):
    def logged_answers(self, rows: list[Row]) -> list[Row]:
        return [_episode(row) if row.cells.keys() >= _COLUMNS else row for row in rows]


def _episode(row: Row) -> Row:
    """Leaves out `info`, which has the right actions and the simulated user's instructions."""
    task, trial = row.text("task_id"), row.text("trial")
    named = {"id": f"{task}/{trial}" if trial else task, "group": task}
    cells = {name: cell for name, cell in row.cells.items() if name not in ("info", "reward")}
    return Row(row.where, named | {"label": row.cells["reward"]} | cells)
