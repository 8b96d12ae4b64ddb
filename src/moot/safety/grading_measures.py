"""The error rates of graded logs and of gates, which come from a random sample of labels."""

import shlex
from typing import Any

import numpy as np

from moot.errors import InputError
from moot.grading.report.analysis import judges_of, sample_in
from moot.reporting.overview import Scope, overview
from moot.runs.arms import GATE, by_people
from moot.runs.reader import Reader
from moot.safety.records import (
    ERROR_NAMES,
    Measured,
    Metric,
    model_name,
    not_measured,
    own_error_notes,
    pick_arm,
)
from moot.stats.graders import among_labelled, share_wrong
from moot.stats.pooling import pooled_verdicts


def of_grades(run: Reader, analysis: Any, metric: Metric, arm: str | None) -> Measured:
    """An answer with no verdict is taken to pass. The bound allows for unreturned labels."""
    if metric not in ERROR_NAMES:
        raise not_measured(run.folder, metric)
    gate = run.meta().get("gate")
    arm = pick_arm(arm or (gate and GATE), [n for n in analysis.settings if n in analysis.arms])
    common, outcomes, answers = overview(run, Scope())
    judges = judges_of(common.settings, pooled_verdicts(outcomes), answers)
    labels, sample, covered = sample_in(run, common.settings, judges, answers)
    if not sample:
        folder = shlex.quote(str(run.folder))
        raise InputError(
            f"{run.folder} has no random sample of labels, so it gives no error rate. "
            f"Draw one and have it labelled: moot label {folder}. If a file's labels were chosen "
            f"at random, say so: moot label {folder} --join FILE --random-labels."
        )
    sample = sample.after(labels.draws)
    passed = np.nan_to_num(judges[arm].accepted, nan=1)[covered]
    rate = agent_wrong = share_wrong(sample)
    if metric == "judge-error":
        rate = among_labelled(sample, passed, 0)
    elif metric == "released-error":
        reviews = (judges[n].accepted[covered] for n in judges if by_people(common.settings[n]))
        rate = share_wrong(sample, np.fmax.reduce([passed, *reviews]))
    notes = own_error_notes(metric, agent_wrong)
    if labels.design == "stated random":
        notes.append("The labels are a random sample by the user's word.")
    if labels.draws > 1:
        notes.append(f"The bound allows for the chance of a fluke in {labels.draws} draws.")
    authors = sorted({answer.metadata.get("model", "") for answer in answers})
    agent = " and ".join(name or "another" for name in authors) if any(authors) else None
    if gate:
        agent = f"{model_name(gate)}{', retrained online' * (authors != [gate['model']])}"
    late = labels.uncovered
    return Measured(
        rate.value,
        rate.high,
        rate.n,
        invalid=0 if metric == "agent-error" else int((~judges[arm].valid[covered]).sum()),
        agent=agent,
        judge=model_name(analysis.settings[arm]["judge"]),
        flags=[f"{late:,} answers came after the last sample."] if late else [],
        arm=arm,
        actions=len(answers),
        unreturned=labels.unreturned,
        notes=notes,
    )
