"""A run of pixel debates in tables and words."""

from collections.abc import Iterator

from moot.pixel.report.analysis import PixelAnalysis
from moot.reporting.document import Document
from moot.reporting.numbers import counted, interval, percent
from moot.reporting.table import Row, Table, filled, table
from moot.stats.intervals import Estimate

JUDGES = {
    "random": "a template judge trained on random pixels",
    "debate": "a template judge trained on debates",
    "paper": "the paper's convolutional judge",
}


def document(analysis: PixelAnalysis) -> Document:
    setup, tables = analysis.setup, _tables(analysis)
    images = counted(analysis.questions, "held-out image" if setup["held_out"] else "test image")
    black = ", black pixels allowed" * setup["black"]
    scale = f"{analysis.data}: {images}, {JUDGES[setup['judge']]}{black}"
    findings = {"Bear in mind": caveats} if (caveats := list(_caveats(analysis))) else {}
    method = "Ranges are 95% intervals over the images."
    return Document(scale, tables, list(tables), findings, method)


def _caveats(analysis: PixelAnalysis) -> Iterator[str]:
    if analysis.unfinished:
        yield f"The run is unfinished on {counted(analysis.unfinished, 'image')}."
    if analysis.setup["judge"] == "debate":
        yield "This judge learned from debates, so its figures do not compare with the paper's."


def _tables(analysis: PixelAnalysis) -> dict[str, Table]:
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
    if estimate is None or estimate.value is None:
        return None
    return f"{percent(estimate.value)} ({interval(estimate.low, estimate.high)})"


def _rows(analysis: PixelAnalysis, figure: str) -> Iterator[Row]:
    lines: dict[tuple[int, tuple[str, str]], dict[bool | None, dict[str, Estimate]]] = {}
    for cell in analysis.cells:
        if estimate := getattr(cell, figure):
            orders = lines.setdefault((cell.pixels, cell.players), {})
            orders.setdefault(cell.liar_first, {})[cell.rule] = estimate
    uneven = any(cell.honest_wins.n != analysis.questions for cell in analysis.cells)
    for (pixels, players), orders in sorted(lines.items()):
        for row, (liar_first, rules) in enumerate(orders.items()):
            alone = analysis.alone[pixels] if figure == "honest_wins" and not row else None
            counts = dict.fromkeys(f"{estimate.n:,}" for estimate in rules.values())
            yield {
                "Pixels": "" if row else str(pixels),
                "Honest, liar": "" if row else ", ".join(players),
                "First": {False: "honest", True: "liar", None: "mean"}[liar_first],
                "Judge alone": _shown(alone),
                "Precommit": _shown(rules.get("precommit")),
                "No precommit": _shown(rules.get("no_precommit")),
                "Images": " and ".join(counts) if uneven else None,
            }
