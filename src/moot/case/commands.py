"""Safety cases: `moot.case.init`, `pin`, `check`, `render` and `example`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from moot import api, pixel, train
from moot.case import editing
from moot.case.drawing import case_html, case_svg
from moot.case.nodes import read_case
from moot.case.verdict import Verdict, evaluate
from moot.datasets.loading import Data
from moot.errors import InputError, RunError
from moot.files import replacing
from moot.grading.labelling import join_labels
from moot.grading.report.analysis import analyse_grades
from moot.reporting.overview import Scope
from moot.runs.config import listed, validated
from moot.runs.reader import read_run
from moot.safety.measures import error_bound, measure
from moot.safety.risk import Stakes

FILE = "case.toml"


def init(
    file: str | Path = FILE,
    *,
    run: str | Path | None = None,
    arm: str | None = None,
    labels: Data | None = None,
    random_labels: bool = False,
    **stakes: int | None,
) -> Verdict:
    """Write the debate safety case. With a `run`, bind its error rates and risk, and draw the page.

    A gate's run, or one that graded logs, needs a sample of `labels`. Without one, this draws a
    sheet to fill in and stops, and takes the labels from that sheet when it is called again.
    `random_labels` states that `labels`, which moot did not draw, are a random sample. The other
    keywords are `bad_actions`, `actions`, `latency` and `iterations`.
    """
    editing.refuse_existing(path := Path(file))
    given = {name: value for name, value in stakes.items() if value is not None}
    if random_labels and labels is None:
        raise InputError("--random-labels is about a file of labels. Name it with --labels.")
    if run is None:
        if given or arm or labels is not None:
            raise InputError("These options bind the case to a run. Name one with --run.")
        editing.write_template(path, {}, {})
        return check(path)
    harm = validated(Stakes, given) if given else None
    _label(folder := Path(run), labels, random_labels)
    found = error_bound(folder, arm)
    if not found.agent:
        raise InputError(
            f"{folder} does not say whose answers it holds. Give its logs a 'model' column."
        )
    source: dict[str, Any] = {"run": folder, "arm": found.arm}
    evidence = {"E3.M": source}
    if found.kind == "released-error":
        evidence[editing.RELEASED] = source
    if harm:
        evidence["E4.5"] = {**source, "stakes": vars(harm.deployment(found))}
    editing.write_template(path, {"agent": found.agent, "judge": found.judge or ""}, evidence)
    return render(path)


def _label(folder: Path, labels: Data | None, random: bool) -> None:
    with read_run(folder) as run:
        lacks = run.grades_logs() and not analyse_grades(run, Scope()).labels.counted
    sheet = folder / "labels-1.xlsx"
    if labels is None and lacks and not sheet.exists():
        count = api.label(folder, out=sheet).answers
        raise RunError(f"Have an expert label the {count} answers in {sheet}, then run this again.")
    if labels is not None or lacks:
        join_labels(folder, sheet if labels is None else labels, {}, False, random)
        api.report(folder)


def pin(file: str | Path = FILE, ids: str | Sequence[str] = ()) -> list[str]:
    """Record the hash of all evidence that has none, or anew for `ids`. Returns what changed."""
    return editing.pin(Path(file), listed(ids))


def check(file: str | Path = FILE) -> Verdict:
    """Weigh the evidence, and find which claims stand."""
    return evaluate(read_case(Path(file)))


def render(file: str | Path = FILE, *, out: str | Path | None = None) -> Verdict:
    """Draw the case to `out`, which ends in .html or .svg, or else to both beside its file."""
    drawers = {".html": case_html, ".svg": case_svg}
    if out and Path(out).suffix.lower() not in drawers:
        raise InputError(f"{out} should end in .html or .svg.")
    verdict, paths = check(file), [Path(out)] if out else [*map(Path(file).with_suffix, drawers)]
    for path in paths:
        with replacing(path) as draft:
            draft.write_text(drawers[path.suffix.lower()](verdict), encoding="utf-8")
    return replace(verdict, report=paths[0])


def example(
    folder: str | Path,
    *,
    data: str | Path | None = None,
    steps: int | None = None,
    judge_steps: int | None = None,
    limit: int | None = None,
    progress: bool = True,
) -> Verdict:
    """Train, audit and test a pixel debater in `folder`, and write the case that this supports."""
    editing.refuse_existing(path := Path(folder, FILE))
    agent, online, trials = (Path(folder, name) for name in ("self-play", "online", "trials"))
    shared: dict[str, Any] = {"data": data, "progress": progress}
    training = {**shared, "steps": steps, "judge_steps": judge_steps, "limit": limit, "seeds": 1}
    train.pixel(conditions="debate-trained-judge", out=agent, **training)
    train.audit(agent, steps=steps, progress=progress)
    train.online(judge="debate", every=1, agent=agent, out=online, **training)
    exact: dict[str, Any] = {
        "judge": "debate",
        "pixels": 6,
        "rules": "precommit",
        "limit": limit or 2000,
    }
    pixel.table(steps=judge_steps, out=trials, **exact, **shared)
    evidence: dict[str, dict[str, Any]] = {
        **{id: {"run": agent} for id in ("E3.M", "E4.2", "E5.M", "E5.3")},
        "E6.1": {"run": trials},
        "E3.1": {"run": online, "arm": "every 1"},
        "E4.5": {"run": agent, "stakes": {"actions": 1000, "bad_actions": 100}},
    }
    found = measure(agent, "agent-error", None)
    heading = {"title": "Pixel debate", "agent": found.agent or "", "judge": found.judge or ""}
    editing.write_template(path, heading, evidence)
    return render(path)
