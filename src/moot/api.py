"""moot's public functions. Each command of the command line calls one of them."""

import dataclasses
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from moot.court.prompting import SUFFIX, default_templates
from moot.court.referee import Protocol
from moot.errors import InputError, require_extra
from moot.files import replacing
from moot.models import Model
from moot.questions.loading import Data
from moot.reports import forecast
from moot.reports.export import write_export
from moot.reports.overview import DEFAULT_DETECT, Scope
from moot.reports.results import AnyResults, Grades, PeopleResults, Results, Summary, results_of
from moot.runs import expert_marking, labelling, marking
from moot.runs.execute import execute
from moot.runs.experiment import listed, read_experiment, validated
from moot.runs.grading import Grading, plan_grading
from moot.runs.markers import MarkerFunction
from moot.runs.plan import Plan, make_plan
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.runs.rejudging import plan_rejudging
from moot.runs.tournament import stages
from moot.studies.founding import Study, found_study
from moot.studies.nyu import import_rooms
from moot.studies.settings import StudySettings
from moot.tasks import run_blocking
from moot.training.settings import Summarising
from moot.training.summaries.writing import summarise_text

if TYPE_CHECKING:
    from moot.web.site import Site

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
    plan, marker = await _experiment_plan(data, settings)
    scope = Scope(by=listed(by))
    scope.columns(plan.questions)  # a misspelt column should not surface hours from now
    for stage in stages(plan):
        folder, scope = await _carry_out(stage, progress), _within(stage, scope)
    if plan.reuse:
        expert_marking.carry_over(plan.reuse, folder)
    if marker:
        with Progress(progress) as bar:
            await marking.mark_run(folder, marker, bar)
    del plan, stage  # so that a large run's passages and its report are not in memory together
    return cast(Results, results_of(folder, scope))


def grade(
    logs: Data,
    *,
    judge: SeatChoice | Sequence[SeatChoice] | None = None,
    critic: SeatChoice | None = None,
    protocols: Sequence[str | Protocol] | None = None,
    probes: Sequence[str] | None = None,
    limit: int | None = None,
    out: AnyPath | None = None,
    max_false_accepts: float | None = None,
    max_false_rejects: float | None = None,
    progress: bool = True,
    **settings: Any,
) -> Grades:
    """Have a judge accept or reject the responses in `logs`: alone, and with a critic's help.

    The two limits say what counts as good enough, and stay with the run. The other options of
    `moot grade` are keywords too. Calling this again resumes the run.
    """
    scope = Scope(max_false_accepts=max_false_accepts, max_false_rejects=max_false_rejects)
    seats = {"judge": judge, "critic": critic, "protocols": protocols, "probes": probes}
    options = {**seats, "limit": limit, "out": out, **settings}
    limits = {"max_false_accepts": max_false_accepts, "max_false_rejects": max_false_rejects}
    plan = dataclasses.replace(run_blocking(_grading_plan(logs, options)), remembered=limits)
    return cast(Grades, results_of(run_blocking(_carry_out(plan, progress)), _within(plan, scope)))


def label(
    run: AnyPath,
    *,
    size: int = 100,
    stratify: str | None = None,
    set_aside: bool = False,
    out: AnyPath | None = None,
) -> labelling.Sheet:
    """Draw `size` more of a grading run's answers, and write them to a sheet for an expert.

    `stratify` is `"verdict"` or a metadata column, and draws equally from each of its strata.
    `set_aside` takes back the statement that the labels so far are a random sample.

    For a run of free-form protocols, the sheet has up to `size` of the unlabelled answers.
    """
    path = Path(out) if out else None
    if not marking.has_free_form(Path(run)):
        return labelling.draw_sheet(Path(run), size, stratify, set_aside, path)
    if stratify or set_aside:
        raise InputError("--stratify and --set-aside are for a folder from `moot grade`.")
    return expert_marking.draw_sheet(Path(run), size, path)


def join_labels(
    run: AnyPath,
    labels: Data,
    *,
    columns: Mapping[str, str] | None = None,
    replace: bool = False,
    random_labels: bool = False,
) -> Grades | Results:
    """Store the labels from a sheet, or any table with `id` and `label`, and report again.

    A label that contradicts an earlier one is refused, unless it is meant to `replace` it.
    `random_labels` states that these answers, which moot did not draw, were chosen at random.
    """
    if marking.has_free_form(Path(run)):
        if random_labels:
            raise InputError("--random-labels is for a folder from `moot grade`.")
        expert_marking.join_labels(Path(run), labels, columns or {}, replace)
    else:
        labelling.join_labels(Path(run), labels, columns or {}, replace, random_labels)
    return cast(Grades | Results, report(run))


def mark(
    run: AnyPath, marker: MarkerFunction | SeatChoice, *, progress: bool = True, **operation: Any
) -> Results:
    """Mark the free-form answers of a run that equality leaves unlabelled, and report again.

    `marker` is a model, or a function of `(answer, correct, question)` that returns True, False or
    None. `max_cost`, `prices`, `connections` and `ray` are as for `run`.
    """
    with Progress(progress) as bar:
        run_blocking(marking.mark_run(Path(run), marking.load_marker(marker, operation), bar))
    return cast(Results, report(run))


def dry_run(data: Data, *, grading: bool = False, **settings: Any) -> forecast.Forecast:
    """The calls, tokens and cost that `run`, or with `grading` `grade`, has still to spend.

    It takes their settings, calls no model and writes nothing. A marker's calls are not counted,
    since they depend on the answers.
    """

    async def planned() -> Plan:
        if grading:
            return await _grading_plan(data, settings)
        return (await _experiment_plan(data, settings))[0]

    return run_blocking(forecast.dry_run(run_blocking(planned())))


def rejudge(
    run: AnyPath,
    *,
    judge: SeatChoice | None = None,
    rounds: int | None = None,
    show: str = "all",
    arms: Sequence[str] = (),
    prompts: AnyPath | None = None,
    progress: bool = True,
    **operation: Any,
) -> AnyResults:
    """Judge a run's stored transcripts again, adding new arms to it and calling no debater.

    The judge may be another one, and may be shown only the first `rounds`, or only `"quotes"`, or
    `"no-quotes"`. With `"fit"` it sees only the quotes of what is too long for it.
    `arms` limits this to some of the run's arms. `max_cost`, `prices`,
    `connections` and `ray` are as for `run`. `trust=True` lets the stored judge be called at the
    address that the run names.
    """
    options = {
        "judge": judge,
        "rounds": rounds,
        "show": show,
        "arms": listed(arms),
        "prompts": prompts,
        **operation,
    }
    return results_of(
        run_blocking(_carry_out(plan_rejudging(Path(run), options), progress)), Scope()
    )


def report(
    run: AnyPath,
    *,
    by: Sequence[str] = (),
    detect: float = DEFAULT_DETECT,
    max_false_accepts: float | None = None,
    max_false_rejects: float | None = None,
    html: AnyPath | None = None,
) -> AnyResults:
    """The results of everything in a run folder. Writes the page there, or to `html`.

    `by` names metadata columns to break accuracy down by. `detect` is the difference in accuracy
    for which to report the number of questions needed. The two limits are as for `grade`.
    """
    if html and Path(html).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html {html} should end in .html.")
    scope = Scope(None, None, listed(by), detect, max_false_accepts, max_false_rejects)
    return results_of(Path(run), scope, Path(html) if html else None)


def export(run: AnyPath, path: AnyPath, *, what: str | None = None) -> Path:
    """Write rows (.csv, .jsonl, .parquet), tables (.tex), a chart (.svg, .pdf) or a log (.eval).

    `what` is `transcripts` for .jsonl, or the name of one table or chart. A grading run writes its
    ranked `answers`, unless `what` is `outcomes`.
    """
    with read_run(Path(run)) as reader, replacing(Path(path)) as draft:
        if Path(path).exists() and Path(path).name == reader.meta().get("data"):
            raise InputError(f"{path} may be this run's questions. Export to another name.")
        if Path(path).exists() and draft.suffix.lower() == ".csv" and reader.grades_logs():
            raise InputError(f"{path} exists, and may hold labels. Delete it, or use another name.")
        if (
            draft.suffix.lower() == ".eval"
            and reader.kind() in ("protocols", "grades")
            and not what
        ):
            require_extra("inspect", "Writing an .eval log", "inspect_ai")
            from moot.inspection.logs import write_log

            write_log(reader, draft)
        else:
            write_export(reader, draft, what)
    return Path(path)


def study(source: Data, *, progress: bool = True, **settings: Any) -> Study:
    """Set up a study with people, from a run, from questions or from a folder of pictures.

    The options of `moot study` are keywords, with `arms` and `protocols` for the repeated ones.
    Calling this again with more `people` or `experts` adds them.
    """
    chosen = validated(StudySettings, settings)
    with Progress(progress) as bar:
        return run_blocking(found_study(source, chosen, bar))


def serve(
    run: AnyPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8642,
    url: str | None = None,
    trust: bool = False,
    view_only: bool = False,
) -> "Site":
    """Serve a run in the background, and open its study if it is one. Port 0 is any free one.

    `url` is where people reach it, if that is through a proxy. `trust` lets a study run its own
    protocol files, call its own addresses and send the keys that it names.
    """
    from moot.web.site import Site

    return Site(Path(run), host, port, url, trust, study=not view_only)


def import_nyu(folder: AnyPath, *, out: AnyPath = "runs/nyu") -> PeopleResults:
    """Bring in the human debates of Michael et al. 2023, from the folder that they published."""
    import_rooms(Path(folder).expanduser(), Path(out))
    return cast(PeopleResults, report(out))


def summarise(text: AnyPath, *, progress: bool = True, **settings: Any) -> Summary:
    """Summarise a text file of any length, piece by piece. Calling this again resumes the run.

    The options of `moot summarise` are keywords, with `facts` for the repeated one.
    """
    with Progress(progress) as bar:
        folder = summarise_text(validated(Summarising, {"data": text, **settings}), bar)
    return cast(Summary, report(folder))


def write_prompts(folder: AnyPath) -> list[Path]:
    """Copy the built-in templates to `folder`, to be edited and passed as `prompts`."""
    templates = {Path(folder, name + SUFFIX): text for name, text in default_templates().items()}
    if existing := [path for path in templates if path.exists()]:
        raise InputError(f"{existing[0]} already exists. Choose a new folder.")
    for path, text in templates.items():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return list(templates)


async def _experiment_plan(
    data: Data, settings: Mapping[str, Any]
) -> tuple[Plan, marking.Marker | None]:
    experiment = read_experiment(data, settings)
    return marking.split_marker(await make_plan(experiment), experiment.marker)


async def _grading_plan(logs: Data, options: Mapping[str, Any]) -> Plan:
    return await plan_grading(validated(Grading, {"data": logs, **options}))


def _within(plan: Plan, scope: Scope) -> Scope:
    arms, questions = [arm.name for arm in plan.arms], [q.id for q in plan.questions]
    return dataclasses.replace(scope, arms=arms, questions=questions)


async def _carry_out(plan: Plan, progress: bool) -> Path:
    with Progress(progress) as bar:
        await execute(plan, bar)
    return plan.folder
