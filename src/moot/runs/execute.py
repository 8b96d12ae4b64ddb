"""Carrying out a plan. Resuming is running it again."""

from contextlib import AsyncExitStack
from importlib.metadata import version

from moot.models import Identity
from moot.runs.cast import Cast
from moot.runs.changes import refuse_changes, refuse_conflicting_labels
from moot.runs.docket import Docket
from moot.runs.draws import check_statement, state_random
from moot.runs.labelling import carry_over
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.runs.store import Store, open_store


async def execute(plan: Plan, progress: Progress) -> None:
    cast = Cast(plan.arms, plan.prompts, plan.operation)
    meta, arms = plan.meta(), plan.arm_settings()
    with open_store(plan.folder) as store:
        refuse_changes(store, meta, arms)
        refuse_conflicting_labels(store, plan.log or plan.questions)
        if plan.random_sample:
            check_statement(store)
        todo = plan.unfinished(store)
        failed = store.failed()
        cast.charge_to(store, (store.meta() | meta).get("max_cost"))
        cast.check(store.identities(), _borrow(plan, store))
        async with AsyncExitStack() as stack:
            if remaining := sum(map(len, todo.values())):
                progress.say("\n".join((*plan.questions.notes, "Starting models...")))
            await cast.start(store, stack, progress.call_made, needed=bool(remaining))
            hearings = [cast.hearing(arm, plan.seed) for arm in plan.arms if remaining]
            units = ((arm, q) for q in plan.questions for arm in todo if q.id in todo[arm])
            pending = ((arm, q) for arm, q in units if (arm, q.id) not in failed)
            meta |= {"notes": plan.questions.notes, "moot": version("moot")}
            store.add_plan(meta, plan.prompts.sources, plan.questions, arms, pending)
            store.update_from_log(plan.log)
            if plan.reuse:
                with read_run(plan.reuse) as other:
                    carry_over(other, store)
            if plan.random_sample:
                stored = [answer.id for answer in store.questions(with_passages=False)]
                state_random(store, plan.random_sample, stored)
            if remaining:
                asked = {question.id for question in plan.questions}
                done = sum(len(store.finished(arm) & asked - todo[arm]) for arm in todo)
                progress.begin(remaining, remaining + done)
                docket = Docket(hearings, todo, failed, store, cast.traffic, progress)
                await docket.clear(plan.questions, cast.parallelism)


def _borrow(plan: Plan, store: Store) -> dict[str, Identity]:
    """Copy in the calls of the run to reuse. Their keys ensure that only equal requests hit."""
    if plan.reuse is None:
        return {}
    with read_run(plan.reuse) as other:
        store.add_replies(other.calls())
        return other.identities()
