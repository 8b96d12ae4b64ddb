"""A table of texts, each with a class."""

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
        """The columns that are named, with + between them, or else the only other one."""
        named = self.columns.get("text", "text")
        others = [key for key in keys if key not in _NOT_TEXT | self.names()]
        if column_key(named) in keys:
            return [column_key(named)]
        if "text" in self.columns:
            parts = self.texts_named()
            return parts if all(part in keys for part in parts) else []
        return others if len(others) == 1 else []

    def texts_named(self) -> list[str]:
        return [column_key(part) for part in self.columns.get("text", "").split("+")]

    def missing(self, keys: Collection[str]) -> list[str]:
        return [role for role in super().missing(keys) if role != "text" or not self.texts(keys)]


def load_labelled(
    data: Data, layout: LabelledColumns, split: str | None = None
) -> tuple[str, list[Labelled]]:
    """Equal texts are one group, unless the table has groups of its own."""
    name, rows = table_rows(data, layout, split)
    texts, found = layout.texts(keys_of(rows)), []
    for row in text_alone(rows, layout, {*layout.names(), *layout.texts_named()}, texts)[0]:
        text = "\n\n".join(map(row.required, texts))
        label, group = row.required(layout.column("label")), row.text(layout.column("group"))
        found.append(
            Labelled(row.where, text, re.sub(r"(?<=\d)\.0+$", "", label.casefold()), group or text)
        )
    return name, found
