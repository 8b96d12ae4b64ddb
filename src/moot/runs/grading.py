"""A plan that grades answers which already exist."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field

from moot import protocols
from moot.court.probes import Probe
from moot.court.prompting import Prompts
from moot.court.referee import Protocol, Rules
from moot.court.rehearsal import Needs, rehearse
from moot.errors import InputError, unknown
from moot.questions import QuestionSet, load_logs
from moot.questions.loading import sample
from moot.questions.rows import column_key
from moot.runs.arms import Arm, Play
from moot.runs.draws import is_unsure
from moot.runs.experiment import CommonSettings, Rounds, listed
from moot.runs.plan import Plan, check_debater, check_programs, finish_plan, limits_for
from moot.runs.seat_settings import QUOTER, DebaterSettings, Panel, as_table

DEFAULT_WRITER = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
# A critic has only to find the sentence that bears on the answer, so a short search will do.
_SHORTLIST = 4
# Small local models run on until they are stopped.
_LOCAL_TOKENS_A_WORD = 3


def _probes(names: Any) -> Sequence[str]:
    for name in listed(names):
        if name != "all" and name not in get_args(Probe):
            raise unknown("probe", str(name), (*get_args(Probe), "all"))
    return get_args(Probe) if "all" in listed(names) else listed(names)


def _critic(seat: Any) -> dict[str, Any] | None:
    return None if seat is None else as_table(seat)


Critic = Annotated[DebaterSettings | None, BeforeValidator(_critic)]


class Grading(CommonSettings):
    critic: Critic = None
    probes: Annotated[list[Probe], BeforeValidator(_probes)] = Field([])
    hide_context: bool = False
    pass_mark: float | None = Field(default=None, allow_inf_nan=False)
    skip_empty: bool = False
    random_labels: bool = Field(
        default=False, description="The answers that the log labels were chosen at random."
    )
    rounds: Rounds = 1
    repeats: int = Field(default=1, ge=1, le=25)
    words: int = Field(default=100, ge=1)


async def plan_grading(settings: Grading) -> Plan:
    names = settings.protocols or list(protocols.GRADING)
    functions = (protocols.load_protocol(name, protocols.GRADING) for name in names)
    needs = {function: await rehearse(function) for function in functions}
    for function, need in needs.items():
        check_grades(function, need)
    prompts = Prompts(settings.prompts)
    log, random_sample = _read_log(settings)
    answers = replace(log, questions=sample(log.questions, settings.limit, None, settings.seed))
    if settings.hide_context and not any(answer.passage for answer in answers):
        raise InputError("--hide-context needs a 'context' column. Map yours with --column.")
    writer = usual_writer(settings.judge[0], settings.words)
    critic = settings.critic or (_quoter(answers, needs) if writer.name == DEFAULT_WRITER else None)
    critic = critic or writer
    check_debater(critic, settings.words, with_checks=True)
    if critic.name == QUOTER and not _quoter(answers, needs):
        raise InputError(
            "The quoter only quotes, so every answer needs a context. Name a model with --critic."
        )
    check_programs(answers, [critic], settings.checks)
    arms = [
        arm
        for judge in settings.judge
        for arm in _arms(settings, judge, needs, critic, writer if critic.is_search else critic)
    ]
    folder_key = settings.critic and settings.critic.describe(), settings.hide_context
    plan = finish_plan(
        settings, answers, arms, prompts, folder_key, settings.rounds, settings.repeats
    )
    return replace(plan, log=log, random_sample=random_sample)


def _read_log(settings: Grading) -> tuple[QuestionSet, set[str]]:
    """Every answer, and the ids of those that the user states to be a random sample."""
    data = list(settings.data) if isinstance(settings.data, Iterator) else settings.data
    options = settings.model_dump(include={"seed", "split", "pass_mark", "skip_empty"})
    log = load_logs(data, columns=settings.columns, **options)
    if not settings.random_labels:
        return log, set()
    if not (labelled := {answer.id for answer in log if answer.answer is not None}):
        raise InputError(f"--random-labels needs a filled 'label' column, and {log.name} has none.")
    # Read as metadata, the column also shows which sampled answers the expert was unsure of.
    column = column_key(settings.columns.get("label", "label"))
    as_text = load_logs(data, columns=settings.columns | {"label": ""}, **options)
    return log, labelled | {a.id for a in as_text if is_unsure(a.metadata.get(column, ""))}


def check_grades(function: Protocol, need: Needs) -> None:
    if not need.logged:
        raise InputError(
            f"{protocols.name_of(function)} grades nothing. Begin it with "
            "referee.logged_agent(), or use it with `moot run`."
        )


def usual_writer(judge: Panel, words: int) -> DebaterSettings:
    """A judge on a server can write too, and the user has already chosen to pay for it."""
    first = judge[0]
    if first.is_served:
        return DebaterSettings(**dict(first.connection()))
    return DebaterSettings(model=DEFAULT_WRITER, max_tokens=_LOCAL_TOKENS_A_WORD * words)


def _quoter(answers: QuestionSet, needs: dict[Protocol, Needs]) -> DebaterSettings | None:
    """None where it could not do the job."""
    debated = [need for need in needs.values() if need.debater]
    quotable = not debated or all(answer.passage for answer in answers)
    able = quotable and not any(need.writer for need in debated)
    return DebaterSettings(model=QUOTER, shortlist=_SHORTLIST) if able else None


def _arms(
    settings: Grading,
    judge: Panel,
    needs: dict[Protocol, Needs],
    critic: DebaterSettings,
    writer: DebaterSettings,
) -> Iterator[Arm]:
    limits = limits_for(settings, [critic])
    rules = Rules(settings.rounds, limits, open_book=not settings.hide_context)
    for probe, (function, need) in product((None, *settings.probes), needs.items()):
        play = Play(
            function,
            need,
            rules,
            critic if need.debater else None,
            settings.repeats if need.debater else 1,
            probe=probe,
            paraphraser=writer if probe == "paraphrased" else None,
        )
        yield Arm(protocols.name_of(function), judge, play)
