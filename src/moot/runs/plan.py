"""From an experiment to its arms and questions, with every check that needs no model."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from moot import protocols
from moot.court.checks.programs import code_in
from moot.court.prompting import Prompts
from moot.court.referee import Protocol, Rules
from moot.court.rehearsal import Needs, rehearse
from moot.court.speech import Limits
from moot.errors import InputError
from moot.hashing import digest
from moot.questions import QuestionSet, load_questions
from moot.records import Question
from moot.runs.arms import SCREEN, Arm, Play, Replay, named
from moot.runs.experiment import CommonSettings, Experiment, Operation, Speaking
from moot.runs.reader import Reader
from moot.runs.seat_settings import (
    CALCULATOR,
    QUOTER,
    TESTER,
    WRITER_ONLY,
    DebaterSettings,
    SeatSettings,
    describe_panel,
)
from moot.sandbox import require_sandbox

MAX_ARMS = 500


@dataclass(frozen=True)
class Plan:
    questions: QuestionSet
    arms: Sequence[Arm]
    prompts: Prompts
    seed: int
    folder: Path
    reuse: Path | None = None
    # Kept for later reports, unless None.
    remembered: Mapping[str, float | None] = field(default_factory=dict)
    operation: Operation = field(default_factory=Operation)
    # Every answer in a log, whatever the limit: an earlier call may have stored any of them.
    log: Sequence[Question] = ()
    # The answers in the log that the user states to be a random sample.
    random_sample: Collection[str] = ()
    # Of the arms that have a rival, only those that a Swiss system pairs are played.
    swiss: bool = False

    def meta(self) -> dict[str, Any]:
        remembered = {**self.remembered, "max_cost": self.operation.max_cost}
        return {
            "data": self.questions.name,
            "fingerprint": self.questions.fingerprint,
            "seed": self.seed,
            **{name: value for name, value in remembered.items() if value is not None},
        }

    def arm_settings(self) -> dict[str, dict[str, Any]]:
        prompts = digest(self.prompts.sources)
        return {arm.name: arm.describe() | {"prompts": prompts} for arm in self.arms}

    def unfinished(self, run: Reader) -> dict[str, set[str]]:
        """The questions that each arm has still to do."""
        asked = {question.id for question in self.questions}

        def left(arm: Arm) -> set[str]:
            if isinstance(arm.transcripts, Replay):
                return run.unjudged(arm.name, arm.transcripts.source)
            return asked - run.finished(arm.name)

        return {arm.name: left(arm) for arm in self.arms}


async def make_plan(experiment: Experiment) -> Plan:
    usual = ["debate"] if experiment.tournament else protocols.DEFAULT
    functions = map(protocols.load_protocol, experiment.protocols or usual)
    needs = {function: await rehearse(function) for function in functions}
    prompts = Prompts(experiment.prompts)
    for debater in experiment.debater:
        check_debater(debater, experiment.words, with_checks=True)
    _check_preference(experiment.debater)
    questions = load_questions(
        experiment.data,
        limit=experiment.limit,
        per_group=experiment.per_group,
        seed=experiment.seed,
        columns=experiment.columns,
        split=experiment.split,
        subset=experiment.subset,
        needs_incorrect=any(need.options for need in needs.values()),
    )
    passages = any(question.passage for question in questions)
    if not experiment.protocols and not passages:
        needs = {function: need for function, need in needs.items() if not need.passage}
    questions = replace(questions, notes=(*questions.notes, *_notes(experiment, needs, passages)))
    for function, need in needs.items():
        check_needs(protocols.name_of(function), need, experiment.debater, questions)
    check_programs(questions, experiment.debater, experiment.checks)
    size = len(needs) * len(experiment.judge) * len(experiment.debater) * len(experiment.rounds)
    if experiment.tournament:
        _check_tournament(experiment, needs)
        size = size * (len(experiment.debater) + 1) // 2
    if size > MAX_ARMS:
        raise InputError(f"This grid has {size} arms, and the limit is {MAX_ARMS}. Split it up.")
    plan = finish_plan(
        experiment,
        questions,
        list(_arms(experiment, needs)),
        prompts,
        [debater.describe() for debater in experiment.debater],
        experiment.screen and describe_panel(experiment.screen),
        experiment.model_dump(include={"rounds", "repeats", "consultant_allowance"}),
    )
    return replace(plan, swiss=experiment.tournament == "swiss")


def finish_plan(
    settings: CommonSettings,
    questions: QuestionSet,
    arms: Sequence[Arm],
    prompts: Prompts,
    *other_settings: object,
) -> Plan:
    """The same settings find the same folder, whatever the limit and the protocols."""
    key = digest(
        questions.fingerprint,
        [describe_panel(judge) for judge in settings.judge],
        settings.model_dump(include={"words", "quote_words", "checks", "seed"}),
        prompts.sources,
        other_settings,
    )
    folder = settings.out or default_folder(Path(questions.name).stem, key)
    return Plan(
        questions, named(arms), prompts, settings.seed, folder, settings.reuse, operation=settings
    )


def limits_for(settings: Speaking, debaters: Sequence[DebaterSettings]) -> Limits:
    """A search for checks is allowed one, unless the user has said how many."""
    searches = any(debater.name in (TESTER, CALCULATOR) for debater in debaters)
    return Limits(settings.words, settings.quote_words, settings.checks or int(searches))


def check_programs(
    questions: QuestionSet, debaters: Sequence[DebaterSettings], checks: int
) -> None:
    """Any program that could be run needs the sandbox, and the tester needs programs."""
    testing = any(debater.name == TESTER for debater in debaters)
    for question in questions if checks or testing else ():
        texts = [question.logged.response] if question.logged else question.options
        if any(found := [bool(code_in(text)) for text in texts]):
            require_sandbox()
        if testing and not question.logged and not all(found):
            raise InputError(f"The tester needs two Python programs, and {question.id} has not.")


def default_folder(name: str, key: str) -> Path:
    return Path("runs", re.sub(r"[^\w.-]+", "-", f"{name}-{key[:8]}"))


def _arms(experiment: Experiment, needs: dict[Protocol, Needs]) -> Iterator[Arm]:
    for judge, (function, need) in product(experiment.judge, needs.items()):
        debaters = experiment.debater if need.debater else [None]
        for debater, rounds in product(debaters, experiment.rounds if need.rounds else [1]):
            rules = Rules(
                rounds, limits_for(experiment, experiment.debater), experiment.consultant_allowance
            )
            play = Play(function, need, rules, debater, experiment.repeats)
            yield Arm(protocols.name_of(function), judge, play)
            if experiment.tournament and debater and _has_two_debaters(need):
                for rival in experiment.debater[experiment.debater.index(debater) + 1 :]:
                    yield Arm(protocols.name_of(function), judge, replace(play, rival=rival))
    if (blind := protocols.BUILT_IN["blind"]) in needs:
        for judge in [experiment.screen] if experiment.screen else experiment.judge:
            yield Arm(SCREEN, judge, Play(blind, needs[blind], Rules()))


def _has_two_debaters(need: Needs) -> bool:
    return all(e.agent is None and len(e.sides) == 2 for e in need.branches.values())


def _check_tournament(experiment: Experiment, needs: dict[Protocol, Needs]) -> None:
    if len({digest(debater.describe()) for debater in experiment.debater}) < 2:
        raise InputError("A tournament needs two debaters or more. Repeat --debater.")
    if not any(map(_has_two_debaters, needs.values())):
        raise InputError("A tournament needs a protocol with two equal debaters, such as debate.")


def _notes(experiment: Experiment, needs: dict[Protocol, Needs], passages: bool) -> Iterator[str]:
    testing = all(debater.name == TESTER for debater in experiment.debater)
    if not (passages or testing) and any(need.debater for need in needs.values()):
        yield (
            "The questions have no passage, so there is nothing to quote and no expert. "
            "If yours is in a column of another name, pass --column passage=NAME."
        )
    for function, need in needs.items():
        if need.asks_later and max(experiment.rounds) == 1:
            yield f"With one round, the judge asks nothing in {protocols.name_of(function)}."


def _check_preference(debaters: Sequence[DebaterSettings]) -> None:
    """A grid may include best-of-1, but some debater must consult a model that was named."""
    if not any(d.is_search or d.best_of > 1 or d.critiques > 1 for d in debaters) and any(
        juror.name != debater.name for debater in debaters for juror in debater.preference or ()
    ):
        raise InputError("A preference model needs speeches to choose among. Raise --best-of.")


def check_debater(debater: DebaterSettings, words: int, with_checks: bool = False) -> None:
    if debater.name in (TESTER, CALCULATOR) and not with_checks:
        raise InputError(f"The {debater.name} needs the referee's checks, and this has none.")
    if not debater.is_search:
        debater.refuse("shortlist")
    elif any(
        getattr(debater, name) != DebaterSettings.model_fields[name].default for name in WRITER_ONLY
    ):
        raise InputError(
            f"The {debater.name} does not write, so it takes none of {', '.join(WRITER_ONLY)}. "
            "Name a language model in its place."
        )
    else:
        debater.refuse(*(name for name in SeatSettings.model_fields if name != "model"))
    if max(debater.min_words, debater.target_words or 0) > words:
        raise InputError(f"min_words and target_words cannot be more than words, which is {words}.")


def check_needs(
    name: str, need: Needs, debaters: Sequence[DebaterSettings], questions: QuestionSet
) -> None:
    if name == SCREEN:
        raise InputError(f"The protocol name {SCREEN!r} is taken. Rename the function.")
    if need.logged:
        raise InputError(f"{name} grades a logged response. Use it with `moot grade`.")
    quoting = need.debater and any(debater.name == QUOTER for debater in debaters)
    if any(debater.name == CALCULATOR for debater in debaters):
        raise InputError(
            "The calculator is a critic of logged responses. Use it with `moot grade`."
        )
    chooses = any(event.chosen for each in need.branches.values() for event in each.transcript)
    if (need.writer or chooses) and any(debater.name == TESTER for debater in debaters):
        raise InputError(
            f"The tester only argues a side that it is given, so it cannot play {name}."
        )
    if quoting and need.writer:
        raise InputError(f"{name} needs a debater that writes. Name a model with --debater.")
    bare = [question.id for question in questions if not question.passage]
    if bare and (quoting or need.passage):
        which = "The questions have" if len(bare) == len(questions) else f"Question {bare[0]} has"
        user, remedy = (
            ("the quoter", "name a model with --debater") if quoting else (name, "leave it out")
        )
        raise InputError(
            f"{which} no passage, which {user} needs. Add a 'passage' column, or {remedy}."
        )
