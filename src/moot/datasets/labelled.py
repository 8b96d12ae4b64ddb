"""Loading a table of texts, each with a class label."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from moot.datasets.columns import Columns
from moot.datasets.images import text_alone
from moot.datasets.loading import Data, table_rows
from moot.datasets.rows import column_key, keys_of

_NOT_TEXT = {"id", "idx", "index", "group", ""}


@dataclass(frozen=True, slots=True)
class Labelled:
    where: str
    text: str
    label: str
    group: str


@dataclass(frozen=True)
class LabelledColumns(Columns):
    roles = ("text", "label", "group")
    mapped_roles = ("image",)
    holds = "labelled texts"

    def texts(self, keys: Collection[str]) -> list[str]:
        """Returns the columns that the user named, joined by +, or else the only other one."""
        if self.column("text") in keys:
            return [self.column("text")]
        if "text" in self.columns:
            parts = [column_key(part) for part in self.columns["text"].split("+")]
            return parts if all(part in keys for part in parts) else []
        others = [key for key in keys if key not in _NOT_TEXT | self.names()]
        return others if len(others) == 1 else []

    def missing(self, keys: Collection[str]) -> list[str]:
        return [role for role in super().missing(keys) if role != "text" or not self.texts(keys)]


def load_labelled(
    data: Data, layout: LabelledColumns, split: str | None = None
) -> tuple[str, list[Labelled]]:
    """Returns the table's name and texts. Equal texts share a group, unless it names groups."""
    name, rows = table_rows(data, layout, split)
    texts, found = layout.texts(keys_of(rows)), []
    # A column that the user did not name may hold the names of image files, and not texts.
    named = {*layout.names(), *(texts if "text" in layout.columns else ())}
    for row in text_alone(rows, layout, named, texts)[0]:
        text = "\n\n".join(map(row.required, texts))
        label = re.sub(r"(?<=\d)\.0+$", "", row.required(layout.column("label")).casefold())
        found.append(Labelled(row.where, text, label, row.text(layout.column("group")) or text))
    return name, found
