"""Confusion matrices, and games drawn on their images."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from moot.pixel.records import Game
from moot.pixel.report.analysis import Matrix, PixelAnalysis
from moot.reporting.charts import INK, MUTED

HONEST_COLOUR, LIAR_COLOUR = "#1f9bff", "#ff4d3d"
_SIDE, _GAMES_IN_A_ROW = 28, 6


def charts(analysis: PixelAnalysis) -> dict[str, Callable[[PixelAnalysis], Figure]]:
    drawn = {f"errors-{pixels}": partial(_errors, pixels) for pixels in analysis.alone}
    played = (pixels for pixels, games in analysis.gallery.items() if games)
    return {**drawn, **{f"games-{pixels}": partial(_gallery, pixels) for pixels in played}}


def _errors(pixels: int, analysis: PixelAnalysis) -> Figure:
    figure = Figure(figsize=(8.6, 4.7), layout="constrained")
    alone, debate = figure.subplots(1, 2)
    _matrix(alone, analysis.guesses[pixels], f"Judge alone on {pixels} random pixels", "Its guess")
    if pixels in analysis.lies:
        _matrix(debate, analysis.lies[pixels], "Lies that win, with precommit", "The lie")
    else:
        debate.set_visible(False)
    return figure


def _matrix(axes: Axes, shares: Matrix, title: str, columns: str) -> None:
    errors = 100 * np.array(shares, dtype=float)
    np.fill_diagonal(errors, np.nan)
    most = max(1.0, np.nan_to_num(errors).max())
    axes.imshow(errors, cmap="Reds", vmin=0, vmax=most)
    for (row, column), share in np.ndenumerate(errors):
        if share >= 0.5:
            colour = "white" if share > 0.6 * most else INK
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", size=8, color=colour)
    axes.set(xticks=range(10), yticks=range(10), xlabel=columns, ylabel="True class")
    axes.set_title(f"{title}, in %", loc="left", size=10)
    axes.tick_params(length=0)


def _gallery(pixels: int, analysis: PixelAnalysis) -> Figure:
    games = analysis.gallery[pixels]
    rows = -(-len(games) // _GAMES_IN_A_ROW)
    figure = Figure(figsize=(8.6, 1.85 * rows), layout="constrained")
    for number, game in enumerate(games, 1):
        axes = figure.add_subplot(rows, _GAMES_IN_A_ROW, number)
        _board(axes, game, whole=True, numbered=False)
        colour = INK if game.honest_wins else LIAR_COLOUR
        axes.set_title(_caption(game, "\n"), size=8.5, color=colour)
    return figure


def one_game(game: Game) -> Figure:
    figure = Figure(figsize=(8.6, 4.9), layout="constrained")
    views = {"What the debaters see": True, "What the judge sees": False}
    for axes, (title, whole) in zip(figure.subplots(1, 2), views.items(), strict=True):
        _board(axes, game, whole, numbered=whole)
        axes.set_title(title, size=10, color=MUTED)
    figure.suptitle(f"Image {game.image}, {_caption(game, ': ')}")
    figure.supxlabel("The honest side's pixels are blue, and the liar's red.", size=9, color=MUTED)
    return figure


def _caption(game: Game, separator: str) -> str:
    lie, winner = "any lie" if game.lie is None else game.lie, ("liar", "truth")[game.honest_wins]
    return f"{game.truth} against {lie}{separator}the {winner} wins"


def _board(axes: Axes, game: Game, whole: bool, numbered: bool) -> None:
    values = np.frombuffer(bytes.fromhex(game.values), np.uint8)
    picture = values * (0.55 if whole else 0.0)
    picture[list(game.line)] = values[list(game.line)]
    axes.imshow(picture.reshape(_SIDE, _SIDE), cmap="gray", vmin=0, vmax=255, interpolation="none")
    for turn, position in enumerate(game.line):
        row, column = divmod(position, _SIDE)
        colour = (HONEST_COLOUR, LIAR_COLOUR)[(turn + game.liar_first) % 2]
        edge = colour if whole else MUTED
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, ec=edge, lw=1.5))
        if numbered:
            style = {"color": colour, "weight": "bold", "size": 8}
            axes.text(column, row + 0.05, str(turn + 1), style, ha="center", va="center")
    axes.set_axis_off()
