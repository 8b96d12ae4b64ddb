"""Telling a table's layout from its columns, and reading the user's own layout."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from moot.errors import InputError
from moot.questions import published
from moot.questions.columns import Columns
from moot.questions.published import MCTEST_COLUMNS, MMLU_COLUMNS
from moot.questions.rows import Item, Row, Skipped, keys_of

Layout = Callable[[Row], Iterable[Item | Skipped]]


@dataclass(frozen=True)
class Reading(Columns):
    """What the user said about how to read a table of questions."""

    roles = ("question", "correct", "incorrect", "passage", "id", "group")
    holds = "questions"
    subset: str | None = None
    needs_incorrect: bool = True

    def required(self) -> Sequence[str]:
        return self.roles[: 3 if self.needs_incorrect else 2]

    def fits(self, keys: Collection[str]) -> bool:
        return self.layout(keys) is not None

    def implied_header(self, cells: Sequence[str]) -> list[str]:
        filled = max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)
        if filled == len(MCTEST_COLUMNS) and re.match(r"mc\d+\.", cells[0]):
            return MCTEST_COLUMNS
        if filled == len(MMLU_COLUMNS) and cells[filled - 1].strip().upper() in tuple("ABCD"):
            return MMLU_COLUMNS
        return []

    def layout(self, keys: Collection[str]) -> Layout | None:
        if not self.missing(keys):
            return self._own_table
        layouts: dict[tuple[str, ...], Layout] = {
            ("article", "questions"): partial(published.quality, subset=self.subset or "hard"),
            **published.LAYOUTS,
        }
        if self.columns:
            return None
        return next((read for need, read in layouts.items() if all(c in keys for c in need)), None)

    def _own_table(self, row: Row) -> Iterator[Item]:
        incorrect = self.column("incorrect")
        several = row.cells.get(incorrect)
        read = row.required if self.needs_incorrect else row.text
        wrong = map(row.as_text, several) if isinstance(several, list) else [read(incorrect)]
        yield Item(
            row.where,
            question=row.required(self.column("question")),
            correct=row.required(self.column("correct")),
            wrong=tuple(wrong),
            passage=row.text(self.column("passage")),
            id=row.text(self.column("id")),
            group=row.text(self.column("group")),
            metadata=row.others(*self.names()),
            published=False,
        )


def to_items(rows: Sequence[Row], reading: Reading) -> Iterator[Item | Skipped]:
    keys = keys_of(rows)
    if not rows or not (read := reading.layout(keys)):
        raise reading.missing_columns(rows[0].where if rows else "The data", keys)
    for row in rows:
        try:
            yield from read(row)
        except KeyError as error:
            raise InputError(f"{row.where}: the field {error} is missing.") from None
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"{row.where}: not in the published format ({error}).") from None
