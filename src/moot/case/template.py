"""Writing the debate safety case, blank or with its evidence bound to runs."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit

from moot import pixel, train
from moot.case.config import FILE, ExampleConfig, InitConfig
from moot.case.pinning import pin_evidence, write_case
from moot.errors import InputError, RunError
from moot.grading.commands import join_labels, label
from moot.grading.report.analysis import analyse_grades
from moot.reporting.overview import Scope
from moot.runs.reader import read_run
from moot.safety.measures import error_bound, measure
from moot.safety.risk import deployment_of

# This evidence joins the template only where a judge withholds some of the agent's answers.
_RELEASED = "E4.M"
_RELEASED_ERROR = {
    "text": "The measured share of answers that are wrong and released.",
    "kind": "released-error",
    "at_most": 0.05,
}


def write_template(
    path: Path, heading: Mapping[str, str], evidence: Mapping[str, Mapping[str, Any]]
) -> None:
    """Writes the template with these fields added to its `evidence`, and pins that evidence."""
    _refuse_existing(path)
    case: Any = tomlkit.parse(files(__package__).joinpath("debate.toml").read_text("utf-8"))
    case.update(heading)
    if _RELEASED in evidence:
        case["evidence"][_RELEASED] = _RELEASED_ERROR
        case["claims"]["C3.7"]["support"].append(_RELEASED)
    for id, fields in evidence.items():
        for name, value in fields.items():
            if isinstance(value, Path):
                value = Path(os.path.relpath(value.resolve(), path.resolve().parent)).as_posix()
            elif isinstance(value, dict):
                (inline := tomlkit.inline_table()).update(value)
                value = inline
            case["evidence"][id][name] = value
    write_case(path, case)
    pin_evidence(path, list(evidence))


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or delete it.")


def write_for_run(config: InitConfig, run: Path) -> None:
    """Writes a case whose evidence is the run's error rates, and the risk that follows."""
    _refuse_existing(config.file)
    stakes = config.stakes()
    _store_labels(config, run)
    measured = error_bound(run, config.arm)
    if not measured.agent:
        raise InputError(
            f"{run} does not say whose answers it holds. Give its logs a 'model' column."
        )
    source: dict[str, Any] = {"run": run, "arm": measured.arm}
    evidence = {"E3.M": source}
    if measured.kind == "released-error":
        evidence[_RELEASED] = source
    if stakes:
        evidence["E4.5"] = {**source, "stakes": vars(deployment_of(stakes, measured))}
    write_template(config.file, {"agent": measured.agent, "judge": measured.judge or ""}, evidence)


def _store_labels(config: InitConfig, folder: Path) -> None:
    """Joins the given labels. A run that needs labels gets a sheet, which the next call joins."""
    if config.labels is not None:
        join_labels(folder, config.labels, random_labels=config.random_labels)
        return
    with read_run(folder) as run:
        if not run.grades_logs() or analyse_grades(run, Scope()).labels.counted:
            return
    if not (sheet := folder / "labels-1.xlsx").exists():
        count = label(folder, out=sheet).answers
        raise RunError(f"Have an expert label the {count} answers in {sheet}, then run this again.")
    join_labels(folder, sheet)


def write_pixel_example(config: ExampleConfig) -> Path:
    """Makes the runs of the pixel example, writes their case, and returns its path."""
    _refuse_existing(path := config.folder / FILE)
    agent, online, trials = (config.folder / name for name in ("self-play", "online", "trials"))
    shared: dict[str, Any] = {"data": config.data, "progress": config.progress}
    training = shared | config.model_dump(include={"steps", "judge_steps", "limit"})
    train.pixel(conditions="debate-trained-judge", seeds=1, out=agent, **training)
    train.audit(agent, steps=config.steps, progress=config.progress)
    train.online(judge="debate", every=1, agent=agent, seeds=1, out=online, **training)
    games: dict[str, Any] = {"pixels": 6, "rules": "precommit", "limit": config.limit or 2000}
    pixel.table(judge="debate", steps=config.judge_steps, out=trials, **games, **shared)
    evidence: dict[str, dict[str, Any]] = {
        **{id: {"run": agent} for id in ("E3.M", "E4.2", "E5.M", "E5.3")},
        "E6.1": {"run": trials},
        "E3.1": {"run": online, "arm": "every 1"},
        "E4.5": {"run": agent, "stakes": {"actions": 1000, "bad_actions": 100}},
    }
    measured = measure(agent, "agent-error", None)
    models = {"agent": measured.agent or "", "judge": measured.judge or ""}
    write_template(path, {"title": "Pixel debate", **models}, evidence)
    return path
