"""The charts of ratings, and of nested oversight."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

from moot.reporting.charts import MUTED, PALETTE, dot_with_bar, label, name_rows, rows_figure
from moot.safety.ratings import NestingPlan, Ratings, curve_points

MAX_ROWS = 60


def charts(ratings: Ratings) -> dict[str, Callable[[Ratings], Figure]]:
    """Returns the function that draws each chart, by its title, with the main one first."""
    found: dict[str, Callable[[Ratings], Figure]] = {}
    if ratings.accuracy and any(each.elo is not None for each in ratings.player.values()):
        found["The judge's accuracy against the debater's Elo"] = _accuracy
    if ratings.scaling:
        found["Oversight Elo against general Elo"] = _scaling
    if plan := ratings.nested:
        found["The chance that nested oversight holds"] = lambda _: over_steps(plan)
    return found or {"Each rating, with its interval": _ratings}


def _accuracy(ratings: Ratings) -> Figure:
    figure = Figure(figsize=(8.6, 4.4), layout="constrained")
    axes = figure.add_subplot(xlabel="The debater's Elo", ylabel="Judge's accuracy in self-play")
    rated = {name: each.elo for name, each in ratings.player.items() if each.elo is not None}
    for (judge, own), colour in zip(ratings.accuracy.items(), cycle(PALETTE)):
        rows = [(rated[n], e.value, e.low, e.high) for n, e in own.items() if n in rated]
        elo, value, low, high = (
            np.array(sorted(rows, key=lambda row: row[0]), float).reshape(-1, 4).T
        )
        axes.plot(elo, value, "o-", color=colour, label=label(judge))
        axes.fill_between(elo, low, high, color=colour, alpha=0.12, linewidth=0)
    names = axes.secondary_xaxis("top")
    short = (name.rpartition("[")[2].rstrip("]") for name in rated)
    names.set_xticks([*rated.values()], [*map(label, short)], size=8, rotation=30, ha="left")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _scaling(ratings: Ratings) -> Figure:
    figure = Figure(figsize=(8.6, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel="General Elo", ylabel="Oversight Elo")
    for (role, curves), colour in zip(
        ratings.scaling.items(), PALETTE[1::-1] + PALETTE[2:], strict=False
    ):
        general, value, error = curve_points(ratings.by_role()[role])
        axes.errorbar(general, value, error, fmt="o", color=colour, markersize=5, elinewidth=1)
        grid = np.linspace(general.min(), general.max(), 200)
        axes.plot(grid, curves[0](grid), color=colour, label=f"{role}: {curves[0].form}")
    axes.grid()
    axes.legend(frameon=False)
    return figure


def _ratings(ratings: Ratings) -> Figure:
    rows = [
        (f"{role}: {name}", each, colour)
        for (role, own), colour in zip(ratings.by_role().items(), cycle(PALETTE))
        for name, each in list(own.items())[:MAX_ROWS]
    ]
    figure = rows_figure(names := [name for name, _, _ in rows])
    axes = figure.add_subplot(xlabel="Elo")
    for row, (_, each, colour) in enumerate(rows):
        if each.elo is not None:
            dot_with_bar(axes, row, each.elo, each.low, each.high, colour)
    name_rows(axes, names)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    return figure


def over_steps(plan: NestingPlan) -> Figure:
    figure = Figure(figsize=(8.6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Steps", ylabel="Every step holds")
    steps = range(1, len(plan.chances) + 1)
    axes.bar(steps, plan.chances, color=[PALETTE[1] if n == plan.steps else MUTED for n in steps])
    axes.set_title(plan.sentence(), loc="left", size=10)
    axes.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlim(0.4, len(steps) + 0.6)
    return figure
