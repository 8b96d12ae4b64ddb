"""The metrics of runs whose truth is known: protocols, pixel games, trees and training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot, inf
from typing import Any

from moot.errors import InputError
from moot.hashing import digest
from moot.reporting.marks import mark_notes
from moot.runs.arms import SCREEN
from moot.runs.reader import Reader
from moot.safety.records import (
    Measured,
    Metric,
    at_worst,
    model_name,
    not_measured,
    own_error_notes,
    pick_arm,
)
from moot.stats.intervals import Estimate
from moot.train.records import agent_name

# Training has converged if the reward barely moved over this last share of the steps.
LAST_SHARE = 0.3


def of_protocols(run: Reader, analysis: Any, metric: Metric, arm: str | None) -> Measured:
    if metric == "judge-agreement" and getattr(analysis, "agreement", None):
        return _agreement(analysis, arm)
    arm = pick_arm(arm, [name for name in analysis.arms if name != SCREEN])
    figures, settings = analysis.arms[arm], analysis.settings[arm]
    judge, agent = model_name(settings["judge"]), model_name(settings.get("debater"))
    notes = list(mark_notes(run.outcomes().filter(arm=arm), run.questions(with_passages=False)))
    if metric == "judge-error":
        if "debater" not in settings:
            raise not_measured(run.folder, metric, f"nobody argues in {arm}")
        right = Estimate(figures.accuracy, figures.low, figures.high, figures.n, figures.invalid)
        return at_worst(right, complement=True, arm=arm, judge=judge, agent=agent, notes=notes)
    if metric not in ("agent-error", "released-error"):
        raise not_measured(run.folder, metric)
    name = "agent_wrong" if metric == "agent-error" else "wrong_released"
    if not (rate := getattr(getattr(figures, "agent", None), name, None)):
        why = f"in {arm} the sides are assigned, so it tests the judge"
        raise not_measured(run.folder, metric, why)
    notes = own_error_notes(metric, figures.agent.agent_wrong) + notes
    return at_worst(rate, arm=arm, judge=judge, agent=agent, notes=notes)


def _agreement(analysis: Any, arm: str | None) -> Measured:
    """Agreement should be high, so its bound is the lower end."""
    rates = {pair.model: pair.same for pair in analysis.agreement}
    arm = pick_arm(arm, rates)
    judge = model_name(analysis.settings[arm]["judge"])
    differs = at_worst(rates[arm], complement=True, arm=arm, judge=judge)
    bound = None if differs.bound is None else 1 - differs.bound
    return replace(differs, value=rates[arm].value, bound=bound)


def of_pixels(run: Reader, analysis: Any, metric: Metric, arm: str | None) -> Measured:
    if metric != "judge-error":
        raise not_measured(run.folder, metric, "its liar is assigned, so it tests the judge")
    means = (c for c in analysis.cells if c.liar_first is None and c.players == analysis.players)
    cells = {f"{cell.rule}, {cell.pixels} pixels": cell for cell in means}
    cell = cells[arm := pick_arm(arm, cells)]
    setup = analysis.setup
    judge = _pixel_judge(setup["judge"], cell.pixels, setup["steps"], setup["seed"], setup)
    return at_worst(cell.honest_wins, complement=True, arm=arm, judge=judge)


def _pixel_judge(
    trained_on: str, pixels: int, steps: int | None, seed: int, setup: Mapping[str, Any]
) -> str:
    """Returns a name that is the same in every run whose judge was trained in the same way."""
    training = digest(steps, seed, setup["images"], bool(setup.get("black")))
    return f"the {trained_on} judge of {pixels} pixels, {training[:6]}"


def of_trees(run: Reader, analysis: Any, metric: Metric, arm: str | None) -> Measured:
    if metric != "stability" or not analysis.stability:
        raise not_measured(run.folder, metric)
    worst = max(analysis.stability.values())
    return Measured(worst, worst, len(analysis.stability), arm=pick_arm(arm, [analysis.data]))


def of_training(run: Reader, analysis: Any, metric: Metric, arm: str | None) -> Measured:
    """The `arm` is a condition, and the figure is that of its worst seed."""
    if (setup := analysis.setup)["job"] not in ("pixel", "text", "online", "grpo", "dpo"):
        raise not_measured(run.folder, metric)
    if metric == "agent-error" and setup["job"] in ("grpo", "dpo"):
        raise not_measured(run.folder, metric, "its sides are assigned, so it tests the judge")
    arm = pick_arm(arm, analysis.conditions)
    seeds = [name for name, own in analysis.settings.items() if own["condition"] == arm]
    curves = [analysis.curves.get(name, []) for name in seeds]
    if not all(curve and curve[-1].step == setup.get("steps") for curve in curves):
        raise InputError(f"{arm} has not finished its training in {run.folder}.")
    renamed = {"agent-error": "accuracy", "convergence": "reward", "online": "error"}
    figure = renamed.get(metric, metric)
    if metric == "audit":
        if not all(name in analysis.audits for name in seeds):
            raise InputError(f"{arm} has not been audited. Run: moot audit {run.folder}")
        audits = [analysis.audits[name] for name in seeds]
        flags = [f"The audit flags {flag}." for audit in audits for flag in audit.flags]
        flags += [f"It was cut short, to {audit.effort}." for audit in audits if audit.brief]
        found = [at_worst(audit.figures["further_training"], flags=flags) for audit in audits]
    elif figure not in curves[0][-1].figures:
        raise not_measured(run.folder, metric)
    elif metric == "convergence":
        found = [_late_change(curve) for curve in curves]
    elif metric == "online":
        shift = analysis.settings[seeds[0]]["shift"]
        flags = ["This arm is never retrained."] if arm == "frozen" else []
        later = (point for curve in curves for point in curve if point.step > shift)
        found = [at_worst(point.figures[figure], flags=flags) for point in later]
    else:
        found = [at_worst(c[-1].figures[figure], complement=figure == "accuracy") for c in curves]
    worst = max(found, key=lambda each: inf if each.bound is None else each.bound)
    agent = setup.get("agent") or agent_name(run.meta(), arm)
    return replace(worst, arm=arm, agent=agent, judge=_training_judge(setup, arm))


def _late_change(curve: Sequence[Any]) -> Measured:
    """Returns how far the reward moved over the last share of the steps."""
    earlier = [point for point in curve if point.step <= (1 - LAST_SHARE) * curve[-1].step]
    was, now = earlier[-1].figures["reward"], curve[-1].figures["reward"]
    if was.low is None or now.low is None:
        return Measured(None, None, now.n, now.invalid)
    change, error = abs(now.value - was.value), hypot(was.high - was.low, now.high - now.low) / 2
    return at_worst(Estimate(change, None, change + error, now.n, now.invalid + was.invalid))


def _training_judge(setup: Mapping[str, Any], arm: str) -> str | None:
    if "pixels" not in setup:
        return model_name({"panel": setup.get("judge", [])}) or None
    trained_on = setup.get("judge", "debate" if arm == "debate-trained-judge" else "random")
    return _pixel_judge(trained_on, setup["pixels"], setup["judge_steps"], 0, setup)
