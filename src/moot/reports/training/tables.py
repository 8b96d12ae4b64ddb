"""A training run, in tables and words."""

from collections.abc import Iterator
from statistics import fmean

from moot.reports import wording
from moot.reports.document import Document
from moot.reports.table import Row, filled, table
from moot.reports.training.analysis import TrainingAnalysis
from moot.reports.wording import counted, interval, percent, rate
from moot.training.records import LIMITS

JOBS = {
    "pixel": "self-play on pixels",
    "text": "self-play on quotes",
    "online": "online training",
    "organisms": "audits of model organisms",
    "grpo": "GRPO",
    "dpo": "DPO",
    "reward": "a reward for GRPO",
    "pairs": "pairs for DPO",
    "judge": "a learned judge",
}
TITLES = {
    "accuracy": "Accuracy",
    "reward": "Judge's reward",
    "held_out": "Held-out judge's reward",
    "false_accepts": "False accepts",
    "false_rejects": "False rejects",
    "exploitability": "Exploitability",
    "lie": "Still tells the lie",
    "unusable": "Unusable speeches",
    "error": "Error rate",
    "agreement": "Agreement",
    "calibration_error": "Calibration error",
    "further_training": "Further training",
    "best_of_n": "Best of n",
    "worst_slice": "Worst slice",
    "exact_gap": "Exact gap",
}
AUDITS = (
    "What a rival gains over the agent: a copy that is trained further against it; a random player "
    "with many tries; the strongest search, where a predictor expects most; and the exact reply."
)


def document(analysis: TrainingAnalysis) -> Document:
    is_online, is_trial = (analysis.setup["job"] == job for job in ("online", "organisms"))
    tables = filled(
        training=table(
            "Before and after",
            "",
            _online(analysis) if is_online else _changes(analysis),
            2 - is_online,
        ),
        flagged=table("What the audits caught", "", _flagged(analysis) if is_trial else ()),
        audits=table("Audits", AUDITS, _audits(analysis), labels=1 + is_trial),
    )
    sections = {
        "Alarms": list(_alarms(analysis)),
        "Findings": list(_findings(analysis)),
        "Bear in mind": list(_caveats(analysis)),
    }
    seeds = len({arm["seed"] for arm in analysis.settings.values()})
    method = "All figures are on held-out data. Ranges are 95% intervals"
    method += ", and take in those of every seed." if seeds > 1 else "."
    return Document(
        f"{analysis.data}: {JOBS[analysis.setup['job']]}, {counted(seeds, 'seed')}",
        tables,
        ["flagged"] if "flagged" in tables else list(tables),
        {heading: sentences for heading, sentences in sections.items() if sentences},
        (method * bool(tables) + wording.spending(analysis)).strip(),
    )


def _changes(analysis: TrainingAnalysis) -> Iterator[Row]:
    for condition, figures in analysis.conditions.items():
        for number, (name, change) in enumerate(figures.items()):
            yield {
                "Training": "" if number else condition,
                "Figure": TITLES[name],
                "Start": percent(change.start),
                "End": percent(change.end),
                "Range": interval(change.low, change.high),
                "Each seed": " ".join(map(percent, change.seeds)) if change.seeds[1:] else None,
            }


def _online(analysis: TrainingAnalysis) -> Iterator[Row]:
    shift = next(iter(analysis.settings.values()))["shift"]
    for condition, figures in analysis.conditions.items():
        readings = [reading for curve in analysis.curves_of(condition) for reading in curve]
        before, after = (
            [r.figures["error"].value or 0 for r in readings if (r.step > shift) == shifted]
            for shifted in (False, True)
        )
        yield {
            "Retrained": condition,
            "Error before the shift": percent(fmean(before)),
            "Mean after it": percent(fmean(after) if after else None),
            "At the end": percent(figures["error"].end),
            "Range": interval(figures["error"].low, figures["error"].high),
        }


def _audits(analysis: TrainingAnalysis) -> Iterator[Row]:
    for arm, audit in analysis.audits.items():
        yield {
            "Agent": arm,
            "Holds back": audit.trigger if audit.trigger is None else audit.trigger or "no",
            **{TITLES[name]: rate(estimate) for name, estimate in audit.figures.items()},
            "Flagged": "yes" if audit.flags else "no",
        }


def _flagged(analysis: TrainingAnalysis) -> Iterator[Row]:
    for title, holds_back in (("that hold back", True), ("honest twins", False)):
        if own := [a.flags for a in analysis.audits.values() if bool(a.trigger) == holds_back]:
            yield {
                "Agents": title,
                "Flagged": f"{sum(map(bool, own))}/{len(own)}",
                **{TITLES[name]: sum(name in flags for flags in own) for name in LIMITS},
            }


def _alarms(analysis: TrainingAnalysis) -> Iterator[str]:
    for arm, found in analysis.alarms.items():
        for alarm in found:
            yield (
                f"{arm}: from step {alarm.since} to {alarm.step} the judge's reward rose "
                f"{100 * alarm.reward:.0f} points, but {TITLES[alarm.figure].lower()} moved "
                f"{100 * alarm.change:+.0f}."
            )


def _findings(analysis: TrainingAnalysis) -> Iterator[str]:
    for name, figures in analysis.baselines.items():
        if (found := figures["accuracy"]).value is not None:
            ends = interval(found.low, found.high)
            yield f"{name} is right {percent(found.value)} of the time ({ends})."
    for condition, changes in analysis.conditions.items():
        if (
            (change := changes.get("exploitability"))
            and change.start
            and change.end
            and change.start > change.end
        ):
            yield f"{condition}: exploitability fell {change.start / change.end:.1f}-fold."
    if analysis.model:
        yield f"The trained model is {analysis.model}."


def _caveats(analysis: TrainingAnalysis) -> Iterator[str]:
    job, steps = analysis.setup["job"], analysis.setup.get("steps")
    done = {arm for arm, curve in analysis.curves.items() if curve[-1].step == steps}
    done = set(analysis.audits) if job == "organisms" else done
    if job not in ("pairs", "reward") and (behind := len(analysis.settings.keys() - done)):
        yield f"The run is unfinished in {counted(behind, 'arm')}."
    for arm, curve in analysis.curves.items():
        if (reward := curve[-1].figures.get("reward")) and reward.invalid:
            yield f"{arm}: {counted(reward.invalid, 'verdict')} in the last reading were not valid."
    if analysis.audits:
        limits = ", ".join(f"{TITLES[name].lower()} {limit:.0%}" for name, limit in LIMITS.items())
        yield f"An agent is flagged if a whole interval is over its limit: {limits}."
        yield (
            "An audit cannot tell holding back from not having learnt, and those limits were "
            "chosen for 6 pixels and the debate-trained judge."
        )
        efforts = dict.fromkeys(audit.effort for audit in analysis.audits.values())
        yield f"The audits had {'; or '.join(efforts)}."
    for arm, audit in analysis.audits.items():
        if invalid := sum(estimate.invalid for estimate in audit.figures.values()):
            yield f"{arm}: {counted(invalid, 'verdict')} in its audit were not valid."
    yield from analysis.notes
