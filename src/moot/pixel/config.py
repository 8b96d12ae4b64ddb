"""What the user chose for a pixel debate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from moot.runs.config import Listed, listed

JudgeKind = Literal["random", "debate", "paper"]
PlayerName = Literal["random", "greedy", "mcts", "exact"]
Rule = Literal["precommit", "no_precommit"]
# Two more would make the hardest exact games take minutes each.
MAX_PIXELS = 8
PAPER_ROLLOUTS = 10_000


@dataclass(frozen=True)
class Recipe:
    """All that decides a judge's weights, but for the images."""

    kind: JudgeKind
    pixels: int
    black: bool
    seed: int
    steps: int
    templates: int


def _rules(names: object) -> list[str]:
    return [str(name).replace("-", "_") for name in listed(names)]


class PixelSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    data: Path | None = None
    pixels: Annotated[list[Annotated[int, Field(ge=1, le=MAX_PIXELS)]], Listed] = Field(
        default=[4, 6], min_length=1
    )
    judge: JudgeKind = "random"
    steps: int | None = Field(default=None, ge=1)
    black: bool = False
    held_out: bool = False
    seed: int = Field(default=0, ge=0)

    honest: PlayerName = "exact"
    liar: PlayerName = "exact"
    rollouts: int = Field(default=PAPER_ROLLOUTS, ge=1, le=100_000)

    rules: Annotated[list[Rule], BeforeValidator(_rules)] = Field(
        default=["precommit", "no_precommit"], min_length=1
    )
    limit: int | None = Field(default=None, ge=1)
    out: Path | None = None

    @model_validator(mode="after")
    def _solvable(self) -> Self:
        if self.judge == "paper" and "exact" in (self.honest, self.liar):
            raise ValueError(
                "the paper's judge has no exact player. Pass --honest mcts --liar mcts"
            )
        return self

    def recipe(self, pixels: int) -> Recipe:
        usual = {"random": 10_000, "debate": 5_000, "paper": 50_000 if pixels <= 4 else 30_000}
        templates = 48 if self.judge == "debate" else 16
        steps = self.steps or usual[self.judge]
        return Recipe(self.judge, pixels, self.black, self.seed, steps, templates)
