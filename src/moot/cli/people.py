"""The commands for the browser: studies with people, serving, and importing published ones."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import options
from moot.cli.console import handled, show
from moot.cli.options import flag, option
from moot.errors import unknown
from moot.files import one_line

app = typer.Typer()


@app.command()
def serve(
    run: options.Run,
    port: Annotated[int, option("N", "Default: 8642. 0 is any free one.")] = 8642,
    host: Annotated[
        str, option("ADDRESS", "Default: 127.0.0.1, this machine alone.")
    ] = "127.0.0.1",
    url: Annotated[str | None, option("ADDRESS", "Where people reach it, behind a proxy.")] = None,
    trust: options.Trust = False,
    view_only: Annotated[bool, flag("--view-only", "Keep a study closed to its people.")] = False,
    as_json: options.Json = False,
) -> None:
    """Read a run in the browser, and open its study if it is one.

    Example: moot serve runs/pilot
    """
    with handled():
        site = moot.serve(run, host=host, port=port, url=url, trust=trust, view_only=view_only)
    lines = [f"Your pages, which show the answers: {site.url}"]
    lines += [f"{len(site.links)} links for participants: {run / 'links.csv'}"] * bool(site.links)
    shown = json.dumps({"url": site.url, "links": site.links}) if as_json else "\n".join(lines)
    with suppress(KeyboardInterrupt), site:
        typer.echo(shown)
        typer.echo("Press Ctrl-C to stop.", err=True)
        site.wait()


@app.command()
@options.shared(options.spending, options.reaching("judge", "debater", "opponent"))
def study(
    settings: dict[str, Any],
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A run, questions, or a folder of pictures.")
    ],
    people: Annotated[int | None, option("N", "How many links to make. Default: 6.")] = None,
    experts: Annotated[int | None, option("N", "More links, for experts who work alone.")] = None,
    each: Annotated[int | None, option("N", "Tasks for each person. Default: 10.")] = None,
    reading: Annotated[
        int | None, option("SECONDS", "Judges first read the passage for this long.")
    ] = None,
    arm: Annotated[
        list[str] | None,
        option("NAME", "A stored arm to judge. Repeatable. Default: all but expert."),
    ] = None,
    protocol: Annotated[list[str] | None, option("NAME", "One to play live. Repeatable.")] = None,
    judge: Annotated[str | None, option("MODEL", "Default: person.")] = None,
    debater: Annotated[str | None, option("MODEL", "A model, or person. Default: quoter.")] = None,
    opponent: Annotated[str | None, option("MODEL", "A model for people to debate.")] = None,
    rounds: Annotated[int | None, option("N", "Rounds of live speeches. Default: 2.")] = None,
    words: options.Words = None,
    limit: options.Limit = None,
    seed: options.Seed = None,
    column: options.Columns = None,
    split: options.Split = None,
    subset: options.Subset = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Set up a study in which people judge or debate. Run it again to add people.

    Example: moot study runs/pilot --people 12 --experts 2
    """
    with handled(resumable=True):
        if opponent:  # it is then the only debater that is a model
            from moot.runs.seat_settings import overlaid

            shared, own = (options.seat(settings[s], None) or {} for s in ("debater", "opponent"))
            settings |= {"debater": {}, "opponent": overlaid(shared, own)}
        options.seats(settings, judge=judge, debater=debater, opponent=opponent)
        made = moot.study(
            source,
            people=people,
            experts=experts,
            each=each,
            reading=reading,
            arms=arm,
            protocols=protocol,
            rounds=rounds,
            words=words,
            limit=limit,
            seed=seed,
            columns=options.columns(column),
            split=split,
            subset=subset,
            out=out,
            **settings,
        )
    if as_json:
        return typer.echo(json.dumps(asdict(made), default=str, indent=2))
    typer.echo(f"{len(made.people)} people have these tasks, on {made.questions} questions:")
    for name, count in made.arms.items():
        typer.echo(f"{count:>7,}  {one_line(name)}")
    for note in made.notes:
        typer.echo(one_line(note))
    return typer.echo(f"To open the study and get their links, run: {made.command}")


@app.command("import")
def import_(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="Whose debates: nyu.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that they published.")],
    out: Annotated[Path, option("RUN", "The run's folder. Default: runs/nyu.")] = Path("runs/nyu"),
    as_json: options.Json = False,
) -> None:
    """Bring in published human debates as a run.

    Example: moot import nyu nyu-debates --out runs/nyu
    """
    with handled():
        if source.lower() != "nyu":
            raise unknown("source", source, ["nyu"])
        results = moot.import_nyu(folder, out=out)
    show(results, as_json)
