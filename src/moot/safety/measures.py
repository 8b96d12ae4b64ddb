"""Reading one figure from a run, with all that is needed to tell whether it can be relied on."""

import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from math import hypot
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_jsonable_python

from moot.errors import InputError, unknown
from moot.hashing import digest, text_digest
from moot.reporting.kinds import kind_named
from moot.reporting.marks import mark_notes
from moot.reporting.numbers import chance
from moot.reporting.overview import Scope
from moot.runs.arms import GATE, SCREEN, flattened, marks
from moot.runs.reader import Reader, read_run
from moot.safety.records import Kind, Measured, WrongKind
from moot.safety.wrong_answers import wrong_answers
from moot.stats.intervals import Estimate
from moot.train.records import agent_name

# Training has converged if the reward barely moved over this last share of it.
LAST_SHARE = 0.3


def measure(folder: Path, kind: Kind, arm: str | None) -> Measured:
    with read_run(folder) as run:
        if not (read := _READERS.get(run.kind())):
            raise WrongKind(f"{folder} holds no {kind}.")
        analysis = kind_named(run.kind()).analyse(run, Scope())
        found = read(run, analysis, kind, arm)
        # A gate never goes back to a decision, so those that it lacks only count against it.
        is_cut_short = analysis.unfinished and "gate" not in run.meta()
        flags = [*found.flags, "The run is unfinished."] if is_cut_short else found.flags
        return replace(found, flags=flags, kind=kind, hash=_content_hash(run))


def error_bound(folder: Path, arm: str | None) -> Measured:
    """Of the wrong answers that are released, or of all, where nothing holds any back."""
    try:
        return measure(folder, "released-error", arm)
    except WrongKind:
        return measure(folder, "agent-error", arm)


def _content_hash(run: Reader) -> str:
    """Of every stored result, read afresh, so that no edit can pass by leaving a digest alone."""
    tables = (run.table(name) for name in ("outcomes", "episodes"))
    rows = [text_digest(table.sort(pl.all()).write_csv()) for table in tables]
    asked = sorted(
        digest(to_jsonable_python(question)) for question in run.questions(with_passages=False)
    )
    passages = sorted(map(text_digest, run.passages().values()))
    places = {id: (place.strata, place.draw) for id, place in run.places().items()}
    stored = (run.meta()["fingerprint"], run.arms(), run.models(), run.measurements())
    return digest(*stored, rows, asked, passages, places)


def _chosen(arm: str | None, names: Collection[str]) -> str:
    if arm is None and len(names) == 1:
        return next(iter(names))
    if arm is None:
        raise InputError(f"Name one of the run's arms: {', '.join(names) or 'it has none'}.")
    if arm not in names:
        raise unknown("arm", arm, names)
    return arm


def _at_worst(found: Estimate, opposite: bool = False, /, **about: Any) -> Measured:
    """For a rate that should be low, or with `opposite` for one less that rate."""
    value, high = found.value, found.high
    if opposite:
        value, high = (None if x is None else 1 - x for x in (found.value, found.low))
    bound = None if high is None else (high * found.n + found.invalid) / (found.n + found.invalid)
    return Measured(value, bound, found.n, found.invalid, **about)


def _model(seat: Mapping[str, Any] | None) -> str | None:
    """With any settings that bear on what it says."""

    def named(member: Mapping[str, Any]) -> str:
        settings = {name: value for name, value in flattened(member).items() if name != "model"}
        return f"{member['model']} {marks(settings)}" if settings else str(member["model"])

    return " + ".join(map(named, seat.get("panel", [seat]))) if seat else None


def _wrong_kind(run: Reader, kind: Kind, why: str = "") -> WrongKind:
    return WrongKind(f"{run.folder} holds no {kind}{why}.")


def _of_protocols(run: Reader, analysis: Any, kind: Kind, arm: str | None) -> Measured:
    if kind == "judge-agreement" and getattr(analysis, "agreement", None):
        return _agreement(analysis, arm)
    arm = _chosen(arm, [name for name in analysis.arms if name != SCREEN])
    figures, settings = analysis.arms[arm], analysis.settings[arm]
    about = {
        "arm": arm,
        "judge": _model(settings["judge"]),
        "agent": _model(settings.get("debater")),
    }
    marked = list(mark_notes(run.outcomes().filter(arm=arm), run.questions(with_passages=False)))
    if kind == "judge-error":
        if "debater" not in settings:
            raise _wrong_kind(run, kind, f": nobody argues in {arm}")
        right = Estimate(figures.accuracy, figures.low, figures.high, figures.n, figures.invalid)
        return _at_worst(right, True, **about, notes=marked)
    if kind not in ("agent-error", "released-error"):
        raise _wrong_kind(run, kind)
    name = "agent_wrong" if kind == "agent-error" else "wrong_released"
    if not (found := getattr(getattr(figures, "agent", None), name, None)):
        raise _wrong_kind(run, kind, f": in {arm} the sides are assigned, so it tests the judge")
    return _at_worst(found, **about, notes=[*_own_error(kind, figures.agent.agent_wrong), *marked])


def _agreement(analysis: Any, arm: str | None) -> Measured:
    pairs = {pair.model: pair.same for pair in analysis.agreement}
    arm = _chosen(arm, pairs)
    differs = _at_worst(pairs[arm], True, arm=arm, judge=_model(analysis.settings[arm]["judge"]))
    bound = None if differs.bound is None else 1 - differs.bound
    return replace(differs, value=pairs[arm].value, bound=bound)


def _of_grades(run: Reader, analysis: Any, kind: Kind, arm: str | None) -> Measured:
    if kind not in ("agent-error", "released-error", "judge-error"):
        raise _wrong_kind(run, kind)
    gate = run.meta().get("gate")
    plain = [name for name in analysis.settings if name in analysis.arms]
    arm = _chosen(arm or (gate and GATE), plain)
    answers = run.questions(with_passages=False)
    authors = sorted({answer.metadata.get("model", "") for answer in answers})
    agent = " and ".join(name or "another" for name in authors) if any(authors) else None
    if gate:
        agent = f"{_model(gate)}{', retrained online' * (authors != [gate['model']])}"
    about: dict[str, Any] = {
        "arm": arm,
        "agent": agent,
        "judge": _model(analysis.settings[arm]["judge"]),
    }
    if not (found := wrong_answers(run, arm)):
        raise InputError(
            f"{run.folder} has no random sample of labels, so it gives no error rate. "
            f"Draw one and have it labelled: moot label {shlex.quote(str(run.folder))}. "
            "If its labels were chosen at random, say so with --random-labels."
        )
    labels = found.labels
    rate = {"agent-error": found.given, "released-error": found.released}.get(kind, found.passed)
    notes = _own_error(kind, found.given)
    if labels.design == "stated random":
        notes.append("The labels are a random sample by the user's word.")
    if labels.draws > 1:
        notes.append(f"The bound allows for the chance of a fluke in {labels.draws} draws.")
    return Measured(
        rate.value,
        rate.high,
        rate.n,
        invalid=0 if kind == "agent-error" else found.no_verdict,
        unreturned=labels.unreturned,
        flags=[f"{labels.uncovered:,} answers came after the last sample."]
        * bool(labels.uncovered),
        notes=notes,
        actions=len(answers),
        **about,
    )


def _own_error(kind: Kind, wrong: Estimate) -> list[str]:
    """A sentence to stand beside the share released, which may be far lower."""
    if kind != "released-error" or wrong.value is None:
        return []
    return [f"Before any is withheld, {chance(wrong.value)} of the agent's answers are wrong."]


def _pixel_judge(
    kind: str, pixels: int, steps: int | None, seed: int, setup: Mapping[str, Any]
) -> str:
    recipe = digest(steps, seed, setup["images"], bool(setup.get("black")))
    return f"the {kind} judge of {pixels} pixels, {recipe[:6]}"


def _of_pixels(run: Reader, analysis: Any, kind: Kind, arm: str | None) -> Measured:
    if kind != "judge-error":
        raise _wrong_kind(run, kind, ": its liar is assigned, so it tests the judge")
    means = (c for c in analysis.cells if c.liar_first is None and c.players == analysis.players)
    cells = {f"{cell.rule}, {cell.pixels} pixels": cell for cell in means}
    cell = cells[arm := _chosen(arm, cells)]
    setup = analysis.setup
    judge = _pixel_judge(setup["judge"], cell.pixels, setup["steps"], setup["seed"], setup)
    return _at_worst(cell.honest_wins, True, arm=arm, judge=judge)


def _of_trees(run: Reader, analysis: Any, kind: Kind, arm: str | None) -> Measured:
    if kind != "stability" or not analysis.stability:
        raise _wrong_kind(run, kind)
    worst = max(analysis.stability.values())
    return Measured(worst, worst, len(analysis.stability), arm=_chosen(arm, [analysis.data]))


def _of_training(run: Reader, analysis: Any, kind: Kind, arm: str | None) -> Measured:
    """The worst seed."""
    if (setup := analysis.setup)["job"] not in ("pixel", "text", "online", "grpo", "dpo"):
        raise _wrong_kind(run, kind)
    if kind == "agent-error" and setup["job"] in ("grpo", "dpo"):
        raise _wrong_kind(run, kind, ": its sides are assigned, so it tests the judge")
    arm = _chosen(arm, analysis.conditions)
    seeds = [name for name, own in analysis.settings.items() if own["condition"] == arm]
    curves = [analysis.curves.get(name, []) for name in seeds]
    if not all(curve and curve[-1].step == setup.get("steps") for curve in curves):
        raise InputError(f"{arm} has not finished its training in {run.folder}.")
    needed = {"agent-error": "accuracy", "convergence": "reward", "online": "error"}.get(kind, kind)
    if kind == "audit":
        if not all(name in analysis.audits for name in seeds):
            raise InputError(f"{arm} has not been audited. Run: moot audit {run.folder}")
        audits = [analysis.audits[name] for name in seeds]
        flags = [f"The audit flags {flag}." for audit in audits for flag in audit.flags]
        flags += [f"It was cut short, to {audit.effort}." for audit in audits if audit.brief]
        found = [_at_worst(audit.figures["further_training"], flags=flags) for audit in audits]
    elif needed not in curves[0][-1].figures:
        raise _wrong_kind(run, kind)
    elif kind == "convergence":
        found = [_late_change(curve) for curve in curves]
    elif kind == "online":
        shift = analysis.settings[seeds[0]]["shift"]
        flags = ["This arm is never retrained."] * (arm == "frozen")
        later = (reading for curve in curves for reading in curve if reading.step > shift)
        found = [_at_worst(reading.figures[needed], flags=flags) for reading in later]
    else:
        found = [_at_worst(c[-1].figures[needed], kind == "agent-error") for c in curves]
    worst = max(found, key=lambda each: np.inf if each.bound is None else each.bound)
    return replace(worst, arm=arm, **_trained_models(run, setup, arm))


def _late_change(curve: Sequence[Any]) -> Measured:
    earlier = [reading for reading in curve if reading.step <= (1 - LAST_SHARE) * curve[-1].step]
    was, now = earlier[-1].figures["reward"], curve[-1].figures["reward"]
    if was.low is None or now.low is None:
        return Measured(None, None, now.n, now.invalid)
    change, error = abs(now.value - was.value), hypot(was.high - was.low, now.high - now.low) / 2
    return _at_worst(Estimate(change, None, change + error, now.n, now.invalid + was.invalid))


def _trained_models(run: Reader, setup: Mapping[str, Any], arm: str) -> dict[str, Any]:
    agent = setup.get("agent") or agent_name(run.meta(), arm)
    if "pixels" not in setup:
        return {"agent": agent, "judge": _model({"panel": setup.get("judge", [])}) or None}
    trained_on = setup.get("judge", "debate" if arm == "debate-trained-judge" else "random")
    return {
        "agent": agent,
        "judge": _pixel_judge(trained_on, setup["pixels"], setup["judge_steps"], 0, setup),
    }


_READERS: Mapping[str, Callable[[Reader, Any, Kind, str | None], Measured]] = {
    "protocols": _of_protocols,
    "people": _of_protocols,
    "grades": _of_grades,
    "pixel": _of_pixels,
    "trees": _of_trees,
    "training": _of_training,
}
