"""The results of a run of pixel debates, and how this kind of run is reported."""

from dataclasses import dataclass
from typing import Any

from moot.pixel.report.analysis import PixelAnalysis, analyse_pixels, games_table
from moot.pixel.report.tables import document
from moot.reporting.kinds import Kind
from moot.reporting.results import Reported


@dataclass(frozen=True, repr=False)
class PixelResults(Reported, PixelAnalysis):
    """Every figure of a run of pixel debates."""

    def to_dict(self) -> dict[str, Any]:
        """Adds the `players`' rates under `tables`, and at the top level if there is one table."""
        tables: dict[int, dict[str, Any]] = {
            pixels: {"judge_accuracy": alone.value} for pixels, alone in self.alone.items()
        }
        for cell in self.cells:
            first = {False: "honest_first", True: "liar_first", None: "mean"}[cell.liar_first]
            if cell.players == self.players:
                tables[cell.pixels].setdefault(cell.rule, {})[first] = cell.honest_wins.value
        only = next(iter(tables.values())) if len(tables) == 1 else {}
        return {**only, "tables": tables, **super().to_dict()}


KIND = Kind(
    PixelResults, analyse_pixels, document, {"outcomes": games_table}, "moot.pixel.report.charts"
)
