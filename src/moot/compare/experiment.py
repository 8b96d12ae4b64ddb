"""A whole experiment: plan it, play it, mark its free-form answers, and report."""

from moot.compare import expert_marking
from moot.compare.config import RunConfig
from moot.compare.marking import mark_run, split_marker
from moot.compare.plan import make_plan
from moot.compare.results import Results
from moot.compare.tournament import swiss_rounds
from moot.reporting.overview import Scope
from moot.runs.execute import execute
from moot.runs.progress import Progress


async def run_experiment(config: RunConfig) -> Results:
    plan, marker = split_marker(await make_plan(config), config.marker)
    folder, scope = plan.folder, Scope(by=tuple(config.by))
    scope.columns(plan.questions)  # a misspelt column should not surface hours from now
    for stage in swiss_rounds(plan) if config.tournament == "swiss" else [plan]:
        with Progress(config.progress) as progress:
            await execute(stage, progress)
        scope = scope.within(stage)
    if config.reuse:
        expert_marking.carry_over(config.reuse, folder)
    if marker:
        with Progress(config.progress) as progress:
            await mark_run(folder, marker, progress)
    del plan, stage  # so that a large run's passages and its report are not in memory together
    return Results.of(folder, scope)
