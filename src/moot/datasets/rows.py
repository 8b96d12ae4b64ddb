"""Rows of any table, each knowing where it came from."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from moot.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_CELL_CHARACTERS = 2_000_000


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """`Best Answer`, `best-answer` and `best_answer` name one column."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def held_once(cell: Any) -> Any:
    """Rows that repeat a passage share one copy of it."""
    return sys.intern(cell) if type(cell) is str and len(cell) > 200 else cell


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    cells: Mapping[str, Any]

    def text(self, column: str) -> str:
        """The cell as text, empty if it is absent."""
        return self.as_text(self.cells.get(column))

    def indented(self, column: str) -> str:
        """`text`, but the first of several lines keeps its indentation, as code needs."""
        text, cell = self.text(column), self.cells.get(column)
        if "\n" not in text or not isinstance(cell, str):
            return text
        return cell[: len(cell) - len(cell.lstrip())].rpartition("\n")[2] + text

    def required(self, column: str) -> str:
        if text := self.text(column):
            return text
        raise InputError(f"{self.where}: {column!r} is empty. Fill it in or delete the row.")

    def others(self, *used: str) -> dict[str, str]:
        return {name: text for name in self.cells if name not in used and (text := self.text(name))}

    def as_text(self, value: Any) -> str:
        if value is None or value != value:  # data frames mark an empty cell with NaN
            return ""
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False, default=str)
        text = str(value).replace("\r\n", "\n").strip()
        if len(text) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"{self.where}: a cell has {len(text):,} characters; "
                f"the limit is {MAX_CELL_CHARACTERS:,}. Shorten it."
            )
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError(f"{self.where}: a cell holds half a Unicode pair. Fix it.") from None
        return str(held_once(text))


@dataclass(frozen=True, slots=True)
class Item:
    """A question as its source gives it, before one wrong option is drawn.

    `published` items cannot be fixed by the user, so unusable ones are skipped and counted. The
    options of a `prose` item are plain words, whose opening capital and closing stop mean nothing.
    """

    where: str
    question: str
    correct: str
    wrong: tuple[str, ...]
    passage: str = ""
    id: str = ""
    group: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    published: bool = True
    prose: bool = True
    lacks_image: bool = False


@dataclass(frozen=True, slots=True)
class Skipped:
    reason: str


def keys_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row.cells))


def number_records(source: str, unit: str, records: Iterable[tuple[int, Any]]) -> list[Row]:
    """Rows from numbered mappings, leaving out those with nothing in them."""
    rows = []
    for number, record in records:
        where = f"{source}, {unit} {number}"
        if not isinstance(record, Mapping):
            raise InputError(f'{where}: expected named columns, as in {{"NAME": "VALUE"}}.')
        cells = {column_key(str(name)): held_once(value) for name, value in record.items()}
        if len(cells) < len(record):
            raise InputError(f"{where}: two columns differ only in case or spacing. Rename one.")
        if any(value is not None and value != "" for value in cells.values()):
            rows.append(Row(where, cells))
    if not rows:
        raise InputError(f"{source} holds no rows.")
    return rows
