"""Carrying out a plan. Resuming is running it again."""

from moot.runs.model_pool import ModelPool
from moot.runs.opening import start_run
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.scheduler import Scheduler


async def execute(plan: Plan, progress: Progress) -> None:
    pool = ModelPool(plan.arms, plan.prompts, plan.operation, reuse=plan.reuse)
    async with start_run(plan.folder, plan.spec(), pool, progress) as (store, todo):
        plan.prepare(store)
        if remaining := sum(map(len, todo.values())):
            asked = {question.id for question in plan.questions}
            done = sum(len(store.finished(arm) & asked - todo[arm]) for arm in todo)
            progress.begin(remaining, remaining + done)
            runners = [pool.runner(arm, plan.seed) for arm in plan.arms]
            scheduler = Scheduler(runners, todo, store.failed(), store, pool.traffic, progress)
            await scheduler.run(plan.questions, pool.parallelism)
