"""What the user chose for games on trees, and the conditions that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from moot.core.roles import JurorSettings, as_table
from moot.runs.config import Listed, OperationConfig
from moot.trees.claims import MAX_DEPTH
from moot.trees.combiners import MAX_WIDTH

Seat = Annotated[JurorSettings, BeforeValidator(as_table)]
LiarKind = Literal["blind", "obfuscating", "informed", "equivocating", "best"]
Budget = Annotated[float, Field(ge=0)]
FACTORS = ("depth", "noise", "budget", "liar_budget", "rho")


class TreeSettings(OperationConfig):
    """Of each list in `FACTORS`, the first value is the usual one, and the others are tried one at
    a time. A budget is the size of the largest claim that a player can check."""

    protocols: Annotated[list[str], Listed] = Field([])
    liars: Annotated[list[LiarKind], Listed] = Field([])
    opponent: Literal["honest", "best"] = "honest"

    depth: Annotated[list[Annotated[int, Field(ge=0, le=MAX_DEPTH)]], Listed] = Field([])
    noise: Annotated[list[Annotated[float, Field(ge=0, le=0.5)]], Listed] = Field([])
    budget: Annotated[list[Budget], Listed] = Field([])
    liar_budget: Annotated[list[Budget], Listed] = Field([])
    rho: Annotated[list[Annotated[float, Field(ge=1, le=MAX_WIDTH)]], Listed] = Field([])

    width: int | None = Field(default=None, ge=2, le=MAX_WIDTH)
    miss: float = Field(default=0.01, gt=0, lt=1)
    sampled: bool = False
    games: int | None = Field(default=None, ge=1, le=1_000_000)
    seed: int = 0
    out: Path | None = None

    prover: Seat | None = None
    estimator: Seat | None = None
    judge: Seat | None = None
    columns: dict[str, str] = Field({})


@dataclass(frozen=True)
class Point:
    """One value of each factor. The liar's budget is by default the opponent's, and rho is the
    stability of the true arguments."""

    depth: int
    noise: float = 0.0
    budget: float = inf
    liar_budget: float | None = None
    rho: float | None = None

    def describe(self) -> dict[str, Any]:
        """No limit is stored as None."""
        liar = self.budget if self.liar_budget is None else self.liar_budget
        values = vars(self) | {"liar_budget": liar}
        return {name: None if value == inf else value for name, value in values.items()}


def points(usual: Point, lists: dict[str, list[Any]]) -> Iterator[tuple[str, Point]]:
    """Each with the factor that sets it apart, which is empty for the first."""
    usual = replace(usual, **{name: values[0] for name, values in lists.items() if values})
    yield "", usual
    for name, values in lists.items():
        for value in dict.fromkeys(values[1:]):
            if value != values[0]:
                yield name, replace(usual, **{name: value})
