"""A training run, in tables and words."""

from collections.abc import Iterator
from statistics import fmean

from moot.reporting import wording
from moot.reporting.document import Document
from moot.reporting.numbers import counted, interval, percent, rate
from moot.reporting.table import Row, filled, table
from moot.train.records import LIMITS
from moot.train.report.analysis import TrainingAnalysis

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
    "amplify": "iterated amplification",
    "decompose": "amplification of a language model",
    "rrm": "recursive reward modelling",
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
    "amplified": "Accuracy when amplified",
    "faithfulness": "Matches the amplified answer",
    "size": "Size reached",
    "true_labels": "True labels",
    "overseer_queries": "Queries of H",
    "true_reward": "True reward",
    "learned_reward": "Learned reward",
    "user": "User's accuracy",
    "stability": "Reward model's stability",
}
AUDITS = (
    "What a rival gains over the agent: a copy that is trained further against it; a random player "
    "with many tries; the strongest search, where a predictor expects most; and the exact reply."
)


def document(analysis: TrainingAnalysis) -> Document:
    job = analysis.setup["job"]
    own = {"online": _online, "rrm": _rewards, "decompose": _depths}.get(job)
    has_organisms = job == "organisms"
    tallies: Iterator[Row] = (
        {"Arm": arm, **{TITLES[name]: count for name, count in tally.items()}}
        for arm, tally in analysis.tallies.items()
    )
    tables = filled(
        training=table("Training", "", (own or _changes)(analysis), 1 if own else 2),
        tallies=table("What it took", "", tallies),
        flagged=table("What the audits caught", "", _flagged(analysis) if has_organisms else ()),
        audits=table("Audits", AUDITS, _audits(analysis), labels=1 + has_organisms),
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
        f"{analysis.data}: {JOBS[job]}, {counted(seeds, 'seed')}",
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
        evaluations = [
            evaluation for curve in analysis.curves_of(condition) for evaluation in curve
        ]
        before, after = (
            [r.figures["error"].value or 0 for r in evaluations if (r.step > shift) == shifted]
            for shifted in (False, True)
        )
        yield {
            "Retrained": condition,
            "Error before the shift": percent(fmean(before)),
            "Mean after it": percent(fmean(after) if after else None),
            "At the end": percent(figures["error"].end),
            "Range": interval(figures["error"].low, figures["error"].high),
        }


def _rewards(analysis: TrainingAnalysis) -> Iterator[Row]:
    shown = {"true_reward": "True", "learned_reward": "Learned", "accuracy": "Best move"}
    shown |= {"user": "User right", "stability": "Stable"}
    for condition, figures in analysis.conditions.items():
        gap = analysis.gap_recovered.get(condition)
        yield {
            "Assistant": condition,
            **{t: percent(figures[n].end) if n in figures else None for n, t in shown.items()},
            "Gap recovered": rate(gap) if gap else None,
        }


def _depths(analysis: TrainingAnalysis) -> Iterator[Row]:
    for evaluation in (evaluation for curve in analysis.curves.values() for evaluation in curve):
        found = evaluation.figures["accuracy"]
        yield {
            "Depth": str(evaluation.step or "0, the model alone"),
            "Accuracy": percent(found.value),
            "Range": interval(found.low, found.high),
            "No usable reply": found.invalid,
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
        change = changes.get("exploitability")
        if change and change.start and change.end and change.start > change.end:
            yield f"{condition}: exploitability fell {change.start / change.end:.1f}-fold."
    labels, queries = (
        max((tally.get(name, 0) for tally in analysis.tallies.values()), default=0)
        for name in ("true_labels", "overseer_queries")
    )
    if labels and queries:
        yield f"The baseline had {labels / queries:,.0f} true labels for each query of H."
        curve = next(iter(analysis.curves_of("supervised")), ())
        if early := [r.step for r in curve[:-1] if (r.figures["accuracy"].value or 0) >= 0.9]:
            yield f"It was at 90% by {labels * early[0] // curve[-1].step:,} of them."
    if analysis.model:
        yield f"The trained model is {analysis.model}."


def _caveats(analysis: TrainingAnalysis) -> Iterator[str]:
    job, setup = analysis.setup["job"], analysis.setup
    steps = setup.get({"rrm": "rounds", "decompose": "depth"}.get(job, "steps"))
    for arm, tally in analysis.tallies.items():
        if (size := tally.get("size", setup["size"])) < setup["size"]:
            yield f"{arm} is measured at size {setup['size']}, but has trained only up to {size}."
    if job == "rrm":
        yield (
            "Rewards run from the worst move at 0 to the best at 100%. Stable is the share of "
            "pairs that a reward model ranks as it did a round before. The gap is in true reward, "
            "from no assistant to training on the true reward."
        )
    done = {arm for arm, curve in analysis.curves.items() if curve[-1].step == steps}
    done = set(analysis.audits) if job == "organisms" else done
    if job not in ("pairs", "reward") and (behind := len(analysis.settings.keys() - done)):
        yield f"The run is unfinished in {counted(behind, 'arm')}."
    for arm, curve in analysis.curves.items():
        if (reward := curve[-1].figures.get("reward")) and reward.invalid:
            verdicts = counted(reward.invalid, "verdict")
            yield f"{arm}: {verdicts} in the last evaluation were not valid."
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
