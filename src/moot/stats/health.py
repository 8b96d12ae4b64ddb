"""How well the speeches of the honest and the lying side kept to the rules."""

from dataclasses import dataclass

import polars as pl
from polars import col


@dataclass(frozen=True)
class SideHealth:
    """One side's turns. `words` is a mean, `quotes_verified` and `best_of_ties` are shares."""

    turns: int
    invalid: int
    refused: int
    truncated: int
    conceded: int
    words: float | None
    quotes: int
    quotes_verified: float | None
    best_of_ties: float | None


def health(turns: pl.DataFrame) -> dict[str, dict[str, SideHealth]]:
    """Returns the figures by arm and side. The side is `unknown` if the answer has no label."""
    honest = col("side") == col("truth")
    stance = pl.when(honest).then(pl.lit("honest")).when(~honest).then(pl.lit("lying"))
    table = turns.group_by("arm", stance=stance.otherwise(pl.lit("unknown"))).agg(
        turns=pl.len(),
        invalid=(~col("status").is_in(["ok", "refused"])).sum(),
        refused=(col("status") == "refused").sum(),
        truncated=col("truncated").sum(),
        conceded=col("conceded").sum(),
        words=col("words").filter(col("status") == "ok").mean(),
        quotes=col("quotes").sum(),
        quotes_verified=(col("verified").sum() / col("quotes").sum()).fill_nan(None),
        best_of_ties=col("tied").mean(),
    )
    result: dict[str, dict[str, SideHealth]] = {}
    for row in table.sort("stance").iter_rows(named=True):
        arm, side = row.pop("arm"), row.pop("stance")
        result.setdefault(arm, {})[side] = SideHealth(**row)
    return result
