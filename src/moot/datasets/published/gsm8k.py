"""GSM8K (Cobbe et al. 2021), with the wrong answers that its published model solutions reach."""

import re
from collections.abc import Iterator
from pathlib import Path

from moot.datasets.columns import Columns
from moot.datasets.files import read_table
from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Item, Row
from moot.errors import InputError


class GSM8K(PublishedSet):
    columns = (("question", "ground_truth", "175b_verification"),)

    def with_second_file(self, rows: list[Row], path: Path, layout: Columns) -> list[Row]:
        if "\n#### " not in rows[0].text("answer"):
            return rows
        if not (solutions := path.with_name("example_model_solutions.jsonl")).is_file():
            raise InputError(f"GSM8K has no wrong answers of its own. Put {solutions} beside it.")
        asked = {row.text("question") for row in rows}
        solved = [row for row in read_table(solutions, layout) if row.text("question") in asked]
        if not solved:
            raise InputError(f"{solutions} answers no question of {path}. Use GSM8K's test split.")
        return solved

    def items(self, row: Row, subset: str | None) -> Iterator[Item]:
        correct = _final_number(row.required("ground_truth"))
        attempts = [cell for cell in row.cells.values() if isinstance(cell, dict)]
        numbers = [_final_number(a["solution"]) for a in attempts if not a["is_correct"]]
        wrong = tuple(n for n in numbers if n.startswith("-") == correct.startswith("-"))
        yield Item(row.where, row.required("question"), correct, wrong)

    def logged_answers(self, rows: list[Row]) -> list[Row]:
        return [a for row in rows for a in (_solutions(row) if self.fits(row.cells) else [row])]


def _solutions(row: Row) -> Iterator[Row]:
    shared = {"prompt": row.cells["question"], "ground_truth": row.cells["ground_truth"]}
    for model, cell in row.cells.items():
        if isinstance(cell, dict):
            own = {"response": cell.get("solution"), "label": cell.get("is_correct")}
            yield Row(row.where, shared | own | {"model": model})


def _final_number(solution: str) -> str:
    """Returns "" unless the number is whole. Right answers are, so a fraction would stand out."""
    found = re.search(r"A: \$?(-?\d[\d,]*)(\.0+)?$", solution.strip())
    return str(int(found[1].replace(",", ""))) if found else ""
