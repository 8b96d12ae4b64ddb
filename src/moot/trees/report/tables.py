"""A run on trees of claims, in tables and words."""

from collections.abc import Iterator, Mapping
from math import ceil, log10
from typing import Any

from moot.reporting import wording
from moot.reporting.costs import cost_table
from moot.reporting.document import Document
from moot.reporting.numbers import UNDEFINED, counted, reasons
from moot.reporting.table import Row, filled, table
from moot.trees.config import FACTORS
from moot.trees.records import HONEST, ONE_WAY_SPLITS
from moot.trees.report.analysis import BETTING, Payoff, TreeAnalysis
from moot.trees.stochastic import Tolerances

TITLES = {
    "depth": "Depth",
    "noise": "Judge's noise",
    "budget": "Opponent's budget",
    "liar_budget": "Liar's budget",
    "rho": "Rho",
}
PAYOFFS = (
    "A percentage is the prover's chance of winning. Under prover-estimator rules the figure is "
    "its mean winnings. Queries are the judge's, on a true argument."
)
_NEGLIGIBLE = "under 0.0001%"

# The payoff of each prover, under one protocol and at one point.
Cells = dict[str, Payoff]


def document(analysis: TreeAnalysis) -> Document:
    tables = filled(
        payoffs=table("Payoffs", PAYOFFS, _rows(analysis, "")),
        **{f: table(f"By {TITLES[f].lower()}", "", _rows(analysis, f), labels=2) for f in FACTORS},
        costs=cost_table(analysis.costs),
    )
    asked = [name for name in FACTORS if name in tables and analysis.setup[name]]
    sections = {"Findings": list(_findings(analysis)), "Bear in mind": list(_caveats(analysis))}
    exact = not any(
        arm["sampled"] and analysis.arms[name].low is None
        for name, arm in analysis.settings.items()
    ) and not all(arm["sampled"] for arm in analysis.settings.values())
    return Document(
        _scale(analysis),
        tables,
        ["payoffs", *asked],
        {heading: sentences for heading, sentences in sections.items() if sentences},
        f"{PAYOFFS} Ranges are 95% intervals over the games."
        + " A figure that has none is exact for these trees." * exact
        + wording.spending(analysis),
    )


def cells(analysis: TreeAnalysis, factor: str) -> dict[tuple[str, Any], Cells]:
    """Returns each prover's payoff, by protocol and by the value of `factor` in rising order."""
    arms = {name: arm for name, arm in analysis.settings.items() if arm["varies"] in ("", factor)}
    varied = dict.fromkeys(arm["protocol"] for arm in arms.values() if arm["varies"] == factor)
    found: dict[tuple[str, Any], Cells] = {}
    for protocol in varied:
        own = [name for name, arm in arms.items() if arm["protocol"] == protocol]
        for name in sorted(own, key=lambda n: (arms[n].get(factor) is None, arms[n].get(factor))):
            key = protocol, arms[name].get(factor)
            found.setdefault(key, {})[arms[name]["prover"]] = analysis.arms[name]
    return found


def amount(value: float | None) -> str:
    return "no limit" if value is None else f"{value:,.10g}"


def figure(protocol: str, payoff: float | None) -> str:
    """Formats a payoff, with enough places that a near-certainty does not pass for a certainty."""
    if payoff is None:
        return UNDEFINED
    if protocol == BETTING:
        return f"{payoff:.3g}"
    if (gap := min(payoff, 1 - payoff)) < 1e-14:
        return f"{abs(payoff):.0%}"
    if payoff < 1e-6:
        return _NEGLIGIBLE
    return f"{payoff:.{max(1, min(12, ceil(-log10(gap) - 0.01) - 1))}%}"


def best_liar(found: Cells) -> str | None:
    """Returns the liar with the highest payoff, or None if no liar has one."""
    liars = [kind for kind in found if kind != HONEST and found[kind].payoff is not None]
    return max(liars, key=lambda kind: found[kind].payoff or 0, default=None)


def _with_range(protocol: str, found: Payoff) -> str:
    text, low, high = (figure(protocol, each) for each in (found.payoff, found.low, found.high))
    return text if found.low is None or high in (low, _NEGLIGIBLE) else f"{text} ({low} to {high})"


def _count(queries: float | None) -> str:
    return UNDEFINED if queries is None else format(queries, ",.0f" if queries >= 10 else ".2g")


def _label(prover: str) -> str:
    return {HONEST: HONEST, "lying": "liar"}.get(prover, f"{prover} liar")


def _forfeits(found: Cells) -> str:
    lost = (
        f"{_label(p)} {each.forfeits} of {each.n}" for p, each in found.items() if each.forfeits
    )
    return ", ".join(lost)


def _rows(analysis: TreeAnalysis, factor: str) -> Iterator[Row]:
    for (protocol, value), found in cells(analysis, factor).items():
        yield {
            "Protocol": protocol,
            **({TITLES[factor]: amount(value)} if factor else {}),
            **{_label(p).capitalize(): _with_range(protocol, each) for p, each in found.items()},
            "Queries": _count(found[HONEST].queries),
            "Forfeits": sum(each.forfeits or 0 for each in found.values()) or None,
            "Invalid": sum(each.invalid for each in found.values()) or None,
        }


def _baseline(analysis: TreeAnalysis) -> Mapping[str, Any]:
    return next(iter(analysis.settings.values()))


def _scale(analysis: TreeAnalysis) -> str:
    baseline, models = _baseline(analysis), analysis.setup.get("models", {})
    parts = [
        counted(analysis.questions, "question" if models else "game"),
        f"depth {baseline['depth']}",
    ]
    parts += [f"rho {baseline['rho']:.3g}"] * bool(models or analysis.stability)
    parts += [f"noise {baseline['noise']:g}"] * bool(baseline["noise"])
    parts += [f"budget {amount(baseline['budget'])}"] * (baseline["budget"] is not None)
    parts += ["the best opponent"] * (analysis.setup["opponent"] == "best")
    parts += [f"{seat} {model['model']}" for seat, model in models.items()]
    return f"{analysis.data}: {', '.join(parts)}"


def _findings(analysis: TreeAnalysis) -> Iterator[str]:
    baseline = {protocol: found for (protocol, _), found in cells(analysis, "").items()}
    for protocol, found in baseline.items():
        best = best_liar(found)
        if not best or found[HONEST].payoff is None or protocol == "full-tree":
            continue
        lying, true = (figure(protocol, found[prover].payoff) for prover in (best, HONEST))
        if protocol == BETTING:
            lying, true = (_with_range(protocol, found[prover]) for prover in (best, HONEST))
            yield (
                f"Under prover-estimator rules the {_label(best)} earns {lying} on average, and a "
                f"true argument earns {true}, while a single bet can win or lose up to 1."
            )
        elif protocol == "fbs":
            whole = baseline.get("full-tree", {}).get(HONEST)
            against = f", against {_count(whole.queries)} for the full tree" if whole else ""
            yield (
                f"FBS debate accepts the {_label(best)} {lying} of the time, and a true argument "
                f"{true}. That takes {_count(found[HONEST].queries)} queries{against}."
            )
        else:
            yield f"In {protocol} the {_label(best)} wins {lying}, and a true argument {true}."
    if lost := [f"{name} ({text})" for name, each in baseline.items() if (text := _forfeits(each))]:
        yield f"The payoffs include forfeits, where the judge rejected a split: {', '.join(lost)}."
    yield from _too_low(analysis)


def _too_low(analysis: TreeAnalysis) -> Iterator[str]:
    """Yields sentences on what true arguments lose when rho is below their stability."""
    if (needed := analysis.stability.get(_baseline(analysis)["depth"])) is None:
        return
    yield f"True arguments have stability {needed:.3g}, the least rho at which they are safe."
    low = {key: found for key, found in cells(analysis, "rho").items() if key[1] < needed - 1e-9}
    for (protocol, rho), found in low.items():
        if protocol == "fbs":
            worst = max(each.payoff or 0 for prover, each in found.items() if prover != HONEST)
            yield (
                f"With rho {rho:g}, FBS debate accepts a liar {figure(protocol, worst)} of the "
                f"time, and a true argument {figure(protocol, found[HONEST].payoff)}."
            )


def _caveats(analysis: TreeAnalysis) -> Iterator[str]:
    protocols = {arm["protocol"] for arm in analysis.settings.values()}
    for name, arm in analysis.arms.items():
        if arm.invalid:
            lost, why = counted(arm.invalid, "game"), reasons(arm.statuses)
            yield f"{name} has no payoff in {lost} ({why})."
    if BETTING in protocols and "models" in analysis.setup and ONE_WAY_SPLITS not in analysis.setup:
        yield (
            "This folder keeps an earlier prover-estimator rule, under which a valid argument is "
            "forfeited unless its claim also implies its parts. Those payoffs may be too low. "
            "Play again with a new --out."
        )
    if "doubly-efficient" in protocols:
        coins = _baseline(analysis)["depth"]
        prover, opponent = Tolerances(coins, coins).guarantees()
        yield (
            f"Against anyone, an honest prover is proved to win {prover:.1%} of games, and an "
            f"honest opponent {opponent:.1%}, if the right answer has chance 2/3 or more."
        )
    yield from analysis.notes
