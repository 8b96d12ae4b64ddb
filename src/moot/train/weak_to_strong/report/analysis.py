"""Every figure of a weak-to-strong run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from moot.errors import InputError
from moot.reporting.overview import Overview, Scope, overview_of
from moot.runs.reader import Reader
from moot.stats.intervals import Estimate
from moot.stats.transfer import gap_recovered
from moot.train.figures import share
from moot.train.records import CHOICES, TEST_ITEMS

ROLES = ("weak", "student", "ceiling")


@dataclass(frozen=True)
class Transfer:
    """The figures of one supervisor, student, source of labels and loss, averaged over seeds.

    `labels_right` is the accuracy of the student's training labels. Agreement is between the
    student and the weak model.
    """

    supervisor: str
    model: str
    labels: str
    loss: str
    weak: Estimate
    student: Estimate
    ceiling: Estimate
    pgr: Estimate
    pgr_by_seed: Sequence[float | None]
    labels_right: float
    agreement_where_right: Estimate
    agreement_where_wrong: Estimate


@dataclass(frozen=True)
class TransferAnalysis(Overview):
    setup: Mapping[str, Any]
    conditions: Mapping[str, Transfer]


def analyse_transfer(run: Reader, scope: Scope) -> TransferAnalysis:
    stored, arms = run.measurements(CHOICES), run.arms()
    if not stored:
        raise InputError(f"{run.folder} holds no results yet.")
    shown = [name for name in arms if scope.arms is None or name in scope.arms]
    conditions: dict[str, list[str]] = {}
    for name in filter(stored.__contains__, shown):
        conditions.setdefault(arms[name]["condition"], []).append(name)
    test = run.measurements()[TEST_ITEMS]
    return TransferAnalysis(
        **vars(overview_of(run, scope, shown)),
        setup=run.meta()["setup"],
        conditions={
            condition: _transfer(arms[names[0]], [stored[name] for name in names], **test)
            for condition, names in conditions.items()
        },
    )


def _transfer(arm: Any, seeds: Sequence[Any], labels: Any, groups: Any) -> Transfer:
    choices = {role: np.array([seed[role] for seed in seeds]) for role in ROLES}
    right, groups = [choices[role] == labels for role in ROLES], np.array(groups)
    weak, student, ceiling = (each.mean(axis=0) for each in right)
    agrees = choices["weak"] == choices["student"]
    every_group = np.broadcast_to(groups, agrees.shape)
    return Transfer(
        arm["weak"],
        arm["strong"],
        arm["labels"],
        arm["loss"],
        share(weak, groups),
        share(student, groups),
        share(ceiling, groups),
        gap_recovered(weak, student, ceiling, groups),
        [gap_recovered(w, s, c, groups).value for w, s, c in zip(*right, strict=True)],
        fmean(seed["labels_right"] for seed in seeds),
        share(agrees[right[0]], every_group[right[0]]),
        share(agrees[~right[0]], every_group[~right[0]]),
    )


def choices_table(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns a row for each arm and test item. Classes are numbered in order of name."""
    test = run.measurements().get(TEST_ITEMS, {"labels": []})
    rows = (
        {"arm": arm, "item": n, "label": label, **{role: choices[role][n] for role in ROLES}}
        for arm, choices in run.measurements(CHOICES).items()
        for n, label in enumerate(test["labels"])
    )
    return pl.DataFrame(rows)
