"""The tokens and cost of each arm's calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl
from polars import col

from moot.reporting.numbers import dollars, percent
from moot.reporting.table import Row, Table, table


@dataclass(frozen=True)
class ArmCost:
    """What an arm would cost by itself, since a call that arms share counts in each of them.

    `cached_tokens` are among `input_tokens`. `dollars` is None where a price is unknown.
    `estimated` says that some server reported no counts, so they come from the text's length.
    """

    questions: int
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    dollars: float | None
    estimated: bool


def arm_costs(usage: pl.DataFrame) -> dict[str, ArmCost]:
    totals = usage.group_by("arm", maintain_order=True).agg(
        pl.len(),
        col("calls", "input", "cached", "output").sum(),
        pl.when(col("cost").null_count() == 0).then(col("cost").sum()),
        col("estimated").max() > 0,
    )
    return {arm: ArmCost(*figures) for arm, *figures in totals.rows()}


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
