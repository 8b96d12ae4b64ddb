"""Carrying out a plan. Resuming is running it again."""

from contextlib import AsyncExitStack
from importlib.metadata import version

from moot.models import Identity
from moot.models.spending import Budget
from moot.runs.cast import Cast
from moot.runs.changes import refuse_changes, refuse_conflicting_labels
from moot.runs.docket import Docket
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.runs.store import Store, open_store


async def execute(plan: Plan, progress: Progress) -> None:
    cast = Cast(plan.arms, plan.prompts, plan.operation)
    meta, arms = plan.meta(), plan.arm_settings()
    with open_store(plan.folder) as store:
        refuse_changes(store, meta, arms)
        refuse_conflicting_labels(store, plan.questions)
        todo = plan.unfinished(store)
        spent, in_doubt = (store.meta().get(name, 0.0) for name in ("spent", "in_doubt"))
        cast.traffic.budget = Budget(plan.operation.max_cost, spent, in_doubt, store.set_spending)
        cast.check(store.identities(), _borrow(plan, store))
        async with AsyncExitStack() as stack:
            if remaining := sum(map(len, todo.values())):
                progress.say("\n".join((*plan.questions.notes, "Starting models...")))
            await cast.start(store, stack, progress.call_made, needed=bool(remaining))
            hearings = [cast.hearing(arm, plan.seed) for arm in plan.arms if remaining]
            pending = ((arm, q) for q in plan.questions for arm in todo if q.id in todo[arm])
            meta |= {"notes": plan.questions.notes, "moot": version("moot")}
            store.add_plan(meta, plan.prompts.sources, plan.questions, arms, pending)
            if remaining:
                progress.begin(remaining, len(plan.arms) * len(plan.questions))
                docket = Docket(hearings, todo, store, cast.traffic, progress)
                await docket.clear(plan.questions, cast.parallelism)


def _borrow(plan: Plan, store: Store) -> dict[str, Identity]:
    """Copy in the calls of the run to reuse. Their keys ensure that only equal requests hit."""
    if plan.reuse is None:
        return {}
    with read_run(plan.reuse) as other:
        store.add_replies(other.calls())
        return other.identities()
