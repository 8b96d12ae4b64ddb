"""The columns that a kind of table has, under moot's names or the user's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from moot.datasets.paths import outermost
from moot.datasets.rows import Row, column_key, keys_of
from moot.errors import InputError, NotTheTable, unknown


@dataclass(frozen=True)
class Columns:
    """The layout of one kind of table.

    Attributes:
        roles: moot's names for the columns. The first two are required.
        holds: What such a table holds, for messages.
        mapped_roles: Roles that a column has only if the user maps it, and never by its name.
        columns: The user's name for each role. A role that is mapped to "" is not read.
    """

    roles: ClassVar[Sequence[str]]
    holds: ClassVar[str]
    mapped_roles: ClassVar[Sequence[str]] = ()
    columns: Mapping[str, str]

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in (known := (*self.roles, *self.mapped_roles)):
                raise unknown("`columns` role", role, known)

    @property
    def ignores_images(self) -> bool:
        return self.columns.get("image") == ""

    def required(self) -> Sequence[str]:
        return self.roles[:2]

    def fits(self, keys: Collection[str]) -> bool:
        """Returns whether a table with these columns can be read."""
        return not self.missing(keys)

    def check(self, rows: Sequence[Row]) -> None:
        if not self.fits(keys := keys_of(rows)):
            raise self.missing_columns(rows[0].where, keys)
        for role, path in self.columns.items():
            if (column := self.column(role)) not in keys and path and self.has(column, keys):
                raise NotTheTable(
                    f"{rows[0].where}: the path {path!r} leads to nothing in any row. "
                    f"Correct `columns` {role}."
                )

    def implied_header(self, cells: Sequence[str]) -> Sequence[str]:
        """Returns the column names, if `cells` is a row of a format that has no header."""
        return ()

    def records_in(self, document: Any) -> list[Any] | None:
        """Returns the records in a JSON document, if this kind of table knows its form."""
        return None

    def as_record(self, value: Any) -> Any:
        """Returns a line or an item of JSON as named columns, if this kind of table knows how."""
        return value

    def has(self, column: str, keys: Collection[str]) -> bool:
        """Returns whether the column is among `keys`, or is a path into one of them."""
        return column in keys or outermost(column) in keys

    def column(self, role: str) -> str:
        return column_key(self.columns.get(role, role))

    def names(self) -> set[str]:
        return {self.column(role) for role in self.roles}

    def missing(self, keys: Collection[str]) -> list[str]:
        needed = dict.fromkeys((*self.required(), *filter(self.columns.get, self.columns)))
        return [role for role in needed if not self.has(self.column(role), keys)]

    def missing_columns(self, where: str, found: Collection[str]) -> InputError:
        missing = self.missing({column_key(name) for name in found})
        needed = " or ".join(repr(self.columns.get(role, role)) for role in missing)
        listed = ", ".join(name.strip()[:40] for name in list(found)[:20] if name.strip())
        return NotTheTable(
            f"{where}: no {needed} column; found {listed}. "
            f"Rename a column, or map it with `columns` {missing[0]}=NAME."
        )
