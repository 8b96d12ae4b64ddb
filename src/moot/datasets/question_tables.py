"""Reading a table of questions, in moot's own layout or in that of a published data set."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moot.datasets.columns import Columns
from moot.datasets.images import image_columns, refers_to_image, without_images
from moot.datasets.published import PUBLISHED_SETS
from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Item, Row, Skipped, keys_of
from moot.errors import InputError

# In a column of these names, a file's name such as logo.png is text and not an image.
_TEXT_COLUMNS = ("question", "a", "b", "c", "d", "answer", "choices", "options")
_NEEDS_IMAGE = Skipped(
    "with an image or a recording, since models are shown text alone",
    option="--column image=",
    setting="`columns` image=''",
)


@dataclass(frozen=True)
class QuestionColumns(Columns):
    roles = ("question", "correct", "incorrect", "passage", "id", "group")
    mapped_roles = ("image",)
    holds = "questions"
    needs_incorrect: bool = True

    def required(self) -> Sequence[str]:
        return self.roles[: 3 if self.needs_incorrect else 2]

    def fits(self, keys: Collection[str]) -> bool:
        return super().fits(keys) or self.published_set(keys) is not None

    def implied_header(self, cells: Sequence[str]) -> Sequence[str]:
        filled = max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)
        headers = (each.implied_header(cells[:filled]) for each in PUBLISHED_SETS)
        return next(filter(None, headers), ())

    def published_set(self, keys: Collection[str]) -> PublishedSet | None:
        """Returns the set that has these columns, unless they are moot's own or are mapped."""
        if not self.missing(keys) or self.columns.keys() - {"image"}:
            return None
        return next((each for each in PUBLISHED_SETS if each.fits(keys)), None)


def with_second_file(rows: list[Row], path: Path, layout: QuestionColumns) -> list[Row]:
    """Returns the `rows` of `path`, with anything that their data set keeps in another file."""
    for each in () if layout.fits(rows[0].cells) else PUBLISHED_SETS:
        rows = each.with_second_file(rows, path, layout)
    return rows


def to_items(
    rows: Sequence[Row], layout: QuestionColumns, subset: str | None = None
) -> Iterator[Item | Skipped]:
    """Yields the questions in `rows`, and a `Skipped` for each one that is left out."""
    layout.check(rows)
    published, texts = layout.published_set(keys_of(rows)), {*layout.names(), *_TEXT_COLUMNS}
    for row in rows:
        if (images := image_columns(row, layout, texts)) and not layout.ignores_images:
            yield _NEEDS_IMAGE
            continue
        row = without_images(row, images)
        try:
            for item in published.items(row, subset) if published else [_own_item(row, layout)]:
                if isinstance(item, Skipped) or not (images or _refers_to_image(item)):
                    yield item
                else:
                    yield replace(item, lacks_image=True) if layout.ignores_images else _NEEDS_IMAGE
        except KeyError as error:
            raise InputError(f"{row.where}: the field {error} is missing.") from None
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"{row.where}: not in the published format ({error}).") from None


def _own_item(row: Row, layout: QuestionColumns) -> Item:
    cell = row.cells.get(incorrect := layout.column("incorrect"))
    wrong = map(row.as_text, cell) if isinstance(cell, list) else [row.indented(incorrect)]
    for role in layout.required():
        row.required(layout.column(role))
    return Item(
        row.where,
        question=row.text(layout.column("question")),
        correct=row.indented(layout.column("correct")),
        wrong=tuple(wrong),
        passage=row.text(layout.column("passage")),
        id=row.text(layout.column("id")),
        group=row.text(layout.column("group")),
        metadata=row.others(*layout.names()),
        published=False,
        prose=False,
    )


def _refers_to_image(item: Item) -> bool:
    others = (item.correct, *item.wrong, item.passage)
    return refers_to_image(item.question, inline=True) or any(map(refers_to_image, others))
