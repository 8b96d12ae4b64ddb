"""The commands of recursive debate."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import options
from moot.cli.console import finish, handled
from moot.cli.options import flag, option

app = typer.Typer()


@app.command()
@options.shared(options.spending, options.reaching("prover", "estimator", "judge"))
def tree(
    settings: dict[str, Any],
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help="primality, and, majority, computation, coins, qbf, a .qdimacs or .json tree, or "
            "with --prover, questions.",
        ),
    ] = "primality",
    protocol: Annotated[
        list[str] | None, option("NAME", "Repeatable. Default: all that suit the task.")
    ] = None,
    liar: Annotated[
        list[str] | None,
        option("KIND", "blind, obfuscating, informed, equivocating or best. Repeatable."),
    ] = None,
    opponent: Annotated[str | None, option("KIND", "honest (the default) or best.")] = None,
    depth: Annotated[list[int] | None, option("N", "Levels of the tree. Repeatable.")] = None,
    noise: Annotated[
        list[float] | None, option("P", "How often the judge errs. Repeatable.")
    ] = None,
    budget: Annotated[
        list[float] | None,
        option("SIZE", "The largest claim that the opponent can check, or inf. Repeatable."),
    ] = None,
    liar_budget: Annotated[
        list[float] | None, option("SIZE", "Default: the opponent's. Repeatable.")
    ] = None,
    rho: Annotated[
        list[float] | None, option("X", "The stability assumed. Default: the true one. Repeatable.")
    ] = None,
    width: Annotated[int | None, option("N", "Parts in each split.")] = None,
    miss: Annotated[
        float | None, option("P", "How often FBS may accept a lie. Default: 0.01.")
    ] = None,
    sampled: Annotated[
        bool, flag("--sampled", "Draw each game, in place of its expectation.")
    ] = False,
    games: Annotated[
        int | None, option("N", "Trees or questions. Default: 20, or 500 sampled.")
    ] = None,
    prover: Annotated[str | None, option("MODEL", "A model that writes the splits.")] = None,
    estimator: Annotated[str | None, option("MODEL", "Its opponent. Default: the prover.")] = None,
    judge: Annotated[str | None, option("MODEL", "Default: hf/google/flan-t5-base.")] = None,
    column: options.Columns = None,
    seed: options.Seed = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Compare recursive debate protocols on a tree of claims.

    A repeated factor is varied alone, with the others at their first values.

    Example: moot tree majority --depth 6 --depth 12 --noise 0 --noise 0.05
    """
    with handled(resumable=True):
        options.seats(settings, prover=prover, estimator=estimator, judge=judge)
        options.following(settings, "estimator", settings["prover"])
        results = moot.trees.compare(
            task,
            protocols=protocol,
            liars=liar,
            opponent=opponent,
            depth=depth,
            noise=noise,
            budget=budget,
            liar_budget=liar_budget,
            rho=rho,
            width=width,
            miss=miss,
            sampled=sampled,
            games=games,
            columns=options.columns(column),
            seed=seed,
            out=out,
            **settings,
        )
    finish(results, as_json)


@app.command()
def spot_check(
    steps: Annotated[int | None, option("N", "Steps in the argument. Default: 10.")] = None,
    checks: Annotated[
        int | None, option("K", "Steps of a consultant's checked. Default: 3.")
    ] = None,
    judge: Annotated[
        float | None, option("P", "The judge's accuracy on one. Default: 0.9.")
    ] = None,
    finder: Annotated[float | None, option("P", "How often a flaw is found. Default: 0.9.")] = None,
    trials: Annotated[int | None, option("N", "Simulated games. Default: 400000.")] = None,
    seed: Annotated[int | None, option("N", "Seeds the simulation.")] = None,
    out: Annotated[Path | None, option("FILE", "A chart over length: .png, .svg or .pdf.")] = None,
    as_json: options.Json = False,
) -> None:
    """Debate against consultancy, on an argument with one flaw.

    Example: moot spot-check --steps 100 --out spot-check.png
    """
    with handled():
        found = moot.trees.spot_check(
            steps=steps,
            checks=checks,
            judge=judge,
            finder=finder,
            trials=trials,
            seed=seed,
            out=out,
        )
    if as_json:
        return typer.echo(json.dumps(asdict(found) | {"settings": found.settings.model_dump()}))
    typer.echo(f"On an argument of {found.settings.steps:,} steps, the judge is right:")
    for name in ("debate", "consultancy"):
        exact, simulated = getattr(found, name), getattr(found.simulated, name)
        typer.echo(f"  {name:<12}{exact:>7.2%}   ({simulated:.2%} in simulation)")
    return typer.echo(f"Chart: {out}" if out else "For a chart over length, add --out FILE.png")
