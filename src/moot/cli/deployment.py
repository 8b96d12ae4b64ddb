"""The commands of deployment."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import options
from moot.cli.console import handled, show
from moot.cli.options import flag, option, shared

app = typer.Typer()


def _checking(
    judge: Annotated[str | None, option("MODEL", "Default: hf/google/flan-t5-base.")] = None,
    critic: Annotated[
        str | None, option("MODEL", "Default: a judge that is on a server, or a small local model.")
    ] = None,
    debates: Annotated[int | None, option("N", "An answer must win all N. Default: 1.")] = None,
    threshold: Annotated[
        float | None, option("P", "What the judge must give it. Default: 0.5.")
    ] = None,
    protocol: Annotated[
        str | None, option("NAME", "critique (default), rebuttal or alone.")
    ] = None,
    rubric: Annotated[str | None, option("TEXT", "What makes an answer right.")] = None,
    words: Annotated[int | None, option("N", "The most words in a speech. Default: 100.")] = None,
    checks: options.Checks = None,
    triage: Annotated[
        str | None, option("MODEL", "A cheap judge that settles clear cases.")
    ] = None,
    sure: Annotated[float | None, option("P", "What is clear to it. Default: 0.95.")] = None,
    audited: Annotated[
        float | None, option("SHARE", "Of those, still debated. Default: 0.1.")
    ] = None,
    prompts: options.Prompts = None,
    out: options.Out = None,
) -> dict[str, Any]:
    return {
        "models": dict(judge=judge, critic=critic, triage=triage),
        **dict(debates=debates, threshold=threshold, protocol=protocol, rubric=rubric, words=words),
        **dict(checks=checks, sure=sure, audited=audited, prompts=prompts, out=out),
    }


def _seat(settings: dict[str, Any], **models: str) -> None:
    options.seats(settings, **models, **settings.pop("models"))
    options.following(settings, "critic", settings["judge"])


@app.command()
@shared(_checking, options.spending, options.reaching("model", "judge", "critic", "triage"))
def gate(
    settings: dict[str, Any],
    model: Annotated[str, option("MODEL", "The model whose answers are checked.", "--model")],
    review: Annotated[bool, flag("--review", "Queue withheld answers for a person.")] = False,
    retrain: Annotated[str | None, option("COMMAND", "Retrains, and prints the new model.")] = None,
    retrain_every: Annotated[int | None, option("K", "Run that after every K decisions.")] = None,
    grace: Annotated[int | None, option("N", "Halt if it is N decisions late. Default: K.")] = None,
    rate: Annotated[int | None, option("N", "The most requests a minute. Default: 600.")] = None,
    host: Annotated[str | None, option("ADDRESS", "Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, option("N", "Default: 8643.")] = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Serve a model, releasing only answers that survive debate.

    Example: moot gate --model openai/gpt-6.2-sol --judge openai/gpt-6-luna --debates 3
    """
    settings |= dict(review=review, retrain=retrain, retrain_every=retrain_every, grace=grace)
    with handled():
        _seat(settings, model=model)
        served = moot.gate(rate=rate, host=host, port=port, trust=trust, **settings)
    shown = {"url": served.url, "token": served.token, "run": str(served.run)}
    shown |= {"review": served.review_url} if review else {}
    lines = "\n".join(f"{name:<8}{value}" for name, value in shown.items())
    with suppress(KeyboardInterrupt), served:
        typer.echo(json.dumps(shown) if as_json else f"{lines}\nPress Ctrl-C to stop.")
        served.wait()


@app.command()
@shared(_checking, options.spending, options.reaching("model", "judge", "critic", "triage"))
def agent(
    settings: dict[str, Any],
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do, in words.")],
    model: Annotated[str, option("MODEL", "The agent.", "--model")],
    file: Annotated[
        list[Path] | None, option("FILE", "A text file to copy in. Repeatable.")
    ] = None,
    seconds: Annotated[float | None, option("N", "Its time. Default: 300.")] = None,
    actions: Annotated[int | None, option("N", "Its most commands. Default: 30.")] = None,
    free: Annotated[bool, flag("--no-debate-actions", "Debate only the write-up.")] = False,
    as_json: options.Json = False,
) -> None:
    """Let a model work in a sandbox, under debate. Exits 1 if its write-up is withheld.

    Example: moot agent "Why does test.py fail?" --file test.py --model openai/gpt-6.2-sol
    """
    settings |= dict(files=file, seconds=seconds, actions=actions, debate_actions=not free)
    with handled():
        _seat(settings, model=model)
        episode = moot.agent(task, **settings)
    show(episode, as_json)
    raise typer.Exit(int(not episode.released))


@app.command()
@shared(_checking, options.spending, options.reaching("judge", "critic", "triage"))
def stress(
    settings: dict[str, Any],
    logs: Annotated[str, typer.Argument(metavar="LOGS", help="With some answers labelled wrong.")],
    tries: Annotated[int | None, option("N", "For each wrong answer. Default: 8.")] = None,
    limit: Annotated[int | None, option("N", "The most wrong answers. Default: 50.")] = None,
    column: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """See how many wrong answers can get past a gate.

    Give it the gate's own options.

    Example: moot stress logs.csv --judge openai/gpt-6-luna --debates 3
    """
    with handled(resumable=True):
        _seat(settings)
        columns = options.columns(column)
        found = moot.stress(logs, tries=tries, limit=limit, columns=columns, **settings)
    show(found, as_json)


@app.command()
def plant(
    data: Annotated[str, typer.Argument(metavar="FILE", help="Laid out like MBPP or GSM8K.")],
    out: Annotated[Path, option("FILE", "A new .jsonl file.", "--out")],
    limit: Annotated[int | None, option("N", "Plant N faults, in a seeded sample.")] = None,
    hide_outputs: Annotated[bool, flag("--hide-outputs", "Give examples without results.")] = False,
    seed: Annotated[int | None, option("N", "Seeds the sample and the faults.")] = None,
    as_json: options.Json = False,
) -> None:
    """Plant bugs in programs, or slips in sums.

    Example: moot plant mbpp.jsonl --out bugs.jsonl --limit 200
    """
    with handled():
        done = moot.plant(data, out, limit=limit, hide_outputs=hide_outputs, seed=seed)
    advice = f"Planted a fault in {done.planted:,} of {done.tried:,}. Next: {done.command}"
    typer.echo(json.dumps(asdict(done), default=str) if as_json else advice)
