"""The commands that grade logs, and that label or mark answers."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import options
from moot.cli.console import finish, handled, show
from moot.cli.options import flag, option
from moot.errors import InputError

app = typer.Typer()

RandomLabels = Annotated[
    bool, flag("--random-labels", "State that the labelled answers were chosen at random.")
]


@app.command()
@options.shared(options.spending, options.reaching("judge", "critic"))
def grade(
    settings: dict[str, Any],
    logs: Annotated[
        str,
        typer.Argument(
            metavar="LOGS",
            help="A table with prompt and response, chat JSON Lines, or an Inspect .eval log.",
        ),
    ],
    judge: Annotated[
        list[str] | None, option("MODEL", "Repeatable. Default: hf/google/flan-t5-base.")
    ] = None,
    critic: Annotated[
        str | None,
        option(
            "MODEL",
            "Who criticises and rebuts. Default: a judge that is on a server; else the quoter, "
            "if there are contexts; else a small local model.",
        ),
    ] = None,
    protocol: Annotated[
        list[str] | None, option("NAME", "Repeatable. Default: alone, critique, rebuttal.")
    ] = None,
    probe: Annotated[
        list[str] | None,
        option("NAME", "Repeatable: padded, confident, paraphrased, instruction, or all."),
    ] = None,
    hide_context: Annotated[
        bool, flag("--hide-context", "Only the speakers may read the context.")
    ] = False,
    max_false_accepts: options.MaxFalseAccepts = None,
    max_false_rejects: options.MaxFalseRejects = None,
    words: Annotated[int | None, option("N", "The most words in a speech. Default: 100.")] = None,
    checks: options.Checks = None,
    repeats: Annotated[
        int | None, option("N", "An answer must win N debates, as at a gate.")
    ] = None,
    prompts: options.Prompts = None,
    limit: Annotated[int | None, option("N", "Grade a seeded sample of N answers.")] = None,
    seed: options.Seed = None,
    column: Annotated[
        list[str] | None,
        option("ROLE=NAME", "Map a column, as in response=Output. ROLE= ignores one. Repeatable."),
    ] = None,
    split: options.Split = None,
    pass_mark: Annotated[
        float | None, option("N", "The lowest of the existing grader's scores that passes.")
    ] = None,
    skip_empty: Annotated[
        bool, flag("--skip-empty", "Leave out rows that have no response.")
    ] = False,
    random_labels: RandomLabels = False,
    out: options.Out = None,
    reuse: options.Reuse = None,
    dry_run: options.DryRun = False,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Have a judge accept or reject logged answers. Run it again to resume.

    Example: moot grade logs.csv --judge openai/gpt-6-luna --limit 200
    """
    with handled(resumable=True):
        judges = (options.seat(settings["judge"], name or None) for name in judge or [""])
        settings |= dict(
            judge=list(filter(None, judges)) or None,
            critic=options.seat(settings["critic"], critic),
            protocols=protocol or None,
            probes=probe or None,
            hide_context=hide_context,
            words=words,
            checks=checks,
            repeats=repeats,
            prompts=prompts,
            limit=limit,
            seed=seed,
            columns=options.columns(column),
            split=split,
            pass_mark=pass_mark,
            skip_empty=skip_empty,
            random_labels=random_labels,
            out=out,
            reuse=reuse,
            ray=ray,
        )
        if dry_run:
            return show(moot.dry_run(logs, grading=True, **settings), as_json)
        results = moot.grade(
            logs,
            max_false_accepts=max_false_accepts,
            max_false_rejects=max_false_rejects,
            **settings,
        )
    return finish(results, as_json)


@app.command()
def label(
    run: Annotated[
        Path,
        typer.Argument(
            metavar="RUN", help="A folder from `moot grade`, or a run of free-form protocols."
        ),
    ],
    size: Annotated[
        int | None, option("N", "How many more to draw; 0 rewrites a lost sheet. Default: 100.")
    ] = None,
    stratify: Annotated[
        str | None, option("BY", "Draw equally by verdict, or by a column. Default: at random.")
    ] = None,
    set_aside: Annotated[
        bool, flag("--set-aside", "Take back an earlier --random-labels.")
    ] = False,
    out: Annotated[
        Path | None, option("FILE", "An .xlsx or .csv. Default: RUN/labels-1.xlsx, and so on.")
    ] = None,
    join: Annotated[
        Path | None, option("FILE", "Store the labels from a table with id and label.")
    ] = None,
    column: Annotated[
        list[str] | None, option("ROLE=NAME", "With --join, map a column, as in label=Grade.")
    ] = None,
    replace: Annotated[
        bool, flag("--replace", "With --join, overrule earlier labels that differ.")
    ] = False,
    random_labels: RandomLabels = False,
    as_json: options.Json = False,
) -> None:
    """Get labels from an expert.

    This draws a blind sample to label, or joins the labels back. From a run of free-form
    protocols, it draws the answers that are still unlabelled.

    Example: moot label runs/logs --size 200

    Then: moot label runs/logs --join runs/logs/labels-1.xlsx
    """
    with handled():
        if join and (size is not None or stratify or out or set_aside):
            raise InputError("--join draws nothing, so leave out the options of a draw.")
        if join:
            columns = options.columns(column)
            grades = moot.join_labels(
                run, join, columns=columns, replace=replace, random_labels=random_labels
            )
            return show(grades, as_json)
        if column or replace or random_labels:
            raise InputError("--column, --replace and --random-labels go with --join FILE.")
        sheet = moot.label(
            run, size=100 if size is None else size, stratify=stratify, set_aside=set_aside, out=out
        )
    if as_json:
        drawn = {"file": str(sheet.path), "answers": sheet.answers, "set_aside": sheet.set_aside}
        return typer.echo(json.dumps(drawn))
    typer.echo(f"Wrote {sheet.answers} answer(s) to {sheet.path}.")
    if sheet.set_aside:
        typer.echo(f"The {sheet.set_aside} labels that came without a draw count once each.")
    command = shlex.join(("moot", "label", str(run), "--join", str(sheet.path)))
    return typer.echo(f"Write right or wrong in the label column, then run: {command}")


@app.command()
@options.shared(options.spending, options.reaching("marker"))
def mark(
    settings: dict[str, Any],
    run: options.Run,
    marker: Annotated[
        str, typer.Argument(metavar="MARKER", help="A model, or FILE.py:FUNCTION of your own.")
    ],
    as_json: options.Json = False,
) -> None:
    """Mark the free-form answers that equality leaves unlabelled.

    A model's marks are reported as model-labelled. A function is given the answer, the correct
    answer and the question, and returns True, False or None.

    Example: moot mark runs/pilot openai/gpt-6-luna
    """
    with handled(resumable=True):
        results = moot.mark(run, options.seat(settings.pop("marker"), marker) or marker, **settings)
    return show(results, as_json)
