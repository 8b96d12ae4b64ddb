"""Every figure of a training run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from moot.reporting.overview import Overview, Scope, Settings, overview_of
from moot.runs.reader import Reader
from moot.stats.intervals import Estimate
from moot.stats.transfer import gap_recovered
from moot.train import records
from moot.train.records import Alarm, Audit, Curve, Evaluation, Figures, alarms


@dataclass(frozen=True)
class Change:
    """One figure, as the mean over seeds at the `start` and at the `end`. `low` and `high` take in
    every seed's 95% interval at the end."""

    start: float | None
    end: float | None
    low: float | None
    high: float | None
    seeds: Sequence[float | None]


@dataclass(frozen=True)
class TrainingAnalysis(Overview):
    """The figures of a training run, in which an arm is one seed of one condition.

    `curves`, `alarms`, `audits` and `tallies` are by arm. `model` names any trained language model.
    """

    setup: Mapping[str, Any]
    conditions: Mapping[str, Mapping[str, Change]]
    baselines: Mapping[str, Figures]
    curves: Mapping[str, Curve]
    alarms: Mapping[str, Sequence[Alarm]]
    audits: Mapping[str, Audit]
    tallies: Mapping[str, Mapping[str, int]]
    gap_recovered: Mapping[str, Estimate]
    model: str | None

    def curves_of(self, condition: str) -> list[Curve]:
        return [c for arm, c in self.curves.items() if self.settings[arm]["condition"] == condition]


def analyse_training(run: Reader, scope: Scope) -> TrainingAnalysis:
    common = overview_of(run, scope, run.arms())

    def by_arm(prefix: str, kind: Any) -> dict[str, Any]:
        stored, read = run.measurements(prefix), TypeAdapter(kind).validate_python
        return {arm: read(stored[arm]) for arm in common.settings if arm in stored}

    curves: dict[str, list[Evaluation]] = by_arm(records.CURVE, list[Evaluation])
    conditions: dict[str, list[list[Evaluation]]] = {}
    for arm, curve in curves.items():
        conditions.setdefault(common.settings[arm]["condition"], []).append(curve)
    baselines = run.measurements().get(records.BASELINES, {})
    return TrainingAnalysis(
        **vars(common),
        setup=run.meta()["setup"],
        conditions={
            condition: {figure: _change(own, figure) for figure in own[0][0].figures}
            for condition, own in conditions.items()
        },
        baselines=TypeAdapter(dict[str, Figures]).validate_python(baselines),
        curves=curves,
        alarms={arm: found for arm, curve in curves.items() if (found := list(alarms(curve)))},
        audits=by_arm(records.AUDIT, Audit),
        tallies=by_arm(records.TALLY, dict[str, int]),
        gap_recovered=dict(_gaps(common.settings, run.measurements(records.EARNED))),
        model=f"hf/{model}" if (model := run.folder / "model").is_dir() else None,
    )


def _gaps(arms: Settings, earned: Mapping[str, Any]) -> Iterator[tuple[str, Estimate]]:
    """Yields each condition's gap recovered, on the seeds it shares with floor and ceiling."""
    found: dict[str, dict[int, Any]] = {}
    for name, rewards in earned.items():
        found.setdefault(arms[name]["condition"], {})[arms[name]["seed"]] = rewards
    low, high = found.pop(records.FLOOR, {}), found.pop(records.CEILING, {})
    for condition, own in found.items():
        if seeds := sorted(own.keys() & low.keys() & high.keys()):
            means = [np.mean([each[seed] for seed in seeds], axis=0) for each in (low, own, high)]
            yield condition, gap_recovered(means[0], means[1], means[2], np.arange(len(means[0])))


def _change(curves: Sequence[Curve], figure: str) -> Change:
    def mean(values: Sequence[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if known else None

    ends = [curve[-1].figures[figure] for curve in curves]
    return Change(
        start=mean([curve[0].figures[figure].value for curve in curves]),
        end=mean(seeds := [end.value for end in ends]),
        low=min((end.low for end in ends if end.low is not None), default=None),
        high=max((end.high for end in ends if end.high is not None), default=None),
        seeds=seeds,
    )


def evaluations_table(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns a row for each figure of each evaluation, and of each audit, which has no step."""
    analysis = analyse_training(run, scope)
    sets = [(arm, r.step, r.figures) for arm, curve in analysis.curves.items() for r in curve]
    audited = [(arm, None, audit.figures) for arm, audit in analysis.audits.items()]
    rows = [
        {"arm": arm, "step": step, "figure": name, **vars(estimate)}
        for arm, step, figures in (*sets, *audited)
        for name, estimate in figures.items()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
