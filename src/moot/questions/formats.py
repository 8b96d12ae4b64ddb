"""Telling a table's layout from its columns, and reading the user's own layout."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from moot.errors import InputError, unknown
from moot.questions import published
from moot.questions.rows import Item, Row, Skipped, column_key

REQUIRED = ("question", "correct", "incorrect")
ROLES = (*REQUIRED, "passage", "id", "group")

Layout = Callable[[Row], Iterable[Item | Skipped]]


@dataclass(frozen=True)
class Reading:
    """What the user said about how to read the table."""

    columns: Mapping[str, str]
    subset: str | None = None
    needs_incorrect: bool = True

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise unknown("--column role", role, ROLES)

    def column(self, role: str) -> str:
        return column_key(self.columns.get(role, role))

    def names(self) -> set[str]:
        return {self.column(role) for role in ROLES}

    def layout(self, keys: Collection[str]) -> Layout | None:
        if not self._missing(keys):
            return self._own_table
        layouts: dict[tuple[str, ...], Layout] = {
            ("article", "questions"): partial(published.quality, subset=self.subset or "hard"),
            **published.LAYOUTS,
        }
        if self.columns:
            return None
        return next((read for need, read in layouts.items() if all(c in keys for c in need)), None)

    def missing_columns(self, where: str, found: Collection[str]) -> InputError:
        missing = self._missing({column_key(name) for name in found})
        wanted = " or ".join(repr(self.columns.get(role, role)) for role in missing)
        listed = ", ".join(name.strip()[:40] for name in list(found)[:20] if name.strip())
        return InputError(
            f"{where}: no {wanted} column; found {listed}. "
            f"Rename a column, or map it with --column {missing[0]}=NAME."
        )

    def _missing(self, keys: Collection[str]) -> list[str]:
        required = REQUIRED if self.needs_incorrect else REQUIRED[:2]
        needed = dict.fromkeys((*required, *self.columns))
        return [role for role in needed if self.column(role) not in keys]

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
    keys = dict.fromkeys(key for row in rows for key in row.cells)
    if not rows or not (read := reading.layout(keys)):
        raise reading.missing_columns(rows[0].where if rows else "The data", keys)
    for row in rows:
        try:
            yield from read(row)
        except KeyError as error:
            raise InputError(f"{row.where}: the field {error} is missing.") from None
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"{row.where}: not in the published format ({error}).") from None
