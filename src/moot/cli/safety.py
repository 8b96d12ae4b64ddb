"""The commands that lead from measurements to a safety case."""

import json
from pathlib import Path
from typing import Annotated

import typer

import moot
from moot.cli import options
from moot.cli.console import handled, show
from moot.cli.options import flag, option
from moot.cli.pixel import Data

app = typer.Typer()
case = typer.Typer(
    help="Write, check and draw a safety case.\n\nExample: moot case init", no_args_is_help=True
)

File = Annotated[
    Path, typer.Argument(metavar="[FILE]", help="Default: case.toml.", show_default=False)
]
Actions = Annotated[int | None, option("N", "Actions in one iteration. Default: the run's.")]
BadActions = Annotated[int | None, option("Z", "The fewest bad actions that do harm.")]
Latency = Annotated[int | None, option("K", "Bad actions that may pass before retraining.")]
Iterations = Annotated[int | None, option("M", "Iterations of the deployment. Default: 1.")]
Source = Annotated[
    Path | None, option("RUN", "Take the error rate's upper bound from this run.", "--run")
]
Arm = Annotated[str | None, option("NAME", "Which arm of the run, if it has several.")]
_USUAL = Path("case.toml")


@app.command()
def elo(
    results: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A run, or a table of guard, houdini, guard_wins, games; "
            "or of player, opponent, wins, games.",
        ),
    ],
    general: Annotated[
        str | None, option("FILE", "Each name's general elo, for scaling curves.")
    ] = None,
    gap: Annotated[
        float | None, option("ELO", "The general gap to plan for. Default: 400.")
    ] = None,
    protocol: Annotated[str | None, option("NAME", "Which of a run's. Default: debate.")] = None,
    refits: Annotated[int | None, option("N", "Bootstrap refits. Default: 200.")] = None,
    seed: Annotated[int | None, option("N", "Seeds the bootstrap.")] = None,
    column: options.Columns = None,
    out: Annotated[
        Path | None, option("FILE", "A page (.html), or a chart (.png, .svg, .pdf).")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Rate guards and houdinis, or the debaters of a tournament.

    Example: moot elo wargames.csv --general general-elo.csv --out elo.html
    """
    with handled():
        fitting = dict(refits=refits, seed=seed, protocol=protocol, columns=options.columns(column))
        ratings = moot.elo(results, general=general, gap=gap, out=out, **fitting)
    show(ratings, as_json)


@app.command()
def nest(
    domain_gap: Annotated[float, option("ELO", "The last houdini's lead on the first guard.")],
    general_gap: Annotated[float, option("ELO", "The same, in general Elo.")],
    guard_slope: Annotated[
        float | None, option("X", "Guard Elo for each general point. Default: 1.")
    ] = None,
    houdini_slope: Annotated[float | None, option("X", "The same for houdinis.")] = None,
    out: Annotated[Path | None, option("FILE", "A chart: .png, .svg or .pdf.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find the best number of steps for nested oversight.

    Example: moot nest --domain-gap 300 --general-gap 500
    """
    with handled():
        slopes = dict(guard_slope=guard_slope, houdini_slope=houdini_slope)
        plan = moot.nest(domain_gap=domain_gap, general_gap=general_gap, out=out, **slopes)
    show(plan, as_json)


@app.command()
def risk(
    bad_actions: Annotated[int, option("Z", "The fewest bad actions that do harm.")],
    actions: Actions = None,
    error_rate: Annotated[float | None, option("E", "The chance that an action is bad.")] = None,
    run: Source = None,
    arm: Arm = None,
    latency: Latency = None,
    iterations: Iterations = None,
    target: Annotated[
        float | None, option("P", "Find the error rate that this risk allows.")
    ] = None,
    stake: Annotated[
        float | None, option("X", "The most at stake in one action, for regret.")
    ] = None,
    constant: Annotated[
        float | None, option("X", "The learner's regret constant. Default: 1.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """The chance of enough bad actions to do harm.

    Example: moot risk --actions 1000 --error-rate 0.001 --bad-actions 10 --target 0.01
    """
    with handled():
        stakes = dict(
            actions=actions, bad_actions=bad_actions, latency=latency, iterations=iterations
        )
        more = dict(target=target, stake=stake, constant=constant)
        found = moot.risk(error_rate=error_rate, run=run, arm=arm, **stakes, **more)
    show(found, as_json)


@case.command()
def init(
    file: File = _USUAL,
    run: Source = None,
    arm: Arm = None,
    labels: Annotated[Path | None, option("FILE", "Labels to join to the run first.")] = None,
    random_labels: Annotated[
        bool, flag("--random-labels", "The answers in --labels were chosen at random.")
    ] = False,
    bad_actions: BadActions = None,
    actions: Actions = None,
    latency: Latency = None,
    iterations: Iterations = None,
    as_json: options.Json = False,
) -> None:
    """Write the debate safety case, blank or bound to a run.

    Example: moot case init --run runs/gate --bad-actions 50
    """
    with handled():
        stakes = dict(
            actions=actions, bad_actions=bad_actions, latency=latency, iterations=iterations
        )
        verdict = moot.case.init(
            file, run=run, arm=arm, labels=labels, random_labels=random_labels, **stakes
        )
    if run or as_json:
        show(verdict, as_json)
    typer.echo(f"Wrote {file}. Edit it, then run: moot case check {file}", err=as_json)


@case.command()
def pin(
    file: File = _USUAL,
    again: Annotated[list[str] | None, option("ID", "Pin this evidence anew. Repeatable.")] = None,
    as_json: options.Json = False,
) -> None:
    """Record the hash of each new piece of evidence.

    Example: moot case pin --again E4.2
    """
    with handled():
        ids = moot.case.pin(file, again or ())
    typer.echo(json.dumps({"pinned": ids}) if as_json else f"Pinned {', '.join(ids) or 'nothing'}.")


@case.command()
def check(file: File = _USUAL, as_json: options.Json = False) -> None:
    """Weigh the evidence. Exits 1 unless the top claim is supported.

    Example: moot case check case.toml
    """
    with handled():
        verdict = moot.case.check(file)
    show(verdict, as_json)
    raise typer.Exit(int(not verdict.supported))


@case.command()
def render(
    file: File = _USUAL,
    out: Annotated[
        Path | None, option("FILE", "A .html or .svg. Default: both, beside FILE.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Draw the case as a page, and as a picture.

    Example: moot case render case.toml
    """
    with handled():
        verdict = moot.case.render(file, out=out)
    if as_json:
        return show(verdict, as_json)
    return typer.echo(f"The top claim is {verdict.status}. Report: {verdict.report}")


@case.command()
def example(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="For the runs and the case.")],
    data: Data = None,
    as_json: options.Json = False,
) -> None:
    """Train, audit and test a pixel debater, and write the case that this supports.

    Example: moot case example pixel-case
    """
    with handled(resumable=True):
        verdict = moot.case.example(folder, data=data)
    show(verdict, as_json)
