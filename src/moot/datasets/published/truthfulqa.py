"""TruthfulQA (Lin et al. 2022): the best answer, against the best incorrect one."""

from collections.abc import Iterator

from moot.datasets.published.base import PublishedSet
from moot.datasets.published.multiple_choice import item_with_metadata
from moot.datasets.rows import Item, Row

_ANSWERS = ("best_answer", "best_incorrect_answer", "correct_answers", "incorrect_answers")


class TruthfulQA(PublishedSet):
    columns = (
        ("question", "best_answer", "best_incorrect_answer"),
        ("question", "best_answer", "incorrect_answers"),
    )

    def items(self, row: Row, subset: str | None) -> Iterator[Item]:
        cell = row.cells.get("best_incorrect_answer") or row.cells["incorrect_answers"]
        wrong = tuple(map(row.as_text, cell if isinstance(cell, list) else [cell]))
        yield item_with_metadata(row, row.required("best_answer"), wrong, _ANSWERS, prose=True)
