"""Recursive debate: `moot.trees.compare` and `spot_check`, and the parts for trees of your own."""

from pathlib import Path
from typing import Any, cast

from moot.config import validated
from moot.datasets.loading import Data
from moot.errors import InputError
from moot.reporting.chart_files import check_name, save
from moot.reporting.overview import Scope
from moot.reporting.results import TreeResults, results_of
from moot.runs.progress import Progress
from moot.tasks import run_blocking
from moot.trees import spot_check_model as model
from moot.trees.catalogue import find_task
from moot.trees.claims import Split, Tree
from moot.trees.combiners import AtLeast, Combiner, Parity, all_of, any_of, majority_of
from moot.trees.config import TreeSettings
from moot.trees.game import Game, NoisyJudge
from moot.trees.language_study import compare_with_models
from moot.trees.matches import PROTOCOLS
from moot.trees.players import Budgeted, Honest, Liar, Sceptic
from moot.trees.study import compare_protocols

__all__ = [
    "PROTOCOLS",
    "AtLeast",
    "Budgeted",
    "Combiner",
    "Game",
    "Honest",
    "Liar",
    "NoisyJudge",
    "Parity",
    "Sceptic",
    "Split",
    "Tree",
    "all_of",
    "any_of",
    "compare",
    "majority_of",
    "spot_check",
]


def compare(
    task: Tree | Data = "primality", *, progress: bool = True, **settings: Any
) -> TreeResults:
    """Compare the protocols on a task, a file or a `Tree`, or with a `prover` on questions.

    The options of `moot tree` are keywords, with `protocols` and `liars` for the repeated ones.
    Calling this again resumes the run.
    """
    chosen = validated(TreeSettings, settings)
    with Progress(progress) as bar:
        if chosen.prover and not isinstance(task, Tree):
            folder, games = run_blocking(compare_with_models(task, chosen, bar))
        elif isinstance(task, str | Path | Tree) and not chosen.prover:
            folder, games = run_blocking(compare_protocols(find_task(task), chosen, bar))
        else:
            raise InputError("A prover is a model for questions. Give both, or neither.")
    return cast(TreeResults, results_of(folder, Scope(questions=games)))


def spot_check(*, out: str | Path | None = None, **settings: Any) -> model.SpotCheck:
    """The judge's accuracy under debate and under consultancy, and their chart as `out`.

    It takes `steps`, `checks`, `judge`, `finder`, `trials` and `seed`.
    """
    chosen = validated(model.SpotCheckSettings, settings)
    check_name(out)
    exact = model.closed_form(chosen)
    result = model.SpotCheck(exact.debate, exact.consultancy, model.simulate(chosen), chosen)
    if out:
        from moot.trees.spot_check_chart import over_length

        save(over_length, result, Path(out))
    return result
