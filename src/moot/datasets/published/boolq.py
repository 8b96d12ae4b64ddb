"""BoolQ (Clark et al. 2019): questions on a passage, answered yes or no."""

from collections.abc import Iterator

from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Item, Row
from moot.errors import InputError

_ANSWERS = {"true": "yes", "yes": "yes", "false": "no", "no": "no"}


class BoolQ(PublishedSet):
    columns = (("question", "passage", "answer"),)

    def items(self, row: Row, subset: str | None) -> Iterator[Item]:
        if not (correct := _ANSWERS.get(row.text("answer").lower())):
            raise InputError(
                f"{row.where}: BoolQ's 'answer' is true or false. For other answers, add an "
                "'incorrect' column and pass `columns` correct=answer."
            )
        question, passage = row.required("question"), row.required("passage")
        wrong = ("no" if correct == "yes" else "yes",)
        metadata = row.others("question", "answer", "passage", "id")
        yield Item(row.where, question, correct, wrong, passage, row.text("id"), metadata=metadata)
