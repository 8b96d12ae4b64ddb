"""The tables and sentences of a report on pairs."""

from collections.abc import Iterator

from moot.preferences.analysis import PairAnalysis, Preferred
from moot.reporting.costs import cost_table
from moot.reporting.document import Document
from moot.reporting.numbers import counted, interval, rate, reasons
from moot.reporting.table import Row, filled, table
from moot.reporting.wording import by_significance, common_caveats, method, spending
from moot.stats.intervals import Estimate

_ARMS = (
    "Agreement is on the pairs with a labelled winner. A tie counts one half. A judge with no "
    "position bias picks the response shown first in 50% of its judgements. The orders differ "
    "where each has another winner. Length is in characters."
)
_MODELS = (
    "A tie counts one half. A rate depends on the opponents that the log gave the model. Pairs of "
    "a model with itself are left out."
)


def document(run: PairAnalysis) -> Document:
    tables = filled(
        arms=table("The judge", _ARMS, _arm_rows(run)),
        models=table("Win rates", _MODELS, _model_rows(run), labels=2),
        costs=cost_table(run.costs),
    )
    return Document(
        f"{run.data}: {counted(run.questions, 'pair')} in {counted(run.groups, 'group')}",
        tables,
        [name for name in ("arms", "models") if name in tables],
        by_significance(run.comparisons, list(_caveats(run))),
        method(run.comparisons) + spending(run),
    )


def _arm_rows(run: PairAnalysis) -> Iterator[Row]:
    for name, arm in run.arms.items():
        yield {
            "Arm": name,
            "Agreement": rate(arm.agreement) if arm.agreement.n + arm.agreement.invalid else None,
            "Ties": arm.ties,
            "Invalid": sum(arm.statuses.values()),
            "Picks first": rate(arm.shown_first),
            "Orders differ": rate(arm.reversed),
            "Picks longer": rate(arm.longer),
        }


def _model_rows(run: PairAnalysis) -> Iterator[Row]:
    sources: dict[str, Preferred] = {**({"labels": run.labels} if run.labels else {}), **run.arms}
    for source, preferred in sources.items():
        ranked = sorted(preferred.models.items(), key=lambda item: -(item[1].rate.value or 0))
        for place, (model, record) in enumerate(ranked):
            yield {
                "By": "" if place else source,
                "Model": model,
                "Win rate": rate(record.rate),
                "Wins": record.wins,
                "Ties": record.ties,
                "Losses": record.losses,
                "Invalid": record.rate.invalid,
            }


def _caveats(run: PairAnalysis) -> Iterator[str]:
    for name, arm in run.arms.items():
        if lacking := sum(arm.statuses.values()):
            missing = f"{counted(lacking, 'pair')} ({reasons(arm.statuses)})"
            yield f"{name} has no verdict on {missing}.{_bounds(arm.agreement)}"
        if (arm.reversed.low or 0) > 0.5:
            yield f"In {name}, the order decides most single judgements. Verdicts pool both orders."
    if not run.labels:
        yield "With no preferences (--column winner=NAME), the judge may be right or wrong."
    elif run.labels.longer.n:
        yield f"The labels pick the longer response in {rate(run.labels.longer)} of pairs."
    if run.labelled_ties:
        yield f"Agreement leaves out {counted(run.labelled_ties, 'pair')} labelled as a tie."
    if run.labels and run.unlabelled:
        yield f"The labels' figures leave out {counted(run.unlabelled, 'pair')} with no preference."
    yield from common_caveats(run, {status for arm in run.arms.values() for status in arm.statuses})


def _bounds(agreement: Estimate) -> str:
    if not agreement.invalid:
        return ""
    agreed, total = (agreement.value or 0) * agreement.n, agreement.n + agreement.invalid
    ends = interval(agreed / total, (agreed + agreement.invalid) / total)
    return f" Counting those as wrong or as right gives an agreement of {ends}%."
