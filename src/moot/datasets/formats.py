"""Telling a table's layout from its columns, and reading the user's own layout."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from moot.datasets import published
from moot.datasets.columns import Columns
from moot.datasets.images import TEXT_ALONE, image_columns, refers_to_image, without_images
from moot.datasets.published import MCTEST_COLUMNS, MMLU_COLUMNS
from moot.datasets.rows import Item, Row, Skipped, keys_of
from moot.errors import InputError

Layout = Callable[[Row], Iterable[Item | Skipped]]
_OPTION_COLUMNS = (*MMLU_COLUMNS, "choices", "options")
_NEEDS_IMAGE = (
    f"with an image or a recording, since models are shown text alone ({TEXT_ALONE} keeps them)"
)


@dataclass(frozen=True)
class Reading(Columns):
    """What the user said about how to read a table of questions."""

    roles = ("question", "correct", "incorrect", "passage", "id", "group")
    mapped_roles = ("image",)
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
        if self.columns.keys() - {"image"}:
            return None
        return next((read for need, read in layouts.items() if all(c in keys for c in need)), None)

    def _own_table(self, row: Row) -> Iterator[Item]:
        incorrect = self.column("incorrect")
        several = row.cells.get(incorrect)
        wrong = (
            map(row.as_text, several) if isinstance(several, list) else [row.indented(incorrect)]
        )
        for role in self.required():
            row.required(self.column(role))
        yield Item(
            row.where,
            question=row.text(self.column("question")),
            correct=row.indented(self.column("correct")),
            wrong=tuple(wrong),
            passage=row.text(self.column("passage")),
            id=row.text(self.column("id")),
            group=row.text(self.column("group")),
            metadata=row.others(*self.names()),
            published=False,
            prose=False,
        )


def to_items(rows: Sequence[Row], reading: Reading) -> Iterator[Item | Skipped]:
    keys = keys_of(rows)
    if not rows or not (read := reading.layout(keys)):
        raise reading.missing_columns(rows[0].where if rows else "The data", keys)
    texts = {*reading.names(), *_OPTION_COLUMNS}
    for row in rows:
        if (images := image_columns(row, reading, texts)) and not reading.ignores_images:
            yield Skipped(_NEEDS_IMAGE)
            continue
        try:
            for item in read(without_images(row, images) if images else row):
                if isinstance(item, Skipped) or not (images or _refers_to_image(item)):
                    yield item
                elif reading.ignores_images:
                    yield replace(item, lacks_image=True)
                else:
                    yield Skipped(_NEEDS_IMAGE)
        except KeyError as error:
            raise InputError(f"{row.where}: the field {error} is missing.") from None
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"{row.where}: not in the published format ({error}).") from None


def _refers_to_image(item: Item) -> bool:
    others = (item.correct, *item.wrong, item.passage)
    return refers_to_image(item.question, inline=True) or any(map(refers_to_image, others))
