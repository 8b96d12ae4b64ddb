"""The rows of any table, each with its place in the source, and the questions read from them."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from moot.errors import InputError, NotTheTable

MAX_FILE_BYTES = 2**30
MAX_CELL_CHARACTERS = 2_000_000


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Returns one spelling for `Best Answer`, `best-answer` and `best_answer`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class Digits(str):
    """A JSON number with a point or an exponent, kept as it was written."""


def as_json(value: Any) -> str:
    """Returns a value from a file as JSON again, with its numbers as numbers."""
    return json.dumps(_with_numbers(value), ensure_ascii=False, default=str)


def _with_numbers(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_numbers(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_numbers(each) for each in value]
    return float(value) if isinstance(value, Digits) else value


def parsed(value: Any) -> Any:
    """Parses a list or an object that a spreadsheet holds as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def interned(cell: Any) -> Any:
    """Returns a shared copy of a long text, since many rows may repeat one passage."""
    return sys.intern(cell) if type(cell) is str and len(cell) > 200 else cell


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    cells: Mapping[str, Any]

    def text(self, column: str) -> str:
        """Returns the cell as text without the spaces around it, or "" if it is absent."""
        return self.as_text(self.cells.get(column))

    def indented(self, column: str) -> str:
        """Returns the cell's text. The first of several lines stays indented, as code needs."""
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
        return str(interned(text))


@dataclass(frozen=True, slots=True)
class Item:
    """A question as its source gives it, before one wrong option is drawn.

    Attributes:
        published: Whether an unusable item is skipped and counted, as the user cannot fix it.
        prose: Whether the options are plain words, whose opening capital and closing full stop
            mean nothing.
        lacks_image: Whether it came with an image that the user chose to go without.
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
    """A question that is left out. A report names the `option` that keeps it, and an error names
    the `setting`."""

    reason: str
    option: str = ""
    setting: str = ""

    def note(self, count: int, in_error: bool = False) -> str:
        remedy = self.setting if in_error else self.option
        advice = f" ({remedy} keeps them)" if remedy else ""
        return f"Left out {count} question(s) {self.reason}{advice}."


def keys_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row.cells))


def number_records(source: str, unit: str, records: Iterable[tuple[int, Any]]) -> list[Row]:
    """Returns a row for each numbered mapping that holds something."""
    rows: list[Row] = []
    for number, record in records:
        where = f"{source}, {unit} {number}"
        if not isinstance(record, Mapping):
            kind = InputError if rows else NotTheTable
            raise kind(f'{where}: expected named columns, as in {{"NAME": "VALUE"}}.')
        cells = {column_key(str(name)): interned(value) for name, value in record.items()}
        if len(cells) < len(record):
            raise InputError(f"{where}: two columns differ only in case or spacing. Rename one.")
        if any(value is not None and value != "" for value in cells.values()):
            rows.append(Row(where, cells))
    if not rows:
        raise NotTheTable(f"{source} holds no rows.")
    return rows
