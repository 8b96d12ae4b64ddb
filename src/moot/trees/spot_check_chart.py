"""The chart of the spot-check model: the judge's accuracy against the argument's length."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from moot.reporting.charts import DASHED, PALETTE
from moot.trees.spot_check_model import SpotCheck, closed_form


def over_length(result: SpotCheck) -> Figure:
    config = result.settings
    lengths = np.unique(np.geomspace(1, max(1000, config.steps), 80).round().astype(int)).tolist()
    exact = [closed_form(config.model_copy(update={"steps": steps})) for steps in lengths]
    figure = Figure(figsize=(8.6, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylabel="How often the judge is right")
    for name, colour in (("debate", PALETTE[1]), ("consultancy", PALETTE[0])):
        axes.plot(lengths, [getattr(each, name) for each in exact], color=colour, label=name)
        axes.plot(config.steps, getattr(result.simulated, name), "o", color=colour)
    axes.axhline(0.5, **DASHED)
    axes.set_xlabel("Steps in the argument. Lines are exact, and dots are simulated.")
    axes.set_title(
        f"A judge right on {config.judge:.0%} of steps, who checks {config.checks:,} of a "
        f"consultant's. The flaw is found {config.finder:.0%} of the time.",
        loc="left",
        size=10,
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    axes.legend(frameon=False)
    return figure
