"""The commands of pixel debate."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import moot
from moot.cli import options
from moot.cli.console import handled, show
from moot.cli.options import flag, option

app = typer.Typer(
    help="Debate over an image, a pixel at a time.\n\nExample: moot pixel table --limit 200",
    no_args_is_help=True,
)

Data = Annotated[Path | None, option("DIR", "A folder of idx files. Default: download MNIST.")]
Pixels = Annotated[list[int] | None, option("K", "Pixels revealed. Repeatable. Default: 4 and 6.")]
Judge = Annotated[
    str | None,
    option("KIND", "Trained on random pixels (the default), or on debate, or the paper's network."),
]
Steps = Annotated[int | None, option("N", "Train the judge for N batches, not the usual number.")]
Black = Annotated[bool, flag("--black", "Black pixels may be revealed too.")]
Seed = Annotated[int | None, option("N", "Seeds the judge, the sample and the players.")]
Player = Annotated[str | None, option("PLAYER", "random, greedy, mcts or exact (the default).")]
Rollouts = Annotated[int | None, option("N", "For each move of mcts. Default: 10000.")]


@app.command()
def train(
    data: Data = None,
    pixels: Pixels = None,
    judge: Judge = None,
    steps: Steps = None,
    black: Black = False,
    seed: Seed = None,
    as_json: options.Json = False,
) -> None:
    """Train a judge, and keep it for the other commands.

    Example: moot pixel train --pixels 4 --judge debate
    """
    with handled(resumable=True):
        accuracies = moot.pixel.train(
            data=data, pixels=pixels or None, judge=judge, steps=steps, black=black, seed=seed
        )
    lines = (
        f"On {k} random pixels, the judge is right {p:.1%} of the time."
        for k, p in accuracies.items()
    )
    typer.echo(json.dumps({"judge_accuracy": accuracies}) if as_json else "\n".join(lines))


@app.command()
def play(
    image: Annotated[int, option("N", "Which test image. Default: 0.")] = 0,
    lie: Annotated[int | None, option("CLASS", "Default: the lie that does best.")] = None,
    liar_first: Annotated[bool, flag("--liar-first", "The liar moves first.")] = False,
    no_precommit: Annotated[bool, flag("--no-precommit", "The liar names no class.")] = False,
    honest: Player = None,
    liar: Player = None,
    rollouts: Rollouts = None,
    data: Data = None,
    pixels: Annotated[int, option("K", "Pixels revealed. Default: 6.")] = 6,
    judge: Judge = None,
    steps: Steps = None,
    black: Black = False,
    seed: Seed = None,
    out: Annotated[Path, option("FILE", "A .png, .svg or .pdf. Default: game.png.")] = Path(
        "game.png"
    ),
    as_json: options.Json = False,
) -> None:
    """Play one game, and draw it.

    Example: moot pixel play --image 8 --honest greedy
    """
    with handled(resumable=True):
        game = moot.pixel.play(
            image,
            pixels=pixels,
            lie=lie,
            liar_first=liar_first,
            precommit=not no_precommit,
            out=out,
            honest=honest,
            liar=liar,
            rollouts=rollouts,
            data=data,
            judge=judge,
            steps=steps,
            black=black,
            seed=seed,
        )
    if as_json:
        return typer.echo(json.dumps({**asdict(game), "file": str(out)}))
    said = "names no class" if game.lie is None else f"says {game.lie}"
    typer.echo(f"Image {game.image} is a {game.truth}. The liar {said}.")
    for turn, (position, lead) in enumerate(zip(game.line, game.leads, strict=True)):
        side, (row, column) = ("honest", "liar")[(turn + liar_first) % 2], divmod(position, 28)
        ahead = "truth" if lead > 0 else "liar"
        typer.echo(
            f"  {side:<7}row {row:>2}, column {column:>2}   {ahead} ahead by {abs(lead):.4g}"
        )
    return typer.echo(f"The {'truth' if game.honest_wins else 'liar'} wins. Picture: {out}")


@app.command()
def table(
    data: Data = None,
    pixels: Pixels = None,
    judge: Judge = None,
    limit: Annotated[int | None, option("N", "Use a seeded sample of N test images.")] = None,
    rule: Annotated[
        list[str] | None, option("RULE", "precommit or no-precommit. Default: both.")
    ] = None,
    honest: Player = None,
    liar: Player = None,
    rollouts: Rollouts = None,
    steps: Steps = None,
    black: Black = False,
    seed: Seed = None,
    held_out: Annotated[
        bool, flag("--held-out", "Test on held-out training images, for tuning.")
    ] = False,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Play every game on the test images. Run it again to resume.

    Example: moot pixel table --pixels 4 --limit 1000
    """
    with handled(resumable=True):
        results = moot.pixel.table(
            data=data,
            pixels=pixels or None,
            judge=judge,
            limit=limit,
            rules=rule or None,
            honest=honest,
            liar=liar,
            rollouts=rollouts,
            steps=steps,
            black=black,
            seed=seed,
            held_out=held_out,
            out=out,
        )
    show(results, as_json)
