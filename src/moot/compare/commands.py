"""The commands that compare protocols. Each imports its work late, so that help is quick."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.command import Output, command, finished
from moot.compare.config import MarkConfig, PromptsConfig, QuestionsConfig, RejudgeConfig, RunConfig
from moot.config import Config
from moot.errors import InputError
from moot.files import one_line, replacing
from moot.tasks import run_blocking

if TYPE_CHECKING:
    from moot.compare.results import Results
    from moot.datasets import QuestionSet
    from moot.records import Question
    from moot.reporting.forecast import Forecast


def forecast(config: RunConfig) -> Forecast:
    from moot.compare.marking import split_marker
    from moot.compare.plan import make_plan
    from moot.reporting.forecast import dry_run

    plan, _ = split_marker(run_blocking(make_plan(config)), config.marker)
    return run_blocking(dry_run(plan))


@command(RunConfig, show=finished, resumable=True, dry_run=forecast)
def run(config: RunConfig) -> Results:
    """Compare protocols on questions. Run it again to resume.

    Several judges, debaters, numbers of rounds, or values of a model's setting make a grid, with an
    arm for each combination. The results cover the questions and protocols that were
    asked for this time.
    """
    from moot.compare.experiment import run_experiment

    return run_blocking(run_experiment(config))


@command(RunConfig)
async def run_async(config: RunConfig) -> Results:
    """Compare protocols as `moot.run` does, for code that would rather await the results."""
    from moot.compare.experiment import run_experiment

    return await run_experiment(config)


@command(RejudgeConfig, show=finished, resumable=True)
def rejudge(config: RejudgeConfig) -> Any:
    """Judge a run's stored transcripts again, adding new arms to it and calling no debater.

    The results are of the same class as those of the command that made the run.
    """
    from moot.compare.rejudging import plan_rejudging
    from moot.reporting.overview import Scope
    from moot.reporting.results import Reported
    from moot.runs.execute import execute
    from moot.runs.progress import Progress

    with Progress(config.progress) as progress:
        run_blocking(execute(plan := plan_rejudging(config), progress))
    return Reported.of(config.run, Scope(added=[arm.name for arm in plan.arms]))


@command(MarkConfig, resumable=True)
def mark(config: MarkConfig) -> Results:
    """Mark the free-form answers that equality leaves unlabelled, and report again.

    A model's marks are reported as model-labelled.
    """
    from moot.compare.marking import load_marker, mark_run
    from moot.compare.results import Results
    from moot.runs.progress import Progress

    with Progress(config.progress) as progress:
        run_blocking(mark_run(config.run, load_marker(config.marker, config), progress))
    return Results.of(config.run)


def _listed_questions(loaded: QuestionSet, _: Config) -> Output:
    rows = [{k: v for k, v in asdict(each).items() if k != "logged"} for each in loaded]
    count = f"{len(loaded)} question(s) in {len({each.group for each in loaded})} group(s)."
    text = "\n".join(map(_described, loaded))
    return Output(text, rows, lines=True, note=" ".join((count, *loaded.notes)))


def _described(question: Question) -> str:
    from moot.core.words import word_count

    lines = [f"{question.id}  {question.question}"]
    for index, option in enumerate(question.options):
        lines.append(f"  {'correct  ' if index == question.answer else 'incorrect'}  {option}")
    if question.passage:
        words, count = question.passage.split(), word_count(question.passage)
        start = " ".join(words[:12]) + " ..." * bool(words[12:])
        lines.append(f"  passage    ({count} words) {start}")
    return "\n".join(map(one_line, lines)) + "\n"


@command(QuestionsConfig, show=_listed_questions)
def questions(config: QuestionsConfig) -> QuestionSet:
    """Show how questions are read. As JSON, each question is one line."""
    from moot.datasets import load_questions

    return load_questions(config.data, **config.model_dump(exclude={"data"}))


def _listed_protocols(summaries: dict[str, str], _: Config) -> Output:
    return Output("\n".join(f"{name:<25}{text}" for name, text in summaries.items()), summaries)


@command(Config, show=_listed_protocols)
def protocols(_: Config) -> dict[str, str]:
    """List the built-in protocols, each with its description."""
    from moot.protocols import BUILT_IN

    return {name: " ".join((each.__doc__ or "").split()) for name, each in BUILT_IN.items()}


def _written(paths: list[Path], config: PromptsConfig) -> Output:
    advice = f"Wrote {len(paths)} templates. Edit them, then pass --prompts {config.folder}"
    return Output(advice, {"files": paths})


@command(PromptsConfig, show=_written)
def write_prompts(config: PromptsConfig) -> list[Path]:
    """Copy the built-in prompt templates to a folder, where you can edit them."""
    from moot.core.prompting import SUFFIX, default_templates

    texts = {config.folder / (name + SUFFIX): text for name, text in default_templates().items()}
    if existing := [path for path in texts if path.exists()]:
        raise InputError(f"{existing[0]} already exists. Choose a new folder.")
    for path, text in texts.items():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return list(texts)
