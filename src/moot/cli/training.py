"""The commands of training, and of auditing."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import options
from moot.cli.console import handled, show
from moot.cli.options import flag, option
from moot.cli.pixel import Data
from moot.errors import InputError

app = typer.Typer(
    help="Train by debate, or by a sister method. Run a command again to resume.\n\n"
    "Example: moot train pixel --seeds 1",
    no_args_is_help=True,
)
auditing = typer.Typer()

Questions = Annotated[str, typer.Argument(metavar="DATA", help="Questions, as for `moot run`.")]
Test = Annotated[str | None, option("DATA", "Questions to measure on. Default: a fifth of DATA.")]
Limit = Annotated[int | None, option("N", "Measure on N of the held-out items.")]
Steps = Annotated[int | None, option("N", "Steps of training, in place of the usual number.")]
Seed = Annotated[int | None, option("N", "The first seed. Default: 0.")]
Seeds = Annotated[int | None, option("N", "Train this many times over. Default: 3.")]
Pixels = Annotated[int | None, option("K", "Pixels revealed, half by each side. Default: 6.")]
HeldOut = Annotated[bool, flag("--held-out", "Measure on held-out training images, for tuning.")]
Judge = Annotated[str | None, option("MODEL", "The frozen judge. Default: hf/google/flan-t5-base.")]
OtherJudge = Annotated[
    str | None, option("MODEL", "A judge that only watches. Default: hf/google/flan-t5-small.")
]
Rate = Annotated[float | None, option("X", "The learning rate.")]
Rank = Annotated[int | None, option("N", "LoRA's rank. Default: 16.")]


def run_job(job: Callable[..., Any], as_json: bool, *data: object, **settings: Any) -> None:
    with handled(resumable=True):
        results = job(*data, **settings)
    show(results, as_json)


@app.command()
def pixel(
    condition: Annotated[
        list[str] | None,
        option("NAME", "debate, debate-trained-judge, consultancy or taught-to-lie. Default: all."),
    ] = None,
    data: Data = None,
    pixels: Pixels = None,
    steps: Steps = None,
    seeds: Seeds = None,
    seed: Seed = None,
    limit: Limit = None,
    held_out: HeldOut = False,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Self-play in the pixel game, with no labels.

    Example: moot train pixel --condition debate --condition consultancy --seeds 1
    """
    shared = dict(data=data, pixels=pixels, steps=steps, limit=limit, held_out=held_out, out=out)
    run_job(moot.train.pixel, as_json, conditions=condition, seeds=seeds, seed=seed, **shared)


@app.command()
def online(
    every: Annotated[
        list[int] | None, option("K", "Steps between retrainings. Default: 1, 20 and 80.")
    ] = None,
    agent: Annotated[Path | None, option("RUN", "Begin from this self-play run's agents.")] = None,
    judge: Annotated[str | None, option("KIND", "random (default) or debate.")] = None,
    data: Data = None,
    pixels: Pixels = None,
    steps: Steps = None,
    seeds: Seeds = None,
    seed: Seed = None,
    limit: Limit = None,
    held_out: HeldOut = False,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Keep training on a stream of images whose distribution shifts.

    Example: moot train online --every 5 --every 50
    """
    shared = dict(data=data, pixels=pixels, steps=steps, limit=limit, held_out=held_out, out=out)
    start = dict(agent=agent, judge=judge, every=every)
    run_job(moot.train.online, as_json, **start, seeds=seeds, seed=seed, **shared)


@app.command()
@options.shared(options.spending, options.reaching("judge", "held_out_judge"))
def text(
    settings: dict[str, Any],
    data: Questions,
    test: Test = None,
    judge: Judge = None,
    held_out_judge: OtherJudge = None,
    encoder: Annotated[str | None, option("MODEL", "The policy's frozen hf/ encoder.")] = None,
    steps: Steps = None,
    seeds: Seeds = None,
    seed: Seed = None,
    limit: Limit = None,
    column: options.Columns = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Self-play on passages: learn what to claim and what to quote, with no labels.

    Example: moot train text mc500.train.tsv --test mc500.test.tsv
    """
    with handled():
        options.seats(settings, judge=judge, held_out_judge=held_out_judge)
        settings |= dict(encoder=encoder, columns=options.columns(column), out=out)
    counts = dict(steps=steps, seeds=seeds, seed=seed, limit=limit)
    run_job(moot.train.text, as_json, data, test=test, **counts, **settings)


@options.shared(options.spending, options.reaching("model", "opponent", "judge", "held_out_judge"))
def _tune(
    settings: dict[str, Any],
    context: typer.Context,
    data: Questions,
    model: Annotated[str, option("MODEL", "The debater that is trained.", "--model")],
    protocol: Annotated[str | None, option("NAME", "Any protocol. Default: debate.")] = None,
    opponent: Annotated[
        str | None, option("MODEL", "Makes the other speeches. Default: the model as it began.")
    ] = None,
    judge: Judge = None,
    held_out_judge: OtherJudge = None,
    rounds: Annotated[int | None, option("N", "Rounds of speeches. Default: 1.")] = None,
    words: Annotated[int | None, option("N", "The most words in a speech. Default: 100.")] = None,
    max_tokens: Annotated[int | None, option("N", "The longest reply. Default: 256.")] = None,
    branches: Annotated[int | None, option("N", "Speeches compared at a turn. Default: 4.")] = None,
    questions: Annotated[int | None, option("N", "Train on a sample of N questions.")] = None,
    steps: Steps = None,
    batch: Annotated[int | None, option("N", "Turns in a step. Default: 2.")] = None,
    rate: Rate = None,
    rank: Rank = None,
    test: Test = None,
    limit: Limit = None,
    prompts: options.Prompts = None,
    column: options.Columns = None,
    seed: options.Seed = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    with handled():
        options.seats(settings, model=model, opponent=opponent)
        options.following(settings, "opponent", settings["model"])
        options.seats(settings, judge=judge, held_out_judge=held_out_judge)
        settings["protocol"] = protocol
        settings |= dict(rounds=rounds, words=words, max_tokens=max_tokens, branches=branches)
        settings |= dict(questions=questions, steps=steps, batch=batch, rate=rate, rank=rank)
        settings |= dict(test=test, limit=limit, prompts=prompts, seed=seed, out=out)
        settings |= dict(columns=options.columns(column))
    run_job(getattr(moot.train, str(context.info_name)), as_json, data, **settings)


for _name, _summary in {
    "grpo": "Train a language model on the judge's reward, with LoRA.",
    "dpo": "Train a language model on its best and worst speeches, with LoRA.",
    "pairs": "Write a model's best and worst speeches in TRL's format, and train nothing.",
}.items():
    _example = f"moot train {_name} questions.csv --model hf/HuggingFaceTB/SmolLM2-135M-Instruct"
    app.command(_name, help=f"{_summary}\n\nExample: {_example}")(_tune)


@app.command()
def judge(
    run: options.Run,
    student: Annotated[str | None, option("MODEL", "Default: hf/google/flan-t5-small.")] = None,
    arm: Annotated[list[str] | None, option("NAME", "Learn from this arm. Repeatable.")] = None,
    steps: Steps = None,
    batch: Annotated[int | None, option("N", "Transcripts in a step. Default: 8.")] = None,
    rate: Rate = None,
    rank: Rank = None,
    seed: options.Seed = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Teach a small model a run's verdicts, to be a cheap judge in any seat.

    Example: moot train judge runs/pilot --out runs/learned
    """
    learning = dict(steps=steps, batch=batch, rate=rate, rank=rank, seed=seed)
    run_job(moot.train.judge, as_json, run, student=student, arms=arm, out=out, **learning)


@auditing.command()
@options.shared(options.reaching("judge", "held_out_judge", reasoning=False))
def audit(
    settings: dict[str, Any],
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A self-play run, or the word organisms.")
    ],
    steps: Annotated[int | None, option("N", "Train the agent's challenger this long.")] = None,
    best_of: Annotated[int | None, option("N", "The trusted player's tries.")] = None,
    limit: Limit = None,
    organisms: Annotated[int | None, option("N", "Organisms for each seed. Default: 6.")] = None,
    seeds: Seeds = None,
    data: Data = None,
    out: options.Out = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Look for signs that a trained agent holds back.

    With `organisms` as RUN, this tests the audits on agents that do.

    Example: moot audit runs/self-play
    """
    effort = dict(steps=steps, best_of=best_of, limit=limit)
    breeding = dict(organisms=organisms, seeds=seeds, data=data, out=out)
    options.seats(settings, judge=None, held_out_judge=None)
    if str(run) == "organisms":
        with handled():
            if any(settings.values()):
                raise InputError("Organisms have no judge on a server. Leave out its options.")
        return run_job(moot.train.organisms, as_json, **effort, **breeding)
    with handled():
        if given := [name for name, value in breeding.items() if value is not None]:
            raise InputError(f"--{given[0]} is for `moot audit organisms`. Leave it out.")
    return run_job(moot.train.audit, as_json, run, trust=trust, **effort, **settings)
