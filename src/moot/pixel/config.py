"""The settings of the pixel commands."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from moot.config import JobConfig, Many, OptionalPath, setting
from moot.runs.config import FolderConfig

JudgeKind = Literal["random", "debate", "paper"]
PlayerName = Literal["random", "greedy", "mcts", "exact"]
Rule = Literal["precommit", "no_precommit"]
# With two more pixels, the hardest exact games would take minutes each.
Pixels = Annotated[int, Field(ge=1, le=8)]
PAPER_ROLLOUTS = 10_000
_RuleName = Annotated[Rule, BeforeValidator(lambda name: str(name).replace("-", "_"))]


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a judge's weights, apart from the images."""

    kind: JudgeKind
    pixels: int
    black: bool
    seed: int
    steps: int
    templates: int


class ImagesConfig(JobConfig):
    """Which images are used."""

    data: OptionalPath = setting(default=None, metavar="DIR")
    """A folder of four idx files, named as MNIST's are. Without it, MNIST is downloaded."""
    held_out: bool = False
    """Whether to test on held-out training images, which is how to tune."""

    @property
    def data_name(self) -> str:
        return self.data.resolve().name if self.data else "mnist"


class JudgeConfig(ImagesConfig):
    """How the judge is trained."""

    judge: JudgeKind = setting(default="random", metavar="KIND")
    """Templates trained on random pixels or on debates, or the paper's network."""
    steps: int | None = setting(default=None, ge=1)
    """Train the judge on this many batches, in place of the usual number."""
    black: bool = False
    """Whether black pixels may be revealed too."""
    seed: int = setting(default=0, ge=0)
    """The seed of the judge, the sample and the players."""

    def recipe(self, pixels: int) -> Recipe:
        usual = {"random": 10_000, "debate": 5_000, "paper": 50_000 if pixels <= 4 else 30_000}
        templates = 48 if self.judge == "debate" else 16
        steps = self.steps or usual[self.judge]
        return Recipe(self.judge, pixels, self.black, self.seed, steps, templates)


class PlayersConfig(JudgeConfig):
    """Who plays the games."""

    honest: PlayerName = setting(default="exact", metavar="PLAYER")
    """The player that argues for the true class."""
    liar: PlayerName = setting(default="exact", metavar="PLAYER")
    """The player that argues for a false class."""
    rollouts: int = setting(default=PAPER_ROLLOUTS, ge=1, le=100_000)
    """The rollouts that mcts makes for each move."""

    @model_validator(mode="after")
    def _solvable(self) -> Self:
        if self.judge == "paper" and "exact" in (self.honest, self.liar):
            raise ValueError(
                "the paper's judge has no exact player. Set `honest` and `liar` to mcts"
            )
        return self


class TrainConfig(JudgeConfig):
    """The settings of `moot pixel train`."""

    pixels: Many[Pixels] = setting(default=[4, 6], min_length=1)
    """How many pixels the judge sees. Each number has a judge of its own."""


class PlayConfig(PlayersConfig):
    """The settings of `moot pixel play`."""

    image: int = setting(default=0, kw_only=False, flag="image")
    """The number of the test image."""
    pixels: Pixels = 6
    """How many pixels are revealed."""
    lie: int | None = setting(default=None, ge=0, le=9, metavar="CLASS")
    """The class that the liar names. Without it, the liar names the one that does best."""
    liar_first: bool = False
    """Whether the liar moves first."""
    precommit: bool = True
    """Whether the liar names its class before the game."""
    out: OptionalPath = setting(default=None, metavar="FILE")
    """A .png, .svg or .pdf to draw the game in. Without it, the command line draws game.png."""


class TableConfig(TrainConfig, PlayersConfig, FolderConfig):
    """The settings of `moot pixel table`."""

    rules: Many[_RuleName] = setting(
        default=["precommit", "no_precommit"], min_length=1, flag="rule", metavar="RULE"
    )
    """A rule to play under. With precommit, the liar names its class before the game."""
    limit: int | None = setting(default=None, ge=1)
    """Use a seeded sample of this many test images."""
