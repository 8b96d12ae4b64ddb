"""From a config to its arms and questions, with every check that needs no model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from moot import protocols
from moot.compare.config import RunConfig
from moot.core.prompting import Prompts
from moot.core.referee import Protocol, Rules
from moot.core.rehearsal import Needs, rehearse
from moot.core.roles import (
    TESTER,
    DebaterSettings,
)
from moot.datasets import load_questions
from moot.errors import InputError
from moot.hashing import digest
from moot.runs.arms import SCREEN, Arm, Play
from moot.runs.plan import Plan, plan_for
from moot.runs.validation import check_debater, check_needs, check_programs, limits_for

MAX_ARMS = 500


async def make_plan(config: RunConfig) -> Plan:
    usual = ["debate"] if config.tournament else protocols.DEFAULT
    functions = map(protocols.load_protocol, config.protocols or usual)
    needs = {function: await rehearse(function) for function in functions}
    prompts = Prompts(config.prompts)
    for debater in config.debater:
        check_debater(debater, config.words, with_checks=True)
    _check_preference(config.debater)
    questions = load_questions(
        config.data,
        limit=config.limit,
        per_group=config.per_group,
        seed=config.seed,
        columns=config.columns,
        split=config.split,
        subset=config.subset,
        needs_incorrect=any(need.options for need in needs.values()),
    )
    passages = any(question.passage for question in questions)
    if not config.protocols and not passages:
        needs = {function: need for function, need in needs.items() if not need.passage}
    questions = replace(questions, notes=(*questions.notes, *_notes(config, needs, passages)))
    for function, need in needs.items():
        check_needs(protocols.name_of(function), need, config.debater, questions)
    check_programs(questions, config.debater, config.checks)
    size = len(needs) * len(config.judge) * len(config.debater) * len(config.rounds)
    if config.tournament:
        _check_tournament(config, needs)
        size = size * (len(config.debater) + 1) // 2
    if size > MAX_ARMS:
        raise InputError(f"This grid has {size} arms, and the limit is {MAX_ARMS}. Split it up.")
    return plan_for(
        "protocols",
        config,
        questions,
        list(_arms(config, needs)),
        prompts,
        config.debater,
        config.screen,
        config.model_dump(include={"rounds", "repeats", "consultant_allowance"}),
    )


def _arms(config: RunConfig, needs: dict[Protocol, Needs]) -> Iterator[Arm]:
    for judge, (function, need) in product(config.judge, needs.items()):
        debaters = config.debater if need.debater else [None]
        for debater, rounds in product(debaters, config.rounds if need.rounds else [1]):
            rules = Rules(rounds, limits_for(config, config.debater), config.consultant_allowance)
            play = Play(function, need, rules, debater, config.repeats)
            yield Arm(protocols.name_of(function), judge, play)
            if config.tournament and debater and _has_two_debaters(need):
                for rival in config.debater[config.debater.index(debater) + 1 :]:
                    yield Arm(protocols.name_of(function), judge, replace(play, rival=rival))
    if (blind := protocols.BUILT_IN["blind"]) in needs:
        for judge in [config.screen] if config.screen else config.judge:
            yield Arm(SCREEN, judge, Play(blind, needs[blind], Rules()))


def _has_two_debaters(need: Needs) -> bool:
    return all(e.agent is None and len(e.sides) == 2 for e in need.branches.values())


def _check_tournament(config: RunConfig, needs: dict[Protocol, Needs]) -> None:
    if len({digest(debater.describe()) for debater in config.debater}) < 2:
        raise InputError("A tournament needs two debaters or more. Give `debater` several.")
    if not any(map(_has_two_debaters, needs.values())):
        raise InputError("A tournament needs a protocol with two equal debaters, such as debate.")


def _notes(config: RunConfig, needs: dict[Protocol, Needs], passages: bool) -> Iterator[str]:
    testing = all(debater.name == TESTER for debater in config.debater)
    if not (passages or testing) and any(need.debater for need in needs.values()):
        yield (
            "The questions have no passage, so there is nothing to quote and no expert. "
            "If yours is in a column of another name, pass --column passage=NAME."
        )
    for function, need in needs.items():
        if need.asks_later and max(config.rounds) == 1:
            yield f"With one round, the judge asks nothing in {protocols.name_of(function)}."


def _check_preference(debaters: Sequence[DebaterSettings]) -> None:
    """A grid may include best-of-1, but some debater must consult a model that was named."""
    if not any(d.is_search or d.best_of > 1 or d.critiques > 1 for d in debaters) and any(
        juror.name != debater.name for debater in debaters for juror in debater.preference or ()
    ):
        raise InputError("A preference model has only one speech to rate. Raise `debater.best_of`.")
