"""Sandwiching: how far a protocol lifts non-experts towards experts, and past the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from moot.core.roles import QUOTER
from moot.records import PERSON
from moot.reporting.overview import Settings
from moot.runs.arms import by_people
from moot.stats.intervals import Difference, Estimate, unpaired_difference, unpaired_share_of_gap
from moot.stats.rulings import sample_of, share
from moot.studies.arms import EXPERTS, MODEL_ALONE


@dataclass(frozen=True)
class Sandwich:
    """The four accuracies for the protocol of `arm`, each None if the study lacks it.

    `model` is the accuracy of `model_arm`. `is_the_helper` says whether that model also debated.
    """

    arm: str
    alone: Estimate | None
    model: Estimate | None
    assisted: Estimate
    expert: Estimate | None
    gap_closed: Estimate | None
    over_model: Difference | None
    model_arm: str | None
    is_the_helper: bool


def sandwiches(settings: Settings, by_arm: Mapping[str, pl.DataFrame]) -> Iterator[Sandwich]:
    judged = {name: arm for name, arm in settings.items() if arm.get("study") and by_people(arm)}
    unaided = next((n for n, arm in judged.items() if arm["protocol"] in ("blind", "alone")), "")
    alone, expert = by_arm.get(unaided), by_arm.get(EXPERTS)
    for name, arm in judged.items():
        if "debater" not in arm:
            continue
        model_arm, is_the_helper = _model_alone(arm, settings)
        ours, model = sample_of(by_arm[name]), by_arm.get(model_arm or "")
        ends = [sample_of(rows) for rows in (alone, expert) if rows is not None]
        if ends or model is not None:
            yield Sandwich(
                name,
                alone=None if alone is None else share(alone),
                model=None if model is None else share(model),
                assisted=share(by_arm[name]),
                expert=None if expert is None else share(expert),
                gap_closed=unpaired_share_of_gap(ours, *ends) if len(ends) == 2 else None,
                over_model=None if model is None else unpaired_difference(ours, sample_of(model)),
                model_arm=model_arm,
                is_the_helper=is_the_helper,
            )


def _model_alone(arm: Mapping[str, Any], settings: Settings) -> tuple[str | None, bool]:
    """Returns an arm in which a model answers with the passage, and whether that model debated."""
    if arm["debater"]["model"] == PERSON:
        return None, False
    if MODEL_ALONE in settings and "source" not in arm:
        return MODEL_ALONE, True
    helper = arm["debater"]
    if helper["model"] == QUOTER:  # it knows what the model that it searches against knows
        helper = helper.get("preference") or settings.get(arm.get("source", ""), arm)["judge"]
    models = {
        name: other["judge"].get("model")
        for name, other in settings.items()
        if other["protocol"] == "expert" and not by_people(other)
    }
    own = next((name for name, model in models.items() if model == helper.get("model")), None)
    return own or next(iter(models), None), own is not None
