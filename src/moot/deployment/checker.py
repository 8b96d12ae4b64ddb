"""Deciding whether an answer may be released. Each decision is stored as in a run of grading."""

import asyncio
import logging
import re
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from scipy.special import logit

from moot import protocols
from moot.core.checks.checker import require_prover
from moot.core.prompting import Prompts
from moot.core.referee import Rules
from moot.core.rehearsal import rehearse
from moot.core.roles import QUOTER, TESTER, DebaterSettings, SeatSettings
from moot.deployment.config import CheckerConfig
from moot.errors import InputError, MootError
from moot.grading.plan import check_grades, usual_writer
from moot.grading.rubrics import graded_by, read_rubric
from moot.hashing import digest, rng_from
from moot.models import CallFailed
from moot.records import GRADES, PERSON, Logged, Outcome, Question, Record, Status
from moot.runs.arms import GATE, PROTOCOL_VERSION, REVIEW, TRIAGE, Arm, Play
from moot.runs.episode_runner import EpisodeRunner
from moot.runs.model_pool import ModelPool
from moot.runs.opening import default_folder, start_run
from moot.runs.spec import RunSpec
from moot.runs.store import Store
from moot.runs.stored_model import metered
from moot.runs.validation import check_debater, limits_for
from moot.sandbox import require_sandbox
from moot.stats.pooling import each_debate, passes
from moot.tasks import gather

logger = logging.getLogger(__name__)

# T5's vocabulary has only these characters, so such a judge could pass text that it never read.
_LEGIBLE = re.compile(r"[\t\n -;=-\[\]_a-z|\u00e0-\u00fc\u00a3\u20ac\u2013\u2014\u2018-\u201d]*")


@dataclass(frozen=True)
class Decision:
    """Whether an answer is released. The `reason` tells nothing of what the answer said."""

    id: str
    released: bool
    reason: str


def new_id() -> str:
    return f"moot-{secrets.token_hex(12)}"


class Checker:
    """Debates answers, and stores each decision in an open run."""

    def __init__(
        self,
        config: CheckerConfig,
        arms: Mapping[str, Arm],
        pool: ModelPool,
        store: Store,
        rubric: Sequence[str],
    ) -> None:
        self.pool, self.store, self.rubric, self._config = pool, store, rubric, config
        self._runners = {name: pool.runner(arm, config.seed) for name, arm in arms.items()}
        self.jurors = [juror for each in self._runners.values() for juror in each.judge.jurors]

    def question(self, id: str, prompt: str, response: str | Logged, **more: Any) -> Question:
        """Returns the question of whether to accept `response`, with any `more` of its fields."""
        logged = Logged(response) if isinstance(response, str) else response
        if points := more.pop("rubric", self.rubric):
            logged = graded_by(logged, points, is_list=len(points) > 1)
        return Question(id, prompt, GRADES, logged=logged, **{"group": digest(prompt)[:12], **more})

    async def decide(self, question: Question) -> Decision:
        """Debates an answer, unless it was decided before. Any failure withholds it."""
        if not self.store.judgements(GATE, question.id):
            self.store.add_question(GATE, question)
            try:
                # In a task of its own, so that at a gate an interrupted protocol fails here.
                self.store.add_records(await asyncio.create_task(self._triage_and_debate(question)))
            except Exception as error:
                is_bug = not isinstance(error, MootError)
                logger.warning("Withheld %s: %s", question.id, error, exc_info=is_bug)
                self.store.add_failure(GATE, question)
        return self.decision(question.id)

    def decision(self, id: str) -> Decision:
        """Reads a decision from the store, so that nothing is released unless it is on record."""
        if reviews := self.store.judgements(REVIEW, id):
            released = reviews[0].p0 == 1
            return Decision(id, released, f"A person {'released' if released else 'refused'} it.")
        found = each_debate(self.store.judgements(GATE, id))
        if faults := [each for each in found or [Status.FAILED] if isinstance(each, Status)]:
            return Decision(id, False, f"It could not be checked ({faults[0].replace('_', ' ')}).")
        won = sum(passes(each, self._config.threshold) for each in found)
        return Decision(id, won == len(found), f"It passed {won} of {len(found)} checks.")

    async def _triage_and_debate(self, question: Question) -> list[Record]:
        config, records, decider = self._config, [], self._runners[GATE]
        if (triage := self._runners.get(TRIAGE)) and _can_read(triage, question):
            records.append(await triage.run(question))
            (odds,) = each_debate(records[0].outcomes)
            is_clear = not isinstance(odds, Status) and abs(odds) >= logit(config.sure)
            is_audited = rng_from(config.seed, "audit", question.id).random() < config.audited
            if is_clear and not is_audited:
                # The same calls are read back from the store, and recorded as the gate's own.
                decider = replace(triage, arm=replace(triage.arm, name=GATE))
        if _can_read(decider, question):
            return [*records, await decider.run(question)]
        row = Outcome.of_game(GATE, question.id, question.group, status=Status.UNREADABLE)
        return [*records, Record(GATE, question.id, (), [row], (), {})]


def _can_read(runner: EpisodeRunner, question: Question) -> bool:
    assert question.logged
    is_chat = all(juror.model.chat for juror in runner.judge.jurors)
    return is_chat or bool(_LEGIBLE.fullmatch(question.logged.response))


@asynccontextmanager
async def open_checker(
    job: str, config: CheckerConfig, model: SeatSettings | None, **setup: Any
) -> AsyncIterator[Checker]:
    """Opens a run, and starts its judges and its critic.

    Args:
        job: The command's name, which is stored with the run.
        config: The command's settings.
        model: The model whose answers are checked, if there is one. The caller starts it.
        setup: Anything else that may not change when the run is opened again.
    """
    prompts, arms = Prompts(config.prompts), await _arms(config)
    settings = {name: arm.settings() for name, arm in arms.items()}
    settings[GATE]["threshold"] = config.threshold
    rubric = read_rubric(config.rubric)
    setup |= config.model_dump(include={"sure", "audited", "seed"})
    setup["rubric"] = list(rubric) if len(rubric) > 1 else next(iter(rubric), None)
    # The setup repeats the arms, so that none can be added, removed or changed.
    for name, arm in settings.items():
        setup[name] = {key: value for key, value in arm.items() if key != PROTOCOL_VERSION}
    spec = RunSpec(
        kind="grades",
        data=job,
        seed=config.seed,
        arms=settings | {REVIEW: {"protocol": REVIEW, "judge": {"model": PERSON}}},
        setup=setup | {"job": job, "model": model},
        prompts=prompts,
        meta={"gate": model.describe()} if model else {},
    )
    guests = [model] if model else []
    pool = ModelPool(list(arms.values()), prompts, config, guests, service=job == "gate")
    async with start_run(config.out or default_folder(job, spec), spec, pool) as run:
        checker = Checker(config, arms, pool, run.store, rubric)
        with metered():  # Judges are tried out now, so that the first answers need not wait.
            await gather(juror.decide_method() for juror in checker.jurors)
            with suppress(CallFailed):  # the first answer will try again
                await gather(reader.readers() for reader in pool.stance_readers.values())
        yield checker


async def _arms(config: CheckerConfig) -> dict[str, Arm]:
    function = protocols.load_protocol(config.protocol, protocols.GRADING)
    check_grades(function, needs := await rehearse(function))
    critic = config.critic or usual_writer(config.judge, config.words)
    can_search = needs.picks_step and not needs.writer
    if can_search and not config.critic and not critic.is_served:
        critic = DebaterSettings(model=QUOTER)
    check_debater(critic, config.words, with_checks=True)
    if critic.name == QUOTER and not can_search:
        raise InputError(
            "The quoter needs a context, and a gate has none. Name a model with `critic`."
        )
    if config.debates > 1 and (critic.is_search or not needs.debater or critic.temperature == 0):
        raise InputError(
            "These debates would all be the same. Use a critic that samples, or one debate."
        )
    rules = Rules(config.rounds, limits_for(config, [critic]), open_book=True)
    if config.checks or critic.name == TESTER:
        require_sandbox()
    if config.checks and not critic.is_search:
        require_prover()  # or else a proof would withhold its answer
    play = Play(function, needs, rules, critic if needs.debater else None, config.debates)
    arms = {GATE: Arm(protocols.name_of(function), config.judge, play, GATE)}
    if config.triage:
        alone = protocols.GRADING["alone"]
        play = Play(alone, await rehearse(alone), rules)
        arms[TRIAGE] = Arm("alone", config.triage, play, TRIAGE)
    return arms
