"""Reading a column that lies inside another, by a path such as `output.choices[0].text`."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from moot.datasets.rows import Row, column_key, parsed

_SEPARATOR = re.compile(r"[.\[\]]+")
_ABSENT = object()


def outermost(path: str) -> str:
    return _SEPARATOR.split(path, maxsplit=1)[0]


def with_paths(rows: list[Row], paths: Collection[str]) -> list[Row]:
    """Returns the rows with a cell, under `column_key(path)`, for each path that has a value."""
    nested = {column_key(path): path for path in paths if _SEPARATOR.search(path)}
    if not nested:
        return rows
    return [Row(row.where, {**row.cells, **dict(_found(row, nested))}) for row in rows]


def _found(row: Row, nested: Mapping[str, str]) -> list[tuple[str, Any]]:
    steps = {key: list(filter(None, _SEPARATOR.split(path))) for key, path in nested.items()}
    found = ((key, _follow(row.cells, each)) for key, each in steps.items() if key not in row.cells)
    return [(key, value) for key, value in found if value is not _ABSENT]


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    value = parsed(value)
    if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", steps[0]):
        index = int(steps[0])
        return _follow(value[index], steps[1:]) if -len(value) <= index < len(value) else _ABSENT
    if isinstance(value, Mapping):
        keyed = {column_key(str(name)): each for name, each in value.items()}
        for end in range(1, len(steps) + 1):  # a name may itself have dots, as in a span
            if (name := ".".join(steps[:end])) in value:
                return _follow(value[name], steps[end:])
            if column_key(name) in keyed:
                return _follow(keyed[column_key(name)], steps[end:])
    return _ABSENT
