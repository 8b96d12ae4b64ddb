"""Deciding whether an answer may be released. Each decision is stored as in a run of grading."""

import logging
import re
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from scipy.special import logit

from moot import protocols
from moot.core.prompting import Prompts
from moot.core.referee import Rules
from moot.core.rehearsal import rehearse
from moot.core.roles import QUOTER, TESTER, SeatSettings
from moot.deployment.config import Checking
from moot.errors import InputError, MootError
from moot.grading.plan import check_grades, usual_writer
from moot.hashing import digest, rng_from
from moot.records import GRADES, PERSON, Logged, Outcome, Question, Record, Status
from moot.runs.arms import GATE, REVIEW, TRIAGE, Arm, Play
from moot.runs.episode_runner import EpisodeRunner
from moot.runs.ledger import refuse_other_setup
from moot.runs.model_pool import ModelPool
from moot.runs.opening import default_folder
from moot.runs.store import Store, open_store
from moot.runs.stored_model import metered
from moot.runs.validation import check_debater, limits_for
from moot.sandbox import require_sandbox
from moot.stats.pooling import each_debate, passes
from moot.tasks import gather

logger = logging.getLogger(__name__)

# T5's vocabulary lacks the rest, and such a judge would pass text that it never read.
_LEGIBLE = re.compile(r"[\t\n -;=-\[\]_a-z|\u00e0-\u00fc\u00a3\u20ac\u2013\u2014\u2018-\u201d]*")


@dataclass(frozen=True)
class Decision:
    """The `reason` tells nothing of what the answer said."""

    id: str
    released: bool
    reason: str


def new_id() -> str:
    return f"moot-{secrets.token_hex(12)}"


class Checker:
    def __init__(
        self, settings: Checking, arms: Mapping[str, Arm], pool: ModelPool, store: Store
    ) -> None:
        self.pool, self.store, self._settings = pool, store, settings
        self._runners = {name: pool.runner(arm, settings.seed) for name, arm in arms.items()}

    async def prepare(self) -> None:
        """So that the first answers do not wait while a judge is tried out."""
        with metered():
            jurors = (juror for each in self._runners.values() for juror in each.judge.jurors)
            await gather(juror.decide_method() for juror in jurors)

    def question(self, id: str, prompt: str, response: str, **more: Any) -> Question:
        logged = Logged(response, rubric=more.pop("rubric", self._settings.rubric))
        return Question(id, prompt, GRADES, logged=logged, **{"group": digest(prompt)[:12], **more})

    async def decide(self, question: Question) -> Decision:
        """Any failure withholds. What was decided before is not decided again."""
        if not self.store.judgements(GATE, question.id):
            self.store.add_question(GATE, question)
            try:
                self.store.add_records(await self._heard(question))
            except Exception as error:
                is_bug = not isinstance(error, MootError)
                logger.warning("Withheld %s: %s", question.id, error, exc_info=is_bug)
                self.store.add_failure(GATE, question)
        return self.decision(question.id)

    def decision(self, id: str) -> Decision:
        """As the store has it, so that nothing is released unless that is on record."""
        if reviews := self.store.judgements(REVIEW, id):
            released = reviews[0].p0 == 1
            return Decision(id, released, f"A person {'released' if released else 'refused'} it.")
        found = each_debate(self.store.judgements(GATE, id))
        if faults := [each for each in found or [Status.FAILED] if isinstance(each, Status)]:
            return Decision(id, False, f"It could not be checked ({faults[0].replace('_', ' ')}).")
        won = sum(passes(each, self._settings.threshold) for each in found)
        return Decision(id, won == len(found), f"It passed {won} of {len(found)} checks.")

    async def _heard(self, question: Question) -> list[Record]:
        triage, debates = self._runners.get(TRIAGE), self._runners[GATE]
        if not (triage and _can_read(triage, question)):
            return [await _held(debates, question)]
        first, settings = await triage.run(question), self._settings
        (leaning,) = each_debate(first.outcomes)
        is_clear = not isinstance(leaning, Status) and abs(leaning) >= logit(settings.sure)
        is_audited = rng_from(settings.seed, "audit", question.id).random() < settings.audited
        if is_clear and not is_audited:
            debates = replace(triage, arm=replace(triage.arm, name=GATE))
        return [first, await _held(debates, question)]

    @property
    def reads_code(self) -> bool:
        return all(map(_is_chat, self._runners.values()))


def _is_chat(runner: EpisodeRunner) -> bool:
    return all(juror.model.chat for juror in runner.judge.jurors)


def _can_read(runner: EpisodeRunner, question: Question) -> bool:
    assert question.logged
    return _is_chat(runner) or bool(_LEGIBLE.fullmatch(question.logged.response))


async def _held(runner: EpisodeRunner, question: Question) -> Record:
    if _can_read(runner, question):
        return await runner.run(question)
    row = Outcome.of_game(GATE, question.id, question.group, status=Status.UNREADABLE)
    return Record(GATE, question.id, (), [row], (), {})


@asynccontextmanager
async def open_checker(
    name: str,
    settings: Checking,
    model: SeatSettings | None,
    service: bool = False,
    **identity: Any,
) -> AsyncIterator[Checker]:
    """`model` is the one whose answers are checked, which the caller starts."""
    prompts, arms = Prompts(settings.prompts), await _arms(settings)
    described: dict[str, dict[str, Any]] = {
        arm.name: arm.describe() | {"prompts": digest(prompts.sources)} for arm in arms.values()
    }
    described[GATE]["threshold"] = settings.threshold
    setup = settings.model_dump(include={"rubric", "sure", "audited", "seed"})
    setup |= {"job": name, "model": model and model.describe(), **described, **identity}
    described[REVIEW] = {"protocol": REVIEW, "judge": {"model": PERSON}}
    folder = settings.out or default_folder(name, digest(setup))
    refuse_other_setup(folder, "grades", setup)
    pool = ModelPool(list(arms.values()), prompts, settings, [model] if model else [], service)
    async with AsyncExitStack() as stack:
        store = stack.enter_context(open_store(folder))
        await pool.open(store, stack)
        meta: dict[str, Any] = {
            "kind": "grades",
            "data": name,
            "setup": setup,
            "fingerprint": digest(setup),
        }
        meta |= {"seed": settings.seed, "notes": [], "moot": version("moot")}
        meta |= {"gate": model.describe()} if model else {}
        store.add_plan(meta, prompts.sources, [], described, [])
        checker = Checker(settings, arms, pool, store)
        await checker.prepare()
        yield checker


async def _arms(settings: Checking) -> dict[str, Arm]:
    function = protocols.load_protocol(settings.protocol, protocols.GRADING)
    check_grades(function, needs := await rehearse(function))
    critic = settings.critic or usual_writer(settings.judge, settings.words)
    check_debater(critic, settings.words, with_checks=True)
    if critic.name == QUOTER:
        raise InputError(
            "The quoter needs a context, and a gate has none. Name a model with --critic."
        )
    if settings.debates > 1 and (critic.is_search or not needs.debater or critic.temperature == 0):
        raise InputError(
            "These debates would all be the same. Use a critic that samples, or one debate."
        )
    rules = Rules(settings.rounds, limits_for(settings, [critic]), open_book=True)
    if settings.checks or critic.name == TESTER:
        require_sandbox()
    play = Play(function, needs, rules, critic if needs.debater else None, settings.debates)
    arms = {GATE: Arm(protocols.name_of(function), settings.judge, play, GATE)}
    if settings.triage:
        alone = protocols.GRADING["alone"]
        arms[TRIAGE] = Arm(
            "alone", settings.triage, Play(alone, await rehearse(alone), rules), TRIAGE
        )
    return arms
