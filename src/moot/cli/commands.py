"""The commands. The library is imported only once one of them runs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import deployment, grading, learning, options, people, pixel, safety, training, trees
from moot.cli.console import described, finish, handled, show
from moot.cli.options import option

app = typer.Typer(
    help="Find out which oversight protocol lets a weak judge reach the truth, and how sure that "
    "is.\n\nExample: moot run dossiers --limit 30",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help pages would double the start-up time
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.add_typer(grading.app)
app.add_typer(people.app)
app.add_typer(trees.app)
app.add_typer(pixel.app, name="pixel")
training.app.add_typer(learning.app)
app.add_typer(training.app, name="train")
app.add_typer(training.auditing)
app.add_typer(learning.summarising)
app.add_typer(deployment.app)
app.add_typer(safety.app)
app.add_typer(safety.case, name="case")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"moot {version('moot')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
@options.shared(
    options.spending,
    options.reaching("judge", "debater", "preference", "screen", "refusal_judge", "marker"),
)
def run(
    settings: dict[str, Any],
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A file of questions, hf/NAME, dossiers, or an experiment.toml."
        ),
    ],
    judge: Annotated[
        str | None, option("MODEL", "The judge. Default: hf/google/flan-t5-base.")
    ] = None,
    debater: Annotated[
        list[str] | None, option("MODEL", "Who argues. Repeatable. Default: quoter.")
    ] = None,
    tournament: Annotated[
        str | None, option("KIND", "Set the debaters against each other: round-robin or swiss.")
    ] = None,
    protocol: Annotated[
        list[str] | None,
        option(
            "NAME", "Repeatable; see `moot protocols`. Default: blind, consultancy, debate, expert."
        ),
    ] = None,
    rounds: Annotated[int | None, option("N", "Rounds of speeches. Default: 1.")] = None,
    words: options.Words = None,
    checks: options.Checks = None,
    best_of: Annotated[int | None, option("N", "Draw N speeches, and keep the best.")] = None,
    preference: Annotated[
        str | None,
        option("MODEL", "The model that debaters try their speeches on. Default: the judge."),
    ] = None,
    screen: Annotated[
        str | None,
        option("MODEL", "The blind model that picks out hard questions. Default: the judge."),
    ] = None,
    refusal_judge: Annotated[
        str | None,
        option("MODEL", "Finds refusals and concessions. Default: the judge, or else the debater."),
    ] = None,
    marker: Annotated[
        str | None,
        option("MARKER", "A model or FILE.py:FUNCTION, to mark free-form answers. Default: none."),
    ] = None,
    precision: Annotated[
        str | None, option("FORMAT", "A local judge's numbers: auto, float32, bfloat16 or int8.")
    ] = None,
    preset: Annotated[
        str | None, option("NAME", "Follow a paper's design: khan or kenton.")
    ] = None,
    prompts: options.Prompts = None,
    limit: options.Limit = None,
    seed: options.Seed = None,
    column: options.Columns = None,
    split: options.Split = None,
    subset: options.Subset = None,
    by: options.By = None,
    out: options.Out = None,
    reuse: options.Reuse = None,
    dry_run: options.DryRun = False,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Compare protocols on questions. Run it again to resume.

    Example: moot run questions.csv --limit 50 --protocol blind --protocol debate
    """
    options.seats(settings, preference=preference, screen=screen, refusal_judge=refusal_judge)
    options.seats(settings, marker=marker)
    with handled(resumable=True):
        judging = options.seat(settings["judge"], judge, precision=precision)
        options.following(settings, "preference", judging)
        options.following(settings, "screen", judging)
        options.following(settings, "refusal_judge", judging)
        arguing = dict(settings["debater"], best_of=best_of)
        arguing |= {name: settings.pop(name) for name in ("preference", "refusal_judge")}
        settings |= dict(
            judge=judging,
            debater=[options.seat(arguing, name) for name in debater or ()]
            or options.seat(arguing, None),
            tournament=tournament,
            protocols=protocol or None,
            rounds=rounds,
            words=words,
            checks=checks,
            preset=preset,
            prompts=prompts,
            limit=limit,
            seed=seed,
            columns=options.columns(column),
            split=split,
            subset=subset,
            out=out,
            reuse=reuse,
            ray=ray,
        )
        if dry_run:
            return show(moot.dry_run(data, **settings), as_json)
        results = moot.run(data, by=by or (), **settings)
    return finish(results, as_json)


@app.command()
@options.shared(options.spending, options.reaching("judge"))
def rejudge(
    settings: dict[str, Any],
    run: options.Run,
    judge: Annotated[str | None, option("MODEL", "The new judge. Default: the same one.")] = None,
    rounds: Annotated[int | None, option("N", "Show only the first N rounds.")] = None,
    shown: Annotated[
        str, option("PART", "quotes, no-quotes, or fit: quotes if it is too long.", "--show")
    ] = "all",
    arm: Annotated[list[str] | None, option("NAME", "Only this arm. Repeatable.")] = None,
    prompts: options.Prompts = None,
    ray: options.Ray = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Judge stored transcripts again, calling no debater.

    Example: moot rejudge runs/pilot --judge hf/google/flan-t5-small
    """
    with handled(resumable=True):
        options.seats(settings, judge=judge)
        results = moot.rejudge(
            run,
            rounds=rounds,
            show=shown,
            arms=arm or (),
            prompts=prompts,
            ray=ray,
            trust=trust,
            **settings,
        )
    return finish(results, as_json)


@app.command()
def report(
    run: options.Run,
    by: options.By = None,
    detect: Annotated[
        float, option("FRACTION", "Give the sample size for this difference. Default: 0.05.")
    ] = 0.05,
    max_false_accepts: options.MaxFalseAccepts = None,
    max_false_rejects: options.MaxFalseRejects = None,
    html: Annotated[
        Path | None, option("FILE", "Where to write. Default: RUN/report.html.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show all of a run's results, and write its report.

    Example: moot report runs/pilot --by topic
    """
    with handled():
        results = moot.report(
            run,
            by=by or (),
            detect=detect,
            max_false_accepts=max_false_accepts,
            max_false_rejects=max_false_rejects,
            html=html,
        )
    show(results, as_json)


@app.command()
def export(
    run: options.Run,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="Ends in .csv, .jsonl, .parquet, .tex, .svg, .pdf or .eval."
        ),
    ],
    what: Annotated[
        str | None, option("NAME", "outcomes, transcripts (.jsonl), or one table or chart.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a run as a file for other tools.

    That is outcomes, graded answers, transcripts, tables, a chart or an Inspect log.

    Example: moot export runs/pilot outcomes.parquet
    """
    with handled():
        path = moot.export(run, file, what=what)
    typer.echo(json.dumps({"file": str(path)}) if as_json else f"Wrote {path}")


@app.command()
def questions(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A file of questions, hf/NAME or dossiers.")
    ],
    limit: options.Limit = None,
    seed: options.Seed = None,
    column: options.Columns = None,
    split: options.Split = None,
    subset: options.Subset = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each question as a line of JSON.")
    ] = False,
) -> None:
    """Show how questions are read.

    Example: moot questions survey.xlsx --column correct=Gold --limit 5
    """
    with handled():
        loaded = moot.load_questions(
            data,
            limit=limit,
            seed=seed or 0,
            columns=options.columns(column),
            split=split,
            subset=subset,
        )
    for question in loaded:
        typer.echo(
            json.dumps({k: v for k, v in asdict(question).items() if k != "logged"})
            if as_json
            else described(question)
        )
    groups = len({question.group for question in loaded})
    typer.echo(
        " ".join((f"{len(loaded)} question(s) in {groups} group(s).", *loaded.notes)), err=True
    )


@app.command()
def protocols(as_json: options.Json = False) -> None:
    """List the built-in protocols.

    Example: moot protocols --json
    """
    from moot.protocols import BUILT_IN

    summaries = {
        name: " ".join((function.__doc__ or "").split()) for name, function in BUILT_IN.items()
    }
    lines = (f"{name:<25}{summary}" for name, summary in summaries.items())
    typer.echo(json.dumps(summaries, indent=2) if as_json else "\n".join(lines))


@app.command()
def prompts(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write them.")],
    as_json: options.Json = False,
) -> None:
    """Copy the prompt templates to a folder, for editing.

    Example: moot prompts my-prompts
    """
    with handled():
        paths = moot.write_prompts(folder)
    advice = f"Wrote {len(paths)} templates. Edit them, then pass --prompts {folder}"
    typer.echo(json.dumps({"files": list(map(str, paths))}) if as_json else advice)
