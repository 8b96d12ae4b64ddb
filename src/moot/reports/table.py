"""A table as plain text cells, for the terminal, the page and LaTeX alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from moot.reports.costs import ArmCost
from moot.reports.wording import dollars, percent

# A cell for each column's name. None leaves it empty, and a column that is all None is dropped.
Row = dict[str, str | int | None]


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name a row, and the rest hold its figures."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int


def table(title: str, caption: str, rows: Iterable[Row], labels: int = 1) -> Table:
    def text(cell: str | int | None) -> str:
        return f"{cell:,}" if isinstance(cell, int) else cell or ""

    rows = list(rows)
    header = [name for row in rows[:1] for name in row if any(r[name] is not None for r in rows)]
    return Table(title, caption, header, [[text(row[n]) for n in header] for row in rows], labels)


def filled(**tables: Table) -> dict[str, Table]:
    return {name: each for name, each in tables.items() if each.rows}


def cost_table(costs: Mapping[str, ArmCost]) -> Table:
    def rows() -> Iterator[Row]:
        priced = any(cost.dollars != 0 for cost in costs.values())
        for name, cost in costs.items():
            share = cost.cached_tokens / (cost.input_tokens or 1)
            yield {
                "Arm": name,
                "Calls": cost.calls,
                "Input tokens": cost.input_tokens,
                "Cached": f"{cost.cached_tokens:,} ({percent(share)})" if priced or share else None,
                "Output tokens": cost.output_tokens,
                "Cost": dollars(cost.dollars) if priced else None,
            }

    caption = "A call that arms share counts in each of them, and is paid for once."
    if any(cost.estimated for cost in costs.values()):
        caption += " Where a server gave no token counts, they are estimated from the text."
    if any(cost.dollars is None for cost in costs.values()):
        caption += " Where a price is unknown, give it with --price."
    return table("Tokens and cost", caption, rows())
