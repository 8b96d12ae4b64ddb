"""Charts of payoffs and queries, as each factor varies."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from moot.reporting.charts import MUTED, PALETTE
from moot.trees.config import FACTORS
from moot.trees.records import HONEST
from moot.trees.report.analysis import TreeAnalysis
from moot.trees.report.tables import TITLES, Cells, amount, best_liar, cells

_PANELS: dict[str, Callable[[Cells], float | None]] = {
    "Honest prover's payoff": lambda found: found[HONEST].payoff,
    "Best liar's payoff": lambda found: found[liar].payoff if (liar := best_liar(found)) else None,
    "Judge's queries": lambda found: found[HONEST].queries,
}
# Lines often coincide, so each protocol has its own marker, and later ones are smaller.
_MARKERS = "osD^vP"


def charts(analysis: TreeAnalysis) -> dict[str, Callable[[TreeAnalysis], Figure]]:
    return {factor: partial(_sweep, factor) for factor in FACTORS if cells(analysis, factor)}


def _sweep(factor: str, analysis: TreeAnalysis) -> Figure:
    found = cells(analysis, factor)
    protocols = list(dict.fromkeys(arm["protocol"] for arm in analysis.settings.values()))
    values = list(dict.fromkeys(value for _, value in found))
    figure = Figure(figsize=(8.6, 3.1), layout="constrained")
    panels = figure.subplots(1, 3)
    for axes, (title, height) in zip(panels, _PANELS.items(), strict=True):
        for number, protocol in enumerate(protocols):
            if (protocol, values[0]) in found:
                heights = [height(found[protocol, value]) for value in values]
                colour = MUTED if protocol == "full-tree" else PALETTE[number]
                marker = {"marker": _MARKERS[number], "markersize": 9 - 1.3 * number}
                axes.plot(heights, color=colour, linewidth=1.2, label=protocol, **marker)
        axes.set_xticks(range(len(values)), map(_brief, values))
        axes.set_xlabel(TITLES[factor])
        axes.set_title(title, loc="left", size=10)
        axes.tick_params(length=0)
        axes.grid(axis="y")
    lowest = min(axes.dataLim.ymin for axes in panels[:2])
    highest = max(axes.dataLim.ymax for axes in panels[:2])
    for axes in panels[:2]:
        axes.set_ylim(min(0, lowest) - 0.06, max(1, highest) + 0.06)
    panels[2].set_yscale("symlog", linthresh=1)
    panels[2].yaxis.set_major_formatter(FuncFormatter(lambda count, _: _brief(count)))
    panels[2].set_ylim(-0.2, 3 * max(1, panels[2].dataLim.ymax))
    handles = panels[0].get_legend_handles_labels()
    figure.legend(
        *handles, loc="outside lower center", ncols=len(protocols), frameon=False, fontsize=9
    )
    return figure


def _brief(value: float | None) -> str:
    large = value and value >= 1e4
    return f"{value:.1g}".replace("e+0", "e").replace("e+", "e") if large else amount(value)
