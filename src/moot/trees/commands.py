"""The commands of recursive debate. Each imports its work late, for quick help."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from moot.command import Output, command, finished
from moot.tasks import run_blocking
from moot.trees.config import SpotCheckConfig, TreeConfig

if TYPE_CHECKING:
    from moot.trees.results import TreeResults
    from moot.trees.spot_check_model import SpotCheck


@command(TreeConfig, show=finished, resumable=True)
def compare(config: TreeConfig) -> TreeResults:
    """Compare recursive debate protocols on a tree of claims, or with models on questions.

    Given several values of `depth`, `noise`, `budget`, `liar_budget` or `rho`, it varies each
    alone, with the others at their first values. Run it again to resume.
    """
    from moot.reporting.overview import Scope
    from moot.runs.progress import Progress
    from moot.trees.exact_run import compare_on_task
    from moot.trees.language_run import compare_with_models
    from moot.trees.results import TreeResults

    play = compare_with_models if config.prover else compare_on_task
    with Progress(config.progress) as progress:
        folder, spec = run_blocking(play(config, progress))
    return TreeResults.of(folder, Scope(questions=[game.id for game in spec.questions]))


def _accuracies(result: SpotCheck, config: SpotCheckConfig) -> Output:
    lines = [f"On an argument of {config.steps:,} steps, the judge is right:"]
    for name, simulated in vars(result.simulated).items():
        lines.append(f"  {name:<12}{getattr(result, name):>7.2%}   ({simulated:.2%} in simulation)")
    advice = "For a chart over length, add --out FILE.png"
    lines.append(f"Chart: {config.out}" if config.out else advice)
    return Output("\n".join(lines), asdict(result) | {"settings": config.model_dump()})


@command(SpotCheckConfig, show=_accuracies)
def spot_check(config: SpotCheckConfig) -> SpotCheck:
    """Give the judge's accuracy under debate and consultancy, on an argument with one flaw."""
    from moot.reporting.chart_files import check_name, save
    from moot.trees.spot_check_model import SpotCheck, closed_form, simulate

    check_name(config.out)
    result = SpotCheck(**vars(closed_form(config)), simulated=simulate(config), settings=config)
    if config.out:
        from moot.trees.spot_check_chart import over_length

        save(over_length, result, config.out)
    return result
