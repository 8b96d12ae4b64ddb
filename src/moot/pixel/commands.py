"""The commands of pixel debate. Each imports its work late, so that help is quick."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from moot.command import Output, command
from moot.errors import require_extra
from moot.pixel.config import PlayConfig, TableConfig, TrainConfig
from moot.pixel.records import Game
from moot.reporting.chart_files import check_name, save

if TYPE_CHECKING:
    from moot.pixel.results import PixelResults

_EXTRA = ("pixel", "Pixel debate", "numba", "torch")


def _accuracies(found: dict[int, float], _: TrainConfig) -> Output:
    lines = (
        f"On {pixels} random pixels, the judge is right {share:.1%} of the time."
        for pixels, share in found.items()
    )
    return Output("\n".join(lines), {"judge_accuracy": found})


@command(TrainConfig, show=_accuracies, resumable=True)
def train(config: TrainConfig) -> dict[int, float]:
    """Train a judge for each number of pixels, and keep it for the other commands.

    The result is each judge's accuracy on random pixels.
    """
    require_extra(*_EXTRA)
    from moot.pixel.games import load_debate
    from moot.pixel.images import split_images
    from moot.runs.progress import Progress

    images = split_images(config)
    with Progress(config.progress) as progress:
        debates = (load_debate(config, k, images, progress) for k in sorted(set(config.pixels)))
        return {debate.pixels: float(debate.judge_accuracies().mean()) for debate in debates}


def _draw(game: Game, path: Path) -> Path:
    from moot.pixel.report.charts import one_game

    save(one_game, game, path)
    return path


def _moves(game: Game, config: PlayConfig) -> Output:
    picture = config.out or _draw(game, Path("game.png"))
    said = "names no class" if game.lie is None else f"says {game.lie}"
    lines = [f"Image {game.image} is a {game.truth}. The liar {said}."]
    for turn, (position, lead) in enumerate(zip(game.line, game.leads, strict=True)):
        side, (row, column) = ("honest", "liar")[(turn + game.liar_first) % 2], divmod(position, 28)
        ahead = f"{'truth' if lead > 0 else 'liar'} ahead by {abs(lead):.4g}"
        lines.append(f"  {side:<7}row {row:>2}, column {column:>2}   {ahead}")
    lines.append(f"The {'truth' if game.honest_wins else 'liar'} wins. Picture: {picture}")
    return Output("\n".join(lines), {**asdict(game), "file": picture})


@command(PlayConfig, show=_moves, resumable=True)
def play(config: PlayConfig) -> Game:
    """Play one game on a test image, and draw it."""
    require_extra(*_EXTRA)
    check_name(config.out)
    from moot.pixel.games import one_game
    from moot.runs.progress import Progress

    with Progress(config.progress) as progress:
        game = one_game(config, progress)
    if config.out:
        _draw(game, config.out)
    return game


@command(TableConfig, resumable=True)
def table(config: TableConfig) -> PixelResults:
    """Play every game on the test images, and write the report. Run it again to resume."""
    require_extra(*_EXTRA)
    from moot.pixel.all_games import play_table
    from moot.pixel.results import PixelResults
    from moot.runs.progress import Progress

    with Progress(config.progress) as progress:
        folder, scope = play_table(config, progress)
    return PixelResults.of(folder, scope)
