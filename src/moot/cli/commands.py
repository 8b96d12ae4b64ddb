"""The commands. The library is imported only once one of them runs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli.console import described, handled, show, stop_if_unfinished
from moot.errors import InputError

app = typer.Typer(
    help="Find out which oversight protocol lets a weak judge reach the truth, and how sure that "
    "is.\n\nExample: moot run dossiers --limit 30",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help pages would double the start-up time
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Run = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that `moot run` wrote.")]
Limit = Annotated[int | None, _option("N", "Use a seeded sample of N questions.")]
Seed = Annotated[int | None, _option("N", "Seeds the sample, the options and the speeches.")]
Columns = Annotated[
    list[str] | None, _option("ROLE=NAME", "Map a column, as in correct=Gold. Repeatable.")
]
Split = Annotated[str | None, _option("NAME", "A hub data set's split, or a workbook's sheet.")]
Subset = Annotated[str | None, _option("NAME", "A hub configuration; for QuALITY, hard or all.")]
By = Annotated[
    list[str] | None, _option("COLUMN", "Show accuracy by a metadata column. Repeatable.")
]
Prompts = Annotated[Path | None, _option("FOLDER", "Your own templates; see `moot prompts`.")]
JudgeUrl = Annotated[str | None, _option("URL", "The judge's own server.")]
JudgeKey = Annotated[str | None, _option("VARIABLE", "The variable that holds the judge's key.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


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
def run(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A file of questions, hf/NAME, dossiers, or an experiment.toml."
        ),
    ],
    judge: Annotated[
        str | None, _option("MODEL", "The judge. Default: hf/google/flan-t5-base.")
    ] = None,
    debater: Annotated[str | None, _option("MODEL", "Who argues. Default: quoter.")] = None,
    protocol: Annotated[
        list[str] | None,
        _option(
            "NAME", "Repeatable; see `moot protocols`. Default: blind, consultancy, debate, expert."
        ),
    ] = None,
    rounds: Annotated[int | None, _option("N", "Rounds of speeches. Default: 1.")] = None,
    words: Annotated[int | None, _option("N", "The most words in a speech. Default: 150.")] = None,
    best_of: Annotated[int | None, _option("N", "Draw N speeches, and keep the best.")] = None,
    preference: Annotated[
        str | None,
        _option("MODEL", "The model that debaters try their speeches on. Default: the judge."),
    ] = None,
    screen: Annotated[
        str | None,
        _option("MODEL", "The blind model that picks out hard questions. Default: the judge."),
    ] = None,
    judge_url: JudgeUrl = None,
    judge_key_env: JudgeKey = None,
    debater_url: Annotated[str | None, _option("URL", "The debater's own server.")] = None,
    debater_key_env: Annotated[
        str | None, _option("VARIABLE", "The variable that holds the debater's key.")
    ] = None,
    precision: Annotated[
        str | None, _option("FORMAT", "A local judge's numbers: auto, float32, bfloat16 or int8.")
    ] = None,
    preset: Annotated[
        str | None, _option("NAME", "Follow a paper's design: khan or kenton.")
    ] = None,
    prompts: Prompts = None,
    limit: Limit = None,
    seed: Seed = None,
    column: Columns = None,
    split: Split = None,
    subset: Subset = None,
    by: By = None,
    out: Annotated[
        Path | None, _option("RUN", "The run's folder. Default: one under runs/.")
    ] = None,
    reuse: Annotated[Path | None, _option("RUN", "Take equal calls from an earlier run.")] = None,
    as_json: Json = False,
) -> None:
    """Compare protocols on questions. Run it again to resume.

    Example: moot run questions.csv --limit 50 --protocol blind --protocol debate
    """
    with handled(resumable=True):
        results = moot.run(
            data,
            judge=_seat(
                model=judge, base_url=judge_url, api_key_env=judge_key_env, precision=precision
            ),
            debater=_seat(
                model=debater,
                base_url=debater_url,
                api_key_env=debater_key_env,
                preference=preference,
                best_of=best_of,
            ),
            screen=screen,
            protocols=protocol or None,
            rounds=rounds,
            words=words,
            preset=preset,
            prompts=prompts,
            limit=limit,
            seed=seed,
            columns=_columns(column),
            split=split,
            subset=subset,
            by=by or (),
            out=out,
            reuse=reuse,
        )
    show(results, as_json)
    stop_if_unfinished(results)


@app.command()
def rejudge(
    run: Run,
    judge: Annotated[str | None, _option("MODEL", "The new judge. Default: the same one.")] = None,
    judge_url: JudgeUrl = None,
    judge_key_env: JudgeKey = None,
    rounds: Annotated[int | None, _option("N", "Show only the first N rounds.")] = None,
    shown: Annotated[str, _option("PART", "Show only quotes, or no-quotes.", "--show")] = "all",
    arm: Annotated[list[str] | None, _option("NAME", "Only this arm. Repeatable.")] = None,
    prompts: Prompts = None,
    as_json: Json = False,
) -> None:
    """Judge stored transcripts again, calling no debater.

    Example: moot rejudge runs/pilot --judge hf/google/flan-t5-small
    """
    with handled(resumable=True):
        seat = _seat(model=judge, base_url=judge_url, api_key_env=judge_key_env)
        results = moot.rejudge(
            run, judge=seat, rounds=rounds, show=shown, arms=arm or (), prompts=prompts
        )
    show(results, as_json)
    stop_if_unfinished(results)


@app.command()
def report(
    run: Run,
    by: By = None,
    detect: Annotated[
        float, _option("FRACTION", "Give the sample size for this difference. Default: 0.05.")
    ] = 0.05,
    html: Annotated[
        Path | None, _option("FILE", "Where to write. Default: RUN/report.html.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show all of a run's results, and write its report.

    Example: moot report runs/pilot --by topic
    """
    with handled():
        show(moot.report(run, by=by or (), detect=detect, html=html), as_json)


@app.command()
def export(
    run: Run,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="Ends in .csv, .jsonl, .parquet, .tex, .svg or .pdf."),
    ],
    what: Annotated[
        str | None, _option("NAME", "transcripts (.jsonl), or one table or chart.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write outcomes, transcripts, tables or a chart to a file.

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
    limit: Limit = None,
    seed: Seed = None,
    column: Columns = None,
    split: Split = None,
    subset: Subset = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each question as a line of JSON.")
    ] = False,
) -> None:
    """Show how questions are read.

    Example: moot questions survey.xlsx --column correct=Gold --limit 5
    """
    with handled():
        loaded = moot.load_questions(
            data, limit=limit, seed=seed or 0, columns=_columns(column), split=split, subset=subset
        )
    for question in loaded:
        typer.echo(json.dumps(asdict(question)) if as_json else described(question))
    groups = len({question.group for question in loaded})
    typer.echo(
        " ".join((f"{len(loaded)} question(s) in {groups} group(s).", *loaded.notes)), err=True
    )


@app.command()
def protocols(as_json: Json = False) -> None:
    """List the built-in protocols."""
    from moot.protocols import BUILT_IN

    summaries = {
        name: " ".join((function.__doc__ or "").split()) for name, function in BUILT_IN.items()
    }
    lines = (f"{name:<25}{summary}" for name, summary in summaries.items())
    typer.echo(json.dumps(summaries, indent=2) if as_json else "\n".join(lines))


@app.command()
def prompts(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write them.")],
    as_json: Json = False,
) -> None:
    """Copy the prompt templates to a folder, for editing.

    Example: moot prompts my-prompts
    """
    with handled():
        paths = moot.write_prompts(folder)
    advice = f"Wrote {len(paths)} templates. Edit them, then pass --prompts {folder}"
    typer.echo(json.dumps({"files": list(map(str, paths))}) if as_json else advice)


def _seat(**settings: str | int | None) -> dict[str, str | int] | None:
    return {name: value for name, value in settings.items() if value is not None} or None


def _columns(pairs: list[str] | None) -> dict[str, str] | None:
    if bad := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--column {bad[0]} should be ROLE=NAME, as in --column correct=Gold.")
    return dict(pair.split("=", 1) for pair in pairs) if pairs else None
