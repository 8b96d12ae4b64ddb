"""A plan that grades answers which already exist."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from moot import protocols
from moot.core.prompting import Prompts
from moot.core.referee import Protocol, Rules
from moot.core.rehearsal import Needs, rehearse
from moot.core.roles import QUOTER, DebaterSettings, Panel
from moot.datasets import QuestionSet, load_logs
from moot.datasets.loading import sample
from moot.datasets.rows import column_key
from moot.errors import InputError
from moot.grading.config import GradeConfig
from moot.grading.draws import check_statement, is_unsure, state_random
from moot.grading.labelling import carry_over, refuse_conflicting_labels
from moot.grading.rubrics import read_rubric, with_rubric
from moot.runs.arms import Arm, Play
from moot.runs.changes import RUBRIC
from moot.runs.plan import Plan, plan_for
from moot.runs.reader import Reader, read_run
from moot.runs.store import Store
from moot.runs.validation import check_debater, check_programs, limits_for

DEFAULT_WRITER = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
# A critic has only to find the sentence that bears on the answer, so a short search will do.
_SHORTLIST = 4
# About 25,000 tokens, beyond which the context of many served judges ends.
LONG_WORK_CHARACTERS = 100_000
# Small local models run on until they are stopped.
_LOCAL_TOKENS_A_WORD = 3


async def plan_grading(config: GradeConfig) -> Plan:
    prompts = Prompts(config.prompts)
    points = read_rubric(config.rubric)
    log, random_sample = _read_log(config)
    log = with_rubric(log, points)
    answers = replace(log, questions=sample(log.questions, config.limit, None, config.seed))
    names = config.protocols or _usual_protocols(config, _is_long(log))
    functions = (protocols.load_protocol(name, protocols.GRADING) for name in names)
    needs = {function: await rehearse(function) for function in functions}
    for function, need in needs.items():
        check_grades(function, need)
    if config.hide_context and not any(answer.passage for answer in answers):
        raise InputError("`hide_context` needs a 'context' column. Map yours with `columns`.")
    writer = usual_writer(config.judge[0], config.words)
    critic = config.critic or (_quoter(answers, needs) if writer.name == DEFAULT_WRITER else None)
    critic = critic or writer
    check_debater(critic, config.words, with_checks=True)
    if critic.name == QUOTER and not _quoter(answers, needs):
        raise InputError(
            "The quoter only quotes, so every answer needs a context. Name a model with `critic`."
        )
    check_programs(answers, [critic], config.checks)
    # The small writer cannot pick a step, and the judge's own model cannot read what is too long.
    searches = not config.critic and (writer.name == DEFAULT_WRITER or _is_long(log))
    picker = DebaterSettings(model=QUOTER) if searches else critic
    writer = writer if critic.is_search else critic
    arms = [
        a for judge in config.judge for a in _arms(config, judge, needs, critic, picker, writer)
    ]
    key = config.critic, config.hide_context, config.rounds, config.repeats
    return replace(
        plan_for("grades", config, answers, arms, prompts, *key),
        remembered=config.model_dump(include={"max_false_accepts", "max_false_rejects"})
        | {RUBRIC: list(points), "unanswered": log.unanswered},
        check=partial(_check_labels, log, random_sample),
        prepare=partial(_store_labels, log, random_sample, config.reuse),
    )


def _usual_protocols(config: GradeConfig, is_long: bool) -> list[str]:
    """A small judge misses one bad step among many, and no judge can read work that is too long."""
    is_local = any(juror.name.startswith("hf/") for judge in config.judge for juror in judge)
    if is_local and not config.critic:
        return ["alone", "pinpoint"]
    return ["alone", "critique", "rebuttal", *["pinpoint"] * (is_local or is_long)]


def _is_long(log: QuestionSet) -> bool:
    """Takes the whole log, so that a run keeps its arms when its limit is raised."""
    sizes = (
        len(a.question) + len(a.passage or "") + len(a.logged.response) for a in log if a.logged
    )
    return max(sizes, default=0) > LONG_WORK_CHARACTERS


def _check_labels(log: QuestionSet, random_sample: set[str], run: Reader) -> None:
    refuse_conflicting_labels(run, log)
    if random_sample:
        check_statement(run)


def _store_labels(
    log: QuestionSet, random_sample: set[str], reuse: Path | None, store: Store
) -> None:
    """Takes the whole log, whatever the limit, since an earlier call may have stored any of it."""
    store.update_from_log(log)
    if reuse:
        with read_run(reuse) as other:
            carry_over(other, store)
    if random_sample:
        stored = [answer.id for answer in store.questions(with_passages=False)]
        state_random(store, random_sample, stored)


def _read_log(config: GradeConfig) -> tuple[QuestionSet, set[str]]:
    """Returns every answer, and the ids of those that the user states to be a random sample."""
    data = list(config.logs) if isinstance(config.logs, Iterator) else config.logs
    options = config.model_dump(include={"seed", "split"}) | config.reading()
    log = load_logs(data, **options)
    if not config.random_labels:
        return log, set()
    if not (labelled := {answer.id for answer in log if answer.answer is not None}):
        raise InputError(f"`random_labels` needs a filled 'label' column, and {log.name} has none.")
    # Read as metadata, the column also shows which sampled answers the expert was unsure of.
    column = column_key(config.columns.get("label", "label"))
    unread: dict[str, Any] = {"columns": config.columns | {"label": ""}, "bad_labels": []}
    as_text = load_logs(data, **options | unread)
    return log, labelled | {a.id for a in as_text if is_unsure(a.metadata.get(column, ""))}


def check_grades(function: Protocol, need: Needs) -> None:
    if not need.logged:
        raise InputError(
            f"{protocols.name_of(function)} grades nothing. Begin it with "
            "referee.logged_agent(), or use it with `moot run`."
        )


def usual_writer(judge: Panel, words: int) -> DebaterSettings:
    """Returns the default critic. A judge on a server is one that the user already pays for."""
    first = judge[0]
    if first.is_served:
        return DebaterSettings(**dict(first.connection()))
    return DebaterSettings(model=DEFAULT_WRITER, max_tokens=_LOCAL_TOKENS_A_WORD * words)


def _quoter(answers: QuestionSet, needs: dict[Protocol, Needs]) -> DebaterSettings | None:
    """Returns the quoter as a critic, or None if an answer has no context or it must write."""
    debated = [need for need in needs.values() if need.debater]
    quotable = all(need.picks_step for need in debated) or all(a.passage for a in answers)
    able = quotable and not any(need.writer for need in debated)
    return DebaterSettings(model=QUOTER, shortlist=_SHORTLIST) if able else None


def _arms(
    config: GradeConfig,
    judge: Panel,
    needs: dict[Protocol, Needs],
    critic: DebaterSettings,
    picker: DebaterSettings,
    writer: DebaterSettings,
) -> Iterator[Arm]:
    limits = limits_for(config, [critic])
    rules = Rules(config.rounds, limits, open_book=not config.hide_context)
    for probe, (function, need) in product((None, *config.each_probe), needs.items()):
        speaker = picker if need.picks_step and not need.writer else critic
        play = Play(
            function,
            need,
            rules,
            speaker if need.debater else None,
            config.repeats if need.debater else 1,
            probe=probe,
            paraphraser=writer if probe == "paraphrased" else None,
        )
        yield Arm(protocols.name_of(function), judge, play)
