"""moot's public functions. Each command of the command line calls one of them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from moot.court.prompting import SUFFIX, default_templates
from moot.court.referee import Protocol
from moot.errors import InputError
from moot.files import replacing
from moot.models import Model
from moot.questions.loading import Data
from moot.reports.analysis import DEFAULT_DETECT, Scope
from moot.reports.export import write_export
from moot.reports.results import Results, summarise
from moot.runs.execute import execute
from moot.runs.experiment import read_experiment
from moot.runs.plan import Plan, make_plan
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.runs.rejudging import plan_rejudging
from moot.runs.store import REPORT
from moot.tasks import run_blocking

AnyPath = str | PathLike[str]
# A model's name, a model, or a table of a seat's settings.
SeatChoice = str | Model | Mapping[str, Any]


def run(
    data: Data,
    *,
    judge: SeatChoice | Sequence[SeatChoice] | None = None,
    debater: SeatChoice | Sequence[SeatChoice] | None = None,
    protocols: Sequence[str | Protocol] | None = None,
    rounds: int | Sequence[int] | None = None,
    limit: int | None = None,
    seed: int | None = None,
    out: AnyPath | None = None,
    by: Sequence[str] = (),
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Compare protocols on `data`: questions as `load_questions` takes them, or a TOML file.

    Any other setting of an experiment file is a keyword too. Calling this again resumes the run.
    The results cover the questions and protocols that this call asked for.
    """
    seats = {"judge": judge, "debater": debater, "protocols": protocols, "rounds": rounds}
    options = {**seats, "limit": limit, "seed": seed, "out": out, **settings}
    return run_blocking(run_async(data, by=by, progress=progress, **options))


async def run_async(
    data: Data, *, by: Sequence[str] = (), progress: bool = True, **settings: Any
) -> Results:
    """`run`, for code that would rather await it."""
    plan = await make_plan(read_experiment(data, settings))
    scope = Scope([arm.name for arm in plan.arms], [q.id for q in plan.questions], _listed(by))
    scope.columns(plan.questions)  # a misspelt column should not surface hours from now
    return await _carry_out(plan, scope, progress)


def rejudge(
    run: AnyPath,
    *,
    judge: SeatChoice | None = None,
    rounds: int | None = None,
    show: str = "all",
    arms: Sequence[str] = (),
    prompts: AnyPath | None = None,
    progress: bool = True,
) -> Results:
    """Judge a run's stored transcripts again, adding new arms to it and calling no debater.

    The judge may be another one, and may be shown only the first `rounds`, or only `"quotes"`, or
    `"no-quotes"`. `arms` limits this to some of the run's arms.
    """
    options = {
        "judge": judge,
        "rounds": rounds,
        "show": show,
        "arms": _listed(arms),
        "prompts": prompts,
    }
    return run_blocking(_carry_out(plan_rejudging(Path(run), options), Scope(), progress))


def report(
    run: AnyPath,
    *,
    by: Sequence[str] = (),
    detect: float = DEFAULT_DETECT,
    html: AnyPath | None = None,
) -> Results:
    """The results of everything in a run folder. Writes the page there, or to `html`.

    `by` names metadata columns to break accuracy down by. `detect` is the difference in accuracy
    for which to report the number of questions needed.
    """
    if html and Path(html).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html {html} should end in .html.")
    return summarise(
        Path(run), Scope(by=_listed(by), detect=detect), Path(html or Path(run, REPORT))
    )


def export(run: AnyPath, path: AnyPath, *, what: str | None = None) -> Path:
    """Write outcomes (.csv, .jsonl, .parquet), tables (.tex) or a chart (.svg, .pdf) to `path`.

    `what` is `transcripts` for .jsonl, or the name of one table or chart.
    """
    with read_run(Path(run)) as reader, replacing(Path(path)) as draft:
        if Path(path).exists() and Path(path).name == reader.meta().get("data"):
            raise InputError(f"{path} may be this run's questions. Export to another name.")
        write_export(reader, draft, what)
    return Path(path)


def write_prompts(folder: AnyPath) -> list[Path]:
    """Copy the built-in templates to `folder`, to be edited and passed as `prompts`."""
    templates = {Path(folder, name + SUFFIX): text for name, text in default_templates().items()}
    if existing := [path for path in templates if path.exists()]:
        raise InputError(f"{existing[0]} already exists. Choose a new folder.")
    for path, text in templates.items():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return list(templates)


async def _carry_out(plan: Plan, scope: Scope, progress: bool) -> Results:
    with Progress(progress) as bar:
        await execute(plan, bar)
    return summarise(plan.folder, scope, plan.folder / REPORT)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
