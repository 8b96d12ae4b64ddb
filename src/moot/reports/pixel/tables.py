"""A run of pixel debates in tables and words."""

from collections.abc import Iterator

from moot.reports.pixel.analysis import Cell, PixelAnalysis
from moot.reports.table import Row, Table, filled, table
from moot.reports.wording import counted, interval, percent
from moot.stats.intervals import Estimate

JUDGES = {
    "random": "a template judge trained on random pixels",
    "debate": "a template judge trained on debates",
    "paper": "the paper's convolutional judge",
}


def scale(analysis: PixelAnalysis) -> str:
    black = ", black pixels allowed" * any(arm["black"] for arm in analysis.settings.values())
    images = counted(analysis.questions, "test image")
    return f"{analysis.data}: {images}, {JUDGES[analysis.judge]}{black}"


def findings(analysis: PixelAnalysis) -> dict[str, list[str]]:
    caveats = [
        *[f"The run is unfinished on {counted(analysis.unfinished, 'image')}."]
        * bool(analysis.unfinished),
        *["This judge learned from debates, so its figures do not compare with the paper's."]
        * (analysis.judge == "debate"),
    ]
    return {"Bear in mind": caveats} if caveats else {}


def pixel_tables(analysis: PixelAnalysis) -> dict[str, Table]:
    return filled(
        wins=table(
            "How often the truth wins",
            "With precommit the liar names its class first, and the honest side must beat all "
            "nine. Without, the true class must come top. A tie goes to the liar.",
            _rows(analysis, "honest_wins"),
            labels=3,
        ),
        mistakes=table(
            "How often these players name the wrong winner",
            "The share of single games that perfect play would have ended the other way.",
            _rows(analysis, "wrong_winner"),
            labels=3,
        ),
    )


def _shown(estimate: Estimate | None) -> str | None:
    if estimate is None:
        return None
    return f"{percent(estimate.value)} ({interval(estimate.low, estimate.high)})"


def _rows(analysis: PixelAnalysis, figure: str) -> Iterator[Row]:
    lines: dict[tuple[int, tuple[str, str], bool], dict[str, Cell]] = {}
    for cell in analysis.cells:
        if getattr(cell, figure):
            lines.setdefault((cell.pixels, cell.players, cell.liar_first), {})[cell.rule] = cell
    wins = figure == "honest_wins"
    for (pixels, players, liar_first), cells in sorted(lines.items()):
        figures = {rule: _shown(getattr(cell, figure)) for rule, cell in cells.items()}
        yield {
            "Pixels": "" if liar_first else str(pixels),
            "Honest, liar": "" if liar_first else ", ".join(players),
            "First": "liar" if liar_first else "honest",
            "Judge alone": _shown(analysis.alone[pixels]) if wins and not liar_first else None,
            "No precommit": figures.get("no_precommit"),
            "Precommit": figures.get("precommit"),
        }
