"""The commands that grade logs and label answers. Each imports its work late, for quick help."""

import inspect
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from moot.command import Output, command, finished
from moot.compare import commands as compare
from moot.compare.config import RunConfig
from moot.config import Source
from moot.errors import InputError
from moot.grading.config import DrawOrJoinConfig, GradeConfig, JoinConfig, LabelConfig
from moot.tasks import run_blocking

if TYPE_CHECKING:
    from moot.grading.results import Grades
    from moot.reporting.forecast import Forecast
    from moot.runs.plan import Plan
    from moot.runs.sheets import Sheet


def _plan(config: GradeConfig) -> Plan:
    """Returns the plan for a log of pairs, or else for one of single answers."""
    from moot.grading.plan import plan_grading
    from moot.preferences.columns import pair_table
    from moot.preferences.plan import plan_pairs

    if isinstance(config.logs, Iterator):
        config = config.model_copy(update={"logs": list(config.logs)})
    pairs = pair_table(config.logs, config.columns, config.split)
    return run_blocking(plan_pairs(pairs, config) if pairs else plan_grading(config))


def _forecast(config: GradeConfig) -> Forecast:
    from moot.reporting import forecast

    return run_blocking(forecast.dry_run(_plan(config)))


@command(GradeConfig, show=finished, resumable=True, dry_run=_forecast)
def grade(config: GradeConfig) -> Grades | Any:
    """Have a judge accept or reject logged answers, alone and with a critic's help.

    Run it again to resume. The limits that are given set the exit status. In a log with two
    responses a row, the judge picks the better one.
    """
    from moot.grading.report.limits import deciding_arm
    from moot.reporting.overview import Scope
    from moot.reporting.results import Reported
    from moot.runs.execute import execute
    from moot.runs.progress import Progress

    plan = _plan(config)
    scope = Scope(by=tuple(config.by), **config.limits()).within(plan)
    # A mistyped name is refused before any call is paid for.
    scope.columns(plan.questions.questions)
    deciding_arm(config.decide_by, {arm.name: arm.settings() for arm in plan.arms})
    with Progress(config.progress) as progress:
        run_blocking(execute(plan, progress))
    return Reported.of(plan.folder, scope)


def dry_run(data: Source, *, grading: bool = False, **settings: Any) -> Forecast:
    """Estimate the calls, tokens and cost that a run has still to spend.

    It takes the settings of `moot.run`, or with `grading` those of `moot.grade`. It calls no model
    and writes nothing. A marker's calls are not counted, since they depend on the answers.
    """
    if grading:
        return _forecast(GradeConfig.parse({"logs": data, **settings}))
    return compare.forecast(RunConfig.parse({"data": data, **settings}))


def _signature_of_dry_run() -> inspect.Signature:
    """Spells out its keywords, for `help` and for notebooks."""
    ran, graded = (inspect.signature(each).parameters for each in (compare.run, grade))
    switch = inspect.Parameter("grading", inspect.Parameter.KEYWORD_ONLY, default=False)
    more = (each for name, each in graded.items() if name not in ran and name != "logs")
    return inspect.Signature([*ran.values(), switch, *more], return_annotation="Forecast")


vars(dry_run).update(__signature__=_signature_of_dry_run())


@command(LabelConfig)
def label(config: LabelConfig) -> Sheet:
    """Draw a blind sample of a run's answers, and write it to a sheet for an expert.

    From a run of free-form protocols, this draws the answers that are still unlabelled.
    """
    from moot.compare import expert_marking, marking
    from moot.grading.labelling import draw_sheet

    if not marking.has_free_form(config.run):
        return draw_sheet(config.run, config.size, config.stratify, config.set_aside, config.out)
    if config.stratify or config.set_aside:
        raise InputError("`stratify` and `set_aside` are for a folder from `moot grade`.")
    return expert_marking.draw_sheet(config.run, config.size, config.out)


@command(JoinConfig)
def join_labels(config: JoinConfig) -> Any:
    """Store an expert's labels in a run, and return its `Grades` or `Results` again."""
    from moot.compare import expert_marking, marking
    from moot.grading import labelling
    from moot.reporting.results import Reported

    given = config.run, config.labels, config.columns, config.replace
    if not marking.has_free_form(config.run):
        labelling.join_labels(*given, config.random_labels)
    elif config.random_labels:
        raise InputError("`random_labels` is for a folder from `moot grade`.")
    else:
        expert_marking.join_labels(*given)
    return Reported.of(config.run)


def _drawn_or_joined(result: Any, config: DrawOrJoinConfig) -> Output:
    if config.join:
        return Output(result)
    sheet: Sheet = result
    next_step = shlex.join(("moot", "label", str(config.run), "--join", str(sheet.path)))
    lines = [f"Wrote {sheet.answers} answer(s) to {sheet.path}."]
    if sheet.set_aside:
        lines.append(f"The {sheet.set_aside} labels that came without a draw count once each.")
    lines.append(f"Write right or wrong in the label column, then run: {next_step}")
    drawn = {"file": sheet.path, "answers": sheet.answers, "set_aside": sheet.set_aside}
    return Output("\n".join(lines), drawn)


@command(DrawOrJoinConfig, show=_drawn_or_joined)
def draw_or_join(config: DrawOrJoinConfig) -> Any:
    """Draw a blind sample for an expert to label, or with `join` store the labels.

    From a run of free-form protocols, this draws the answers that are still unlabelled.
    """
    given = config.model_dump(exclude_unset=True, exclude={"join"})
    if not config.join:
        if given.keys() - LabelConfig.model_fields.keys():
            raise InputError("`columns`, `replace` and `random_labels` go with `join`.")
        return label(**given)
    if given.keys() - JoinConfig.model_fields.keys():
        raise InputError("`join` draws nothing, so leave out the options of a draw.")
    return join_labels(labels=config.join, **given)
