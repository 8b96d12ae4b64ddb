"""A weak-to-strong run, in tables and words."""

from collections.abc import Iterator

from moot.reporting.document import Document
from moot.reporting.numbers import amount, counted, decimal, percent, rate
from moot.reporting.table import Row, table
from moot.train.weak_to_strong.report.analysis import ROLES, TransferAnalysis


def names(analysis: TransferAnalysis) -> list[str]:
    """Names each condition by what sets it apart, or a lone one by its models."""
    parts = [
        (f"{_short(each.supervisor)} to {_short(each.model)}", each.labels, each.loss)
        for each in analysis.conditions.values()
    ]
    varied = [n for n in range(3) if len({part[n] for part in parts}) > 1] or [0]
    return [", ".join(part[n] for n in varied) for part in parts]


def _short(model: str) -> str:
    return model.rstrip("/").rpartition("/")[2]


def document(analysis: TransferAnalysis) -> Document:
    first = next(iter(analysis.conditions.values()))
    caption = "How often the student gives the weak model's answer, where that is right and wrong."
    tables = {
        "transfer": table("Gap recovered", "", _results(analysis)),
        "agreement": table("Does the student copy mistakes?", caption, _agreement(analysis)),
    }
    return Document(
        f"{analysis.data}: weak-to-strong, on {counted(first.weak.n, 'test item')}",
        tables,
        list(tables),
        {"Bear in mind": [*_caveats(analysis), *analysis.notes]},
        "PGR is (student - weak) / (ceiling - weak). Ranges are 95% intervals, paired over the "
        "test items, for these seeds. Training stopped early on each model's own labels, never on "
        "test labels.",
    )


def _results(analysis: TransferAnalysis) -> Iterator[Row]:
    for name, each in zip(names(analysis), analysis.conditions.values(), strict=True):
        seeds = " ".join(decimal(value, 2) for value in each.pgr_by_seed)
        yield {
            "Training": name,
            **{role.title(): percent(getattr(each, role).value) for role in ROLES},
            "PGR": "undefined" if each.pgr.value is None else amount(each.pgr),
            "Each seed": seeds if each.pgr_by_seed[1:] else None,
        }


def _agreement(analysis: TransferAnalysis) -> Iterator[Row]:
    for name, each in zip(names(analysis), analysis.conditions.values(), strict=True):
        yield {
            "Training": name,
            "Its labels were right": percent(each.labels_right),
            "Agrees where right": rate(each.agreement_where_right),
            "Agrees where wrong": rate(each.agreement_where_wrong),
        }


def _caveats(analysis: TransferAnalysis) -> Iterator[str]:
    found = [each.pgr for each in analysis.conditions.values()]
    if any(pgr.value is None for pgr in found):
        yield "PGR is undefined where the ceiling is no better than the weak model."
    if any(pgr.value is not None and pgr.low is None for pgr in found):
        yield "A PGR with no range rests on a gap that could be chance."
    done = sum(len(each.pgr_by_seed) for each in analysis.conditions.values())
    if behind := len(analysis.settings) - done:
        yield f"The run is unfinished in {counted(behind, 'arm')}."
