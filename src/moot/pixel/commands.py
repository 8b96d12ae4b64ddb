"""Pixel debate: `moot.pixel.train`, `play` and `table`. They need the pixel extra.

Each takes the options of its command as keywords, with `rules` for `--rule`.
"""

from pathlib import Path
from typing import Any, cast

from moot.config import validated
from moot.errors import InputError, require_extra
from moot.pixel.config import PixelSettings
from moot.pixel.records import Game
from moot.reporting.chart_files import check_name, save
from moot.reporting.overview import Scope
from moot.reporting.results import PixelResults, results_of
from moot.runs.progress import Progress


def train(*, progress: bool = True, **settings: Any) -> dict[int, float]:
    """Train and cache a judge for each number of `pixels`. Returns its accuracy on random ones."""
    _refuse(settings, "honest", "liar", "rollouts", "rules", "limit", "out")
    chosen = _settings({**settings, "honest": "random", "liar": "random"})
    from moot.pixel.games import convene

    with Progress(progress) as bar:
        return {court.pixels: court.accuracy() for court in convene(chosen, bar)}


def play(
    image: int = 0,
    *,
    pixels: int = 6,
    lie: int | None = None,
    liar_first: bool = False,
    precommit: bool = True,
    out: str | Path | None = None,
    progress: bool = True,
    **settings: Any,
) -> Game:
    """Play one game on a test image, and draw it to `out`.

    With precommit and no `lie`, the liar takes a lie that wins, or else its nearest miss.
    """
    _refuse(settings, "rules", "limit")
    chosen = _settings({**settings, "pixels": [pixels]})
    check_name(out)
    from moot.pixel.games import one_game
    from moot.pixel.report import charts

    with Progress(progress) as bar:
        game = one_game(
            chosen, image, lie, "precommit" if precommit else "no_precommit", int(liar_first), bar
        )
    if out:
        save(charts.one_game, game, Path(out))
    return game


def table(*, progress: bool = True, **settings: Any) -> PixelResults:
    """Play every game on the test images, and write the report. Calling this again resumes."""
    chosen = _settings(settings)
    from moot.pixel.all_games import play_table

    with Progress(progress) as bar:
        folder, arms, images = play_table(chosen, bar)
    return cast(PixelResults, results_of(folder, Scope(arms, images)))


def _settings(settings: dict[str, Any]) -> PixelSettings:
    require_extra("pixel", "Pixel debate", "numba", "torch")
    return validated(PixelSettings, settings)


def _refuse(settings: dict[str, Any], *unused: str) -> None:
    if given := [name for name in unused if name in settings]:
        raise InputError(f"This function has no use for {given[0]!r}. Leave it out.")
