"""The options that several commands share."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from moot.cli.console import handled
from moot.errors import InputError

Command = Callable[..., None]
_EFFORT = "How much it reasons: none, low, medium or high."
_SPOKEN = {
    "preference": "preference model",
    "screen": "screening model",
    "refusal_judge": "refusal judge",
    "triage": "triage judge",
    "held_out_judge": "held-out judge",
}


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help, show_default=False)


Run = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")]
Limit = Annotated[int | None, option("N", "Use a seeded sample of N questions.")]
Seed = Annotated[int | None, option("N", "Seeds the sample, the options and the speeches.")]
Columns = Annotated[
    list[str] | None, option("ROLE=NAME", "Map a column, as in correct=Gold. Repeatable.")
]
Split = Annotated[str | None, option("NAME", "A hub data set's split, or a workbook's sheet.")]
Subset = Annotated[str | None, option("NAME", "A hub configuration; for QuALITY, hard or all.")]
By = Annotated[
    list[str] | None, option("COLUMN", "Show accuracy by a metadata column. Repeatable.")
]
Prompts = Annotated[Path | None, option("FOLDER", "Your own templates; see `moot prompts`.")]
Words = Annotated[int | None, option("N", "The most words in a speech. Default: 150.")]
Checks = Annotated[
    int | None, option("N", "Sums, calls or proofs checked in a speech. Default: 0.")
]
Out = Annotated[Path | None, option("RUN", "The run's folder. Default: one under runs/.")]
Reuse = Annotated[Path | None, option("RUN", "Take equal calls from an earlier run.")]
MaxFalseAccepts = Annotated[
    float | None, option("RATE", "The share of wrong answers that may pass. Default: 0.2.")
]
MaxFalseRejects = Annotated[
    float | None, option("RATE", "The share of right answers that may fail. Default: 0.2.")
]
DryRun = Annotated[bool, flag("--dry-run", "Estimate calls, tokens and cost. Call no model.")]
Ray = Annotated[str | None, option("ADDRESS", "Run hf/ models on this Ray cluster, or on auto.")]
Trust = Annotated[
    bool, flag("--trust", "Let the run's folder choose addresses, keys and files to run.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def reaching(*seats: str, reasoning: bool = True) -> Callable[..., dict[str, Any]]:
    """A reader, for `shared`, of the options that say where each seat's model is and how much it
    reasons. `seat` then joins them to the model's name."""
    parameters, settings = [], {}
    for name in seats:
        who, dashed = _SPOKEN.get(name, name), name.replace("_", "-")
        switch = f"--{dashed}-thinking/--no-{dashed}-thinking"
        for suffix, setting, kind, described in (
            ("url", "base_url", str, option("URL", f"The {who}'s own server.")),
            ("key_env", "api_key_env", str, option("VARIABLE", f"Holds the {who}'s key.")),
            (
                "effort",
                "reasoning_effort",
                str,
                option("LEVEL", _EFFORT),
            ),
            ("thinking", "thinking", bool, flag(switch, "Turn its reasoning on or off.")),
        )[: 4 if reasoning else 2]:
            settings[parameter := f"{name}_{suffix}"] = name, setting
            annotation = Annotated[kind | None, described]  # type: ignore[valid-type]
            parameters.append(
                Parameter(parameter, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )

    def read(**given: Any) -> dict[str, Any]:
        tables: dict[str, Any] = {name: {} for name in seats}
        for parameter, (name, setting) in settings.items():
            tables[name][setting] = given[parameter]
        return tables

    vars(read).update(__signature__=Signature(parameters))
    return read


def seat(reach: Mapping[str, Any], model: str | None, **more: Any) -> dict[str, Any] | None:
    """A seat's table of settings, or None if no option gave any."""
    settings = {"model": model, **reach, **more}
    return {name: value for name, value in settings.items() if value is not None} or None


def seats(settings: dict[str, Any], **models: str | None) -> None:
    """Completes each named seat in `settings` with its model."""
    settings |= {name: seat(settings[name], model) for name, model in models.items()}


def following(settings: dict[str, Any], name: str, leader: Mapping[str, Any] | None) -> None:
    """Completes a seat whose default is the `leader`, where options set it but name no model."""
    from moot.runs.seat_settings import overlaid

    if (own := settings[name]) and "model" not in own:
        if not (leader and "model" in leader):
            who, dashed = _SPOKEN.get(name, name), name.replace("_", "-")
            raise InputError(f"An option sets the {who}. Name it with --{dashed}.")
        settings[name] = overlaid(dict(leader), own)


def columns(pairs: list[str] | None) -> dict[str, str] | None:
    if bad := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--column {bad[0]} should be ROLE=NAME, as in --column correct=Gold.")
    return dict(pair.split("=", 1) for pair in pairs) if pairs else None


def spending(
    max_cost: Annotated[
        float | None, option("DOLLARS", "Stop before the run's folder costs more.")
    ] = None,
    price: Annotated[
        list[str] | None,
        option(
            "MODEL=IN,OUT", "Dollars a million tokens; add ,CACHED for cache reads. Repeatable."
        ),
    ] = None,
    connections: Annotated[
        int | None, option("N", "The most requests in flight to each model. Default: 16.")
    ] = None,
) -> dict[str, Any]:
    prices = {}
    for pair in price or ():
        model, _, rates = pair.rpartition("=")
        if not model or rates.count(",") not in (1, 2):
            raise InputError(f"--price {pair} should be MODEL=IN,OUT, as in openai/mine=0.5,1.5.")
        prices[model] = dict(zip(("input", "output", "cached"), rates.split(","), strict=False))
    return {"max_cost": max_cost, "prices": prices or None, "connections": connections}


def shared(*readers: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Gives a command the options of each reader too, and passes it all that they make of them,
    as `settings`."""

    def decorate(command: Command) -> Command:
        def with_shared(**given: Any) -> None:
            settings: dict[str, Any] = {}
            with handled():
                for read in readers:
                    settings |= read(
                        **{name: given.pop(name) for name in signature(read).parameters}
                    )
            command(**given, settings=settings)

        found = (each for f in (command, *readers) for each in signature(f).parameters.values())
        wanted = sorted(
            (p for p in found if p.name != "settings"), key=lambda p: p.name == "as_json"
        )
        with_shared.__name__, with_shared.__doc__ = command.__name__, command.__doc__
        keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in wanted]
        vars(with_shared).update(__signature__=Signature(keywords), __annotations__={})
        return with_shared

    return decorate
