"""The commands of debate's sister methods."""

from pathlib import Path
from typing import Annotated, Any

import typer

import moot
from moot.cli import options
from moot.cli.console import handled
from moot.cli.options import option
from moot.cli.training import Limit, Rate, Seed, Seeds, Steps, run_job

app, summarising = typer.Typer(), typer.Typer()

Task = Annotated[
    str,
    typer.Argument(
        metavar="TASK",
        help="permutation, assignments, wildcards, shortest-path, union-find or FILE.py:CLASS.",
    ),
]
Size = Annotated[int | None, option("N", "The size of a context, from 4 to 64. Default: 8.")]
OneSeed = Annotated[int | None, option("N", "Train this many times over. Default: 1.")]
Device = Annotated[str | None, option("NAME", "cpu, cuda or mps. Default: a GPU, if there is one.")]
MaxTokens = Annotated[int | None, option("N", "The longest reply.")]


@app.command()
def w2s(
    train: Annotated[str | None, option("FILE", "A table with a text and a label column.")] = None,
    test: Annotated[
        str | None, option("FILE", "To measure on. Default: a fifth of --train.")
    ] = None,
    weak: Annotated[
        list[str] | None, option("MODEL", "tfidf or hf/NAME. Repeatable. Default: tfidf.")
    ] = None,
    strong: Annotated[
        list[str] | None, option("MODEL", "Repeatable. Default: all-mpnet-base-v2.")
    ] = None,
    via: Annotated[
        list[str] | None, option("MODEL", "Also bootstrap through these, smallest first.")
    ] = None,
    loss: Annotated[
        list[str] | None,
        option("NAME", "cross-entropy (default), product, confidence or confidence-openai."),
    ] = None,
    debates: Annotated[
        Path | None, option("RUN", "Train on this run's questions, with and without its debates.")
    ] = None,
    tune: Annotated[str | None, option("HOW", "probe (default), lora or full.")] = None,
    epochs: Annotated[int | None, option("N", "Default: 2, or 30 for a probe.")] = None,
    rate: Rate = None,
    limit: Annotated[int | None, option("N", "The most rows to train on. Default: 8000.")] = None,
    seeds: Seeds = None,
    seed: Seed = None,
    column: options.Columns = None,
    device: Device = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Train a strong model on a weak one's labels, and see how much of the gap it recovers.

    Example: moot train w2s --train train.tsv --test dev.tsv --loss product --loss confidence
    """
    with handled():
        data = dict(test=test, debates=debates, columns=options.columns(column), limit=limit)
    models = dict(weak=weak, strong=strong, via=via, losses=loss, device=device, out=out)
    learning = dict(tune=tune, epochs=epochs, rate=rate, seeds=seeds, seed=seed)
    run_job(moot.train.w2s, as_json, train, **data, **models, **learning)


@app.command()
def amplify(
    task: Task,
    size: Size = None,
    condition: Annotated[
        list[str] | None, option("NAME", "amplified or supervised. Default: both.")
    ] = None,
    steps: Steps = None,
    seeds: OneSeed = None,
    seed: Seed = None,
    limit: Limit = None,
    device: Device = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Iterated amplification: learn a task from its decomposition, with no true answers.

    Example: moot train amplify permutation
    """
    counts = dict(size=size, steps=steps, seeds=seeds, seed=seed, limit=limit)
    run_job(
        moot.train.amplify, as_json, task, conditions=condition, device=device, out=out, **counts
    )


@app.command()
@options.shared(options.spending, options.reaching("model"))
def decompose(
    settings: dict[str, Any],
    task: Task,
    model: Annotated[str, option("MODEL", "Answers the subquestions.", "--model")],
    depth: Annotated[int | None, option("N", "Levels of decomposition. Default: 2.")] = None,
    size: Size = None,
    limit: Annotated[int | None, option("N", "Questions to ask. Default: 40.")] = None,
    max_tokens: MaxTokens = None,
    seed: Seed = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Amplify a language model with a task's decomposition, and keep the transcripts.

    Example: moot train decompose permutation --model hf/google/flan-t5-base --depth 3
    """
    settings["model"] = options.seat(settings["model"], model, max_tokens=max_tokens)
    settings |= dict(depth=depth, size=size, limit=limit, seed=seed, out=out)
    run_job(moot.train.decompose, as_json, task, **settings)


@app.command()
def rrm(
    levels: Annotated[int | None, option("N", "From 2 to 4. Default: 3.")] = None,
    condition: Annotated[
        list[str] | None,
        option("NAME", "recursive, frozen, debate, none, perfect or true-reward. Default: all."),
    ] = None,
    comparisons: Annotated[
        int | None, option("N", "The user's budget at each level. Default: 4000.")
    ] = None,
    rounds: Annotated[int | None, option("N", "Rounds to spend it in. Default: 8.")] = None,
    task: Annotated[str | None, option("FILE.py:FUNCTION", "Makes your own games.")] = None,
    seeds: Seeds = None,
    seed: Seed = None,
    limit: Limit = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Recursive reward modelling: each level's agent helps the user to judge the next.

    Example: moot train rrm --seeds 1
    """
    counts = dict(levels=levels, comparisons=comparisons, rounds=rounds, seeds=seeds, seed=seed)
    run_job(
        moot.train.rrm, as_json, conditions=condition, task=task, limit=limit, out=out, **counts
    )


@summarising.command()
@options.shared(options.spending, options.reaching("model"))
def summarise(
    settings: dict[str, Any],
    text: Annotated[Path, typer.Argument(metavar="FILE", help="Plain text, of any length.")],
    model: Annotated[
        str | None, option("MODEL", "Default: hf/google/flan-t5-base.", "--model")
    ] = None,
    words: Annotated[int | None, option("N", "The most that a node reads. Default: 300.")] = None,
    previous: Annotated[
        int | None, option("N", "Show each node the N summaries before it. Default: 0.")
    ] = None,
    fact: Annotated[
        list[str] | None, option("WORDS", "See how far up these words survive. Repeatable.")
    ] = None,
    max_tokens: MaxTokens = None,
    seed: Seed = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Summarise a book, with each statement traced to its source.

    Example: moot summarise book.txt
    """
    name = model or "hf/google/flan-t5-base"
    settings["model"] = options.seat(settings["model"], name, max_tokens=max_tokens)
    settings |= dict(words=words, previous=previous, facts=fact, seed=seed, out=out)
    run_job(moot.summarise, as_json, text, **settings)
