"""Reading work that a table gives as a list of steps, and the labels of those steps."""

from collections.abc import Sequence
from dataclasses import replace

from moot.datasets.columns import Columns
from moot.datasets.labels import read_label
from moot.datasets.rows import Row, parsed
from moot.errors import InputError
from moot.records import REJECT, Logged, Step

STEP_ROLES = ("steps", "step_labels", "mistake_index")


def with_steps(row: Row, logged: Logged, layout: Columns) -> Logged:
    """Returns the work with the row's steps and their labels.

    Beside a response, the steps are read only if the user maps them or they are parts of it.
    """
    cell = parsed(row.cells.get(layout.column("steps")))
    is_mapped = bool(layout.columns.get("steps"))
    if isinstance(cell, str) and (is_mapped or not logged.response):
        cell = [line for line in cell.splitlines() if line.strip()]
    if isinstance(cell, list) and cell and not logged.steps:
        texts = [row.as_text(step) for step in cell]
        if (steps := _found_in(logged.response, texts)) is None and (
            is_mapped or not logged.response
        ):
            texts += filter(None, [logged.response.strip()])
            logged = replace(logged, response="\n".join(texts))
            steps = _found_in(logged.response, texts)
        logged = replace(logged, steps=steps or ())
        return replace(logged, wrong_steps=_wrong_steps(row, layout, len(cell)) if steps else None)
    if logged.steps or any(layout.columns.get(role) for role in STEP_ROLES[1:]):
        return replace(logged, wrong_steps=_wrong_steps(row, layout, len(logged.steps)))
    return logged


def _found_in(response: str, texts: Sequence[str]) -> tuple[Step, ...] | None:
    """Returns where each step lies, if together they are the response, but for white space."""
    steps, end = [], 0
    for text in texts:
        if (start := response.find(text, end)) < 0 or response[end:start].strip():
            return None
        steps.append(Step(start, end := start + len(text), "line"))
    return None if response[end:].strip() else tuple(steps)


def _wrong_steps(row: Row, layout: Columns, count: int) -> tuple[int, ...] | None:
    if row.text(column := layout.column("step_labels")):
        labels = parsed(row.cells[column])
        labels = labels if isinstance(labels, list) else row.text(column).split(",")
        if len(labels) != count:
            raise InputError(
                f"{row.where}: there are {len(labels)} step labels for {count} steps. Give one for "
                "each step, and name the steps with `columns` steps=NAME."
            )
        read = [read_label(Row(row.where, {column: label}), column) for label in labels]
        wrong = tuple(index for index, label in enumerate(read) if label == REJECT)
        return wrong if wrong or None not in read else None
    index = row.text(layout.column("mistake_index")).casefold().removesuffix(".0")
    if index in ("", "-1", "none"):
        return () if index else None
    if not index.isdecimal() or int(index[:9]) >= count:
        raise InputError(
            f"{row.where}: the mistake_index {index[:40]!r} names none of the {count} steps. Count "
            "them from 0, and write -1 where no step is wrong."
        )
    return (int(index),)
