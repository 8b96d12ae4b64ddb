"""From an experiment to its arms and questions, with every check that needs no model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from moot import protocols
from moot.court.prompting import Prompts
from moot.court.referee import Protocol, Rules
from moot.court.rehearsal import Needs, rehearse
from moot.court.speech import Limits
from moot.errors import InputError
from moot.hashing import digest
from moot.questions import QuestionSet, load_questions
from moot.runs.arms import SCREEN, Arm, Play, Replay, named
from moot.runs.experiment import CommonSettings, Experiment, Operation
from moot.runs.reader import Reader
from moot.runs.seat_settings import (
    QUOTER,
    WRITER_ONLY,
    DebaterSettings,
    SeatSettings,
    describe_panel,
)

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
    # The user has named the label column anew, so labels read from the old one must go.
    forgets_labels: bool = False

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
    functions = map(protocols.load_protocol, experiment.protocols or protocols.DEFAULT)
    needs = {function: await rehearse(function) for function in functions}
    prompts = Prompts(experiment.prompts)
    for debater in experiment.debater:
        check_debater(debater, experiment.words)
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
    size = len(needs) * len(experiment.judge) * len(experiment.debater) * len(experiment.rounds)
    if size > MAX_ARMS:
        raise InputError(f"This grid has {size} arms, and the limit is {MAX_ARMS}. Split it up.")
    return finish_plan(
        experiment,
        questions,
        list(_arms(experiment, needs)),
        prompts,
        [debater.describe() for debater in experiment.debater],
        experiment.screen and describe_panel(experiment.screen),
        experiment.model_dump(include={"rounds", "repeats", "consultant_allowance"}),
    )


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
        settings.model_dump(include={"words", "quote_words", "seed"}),
        prompts.sources,
        other_settings,
    )
    folder = settings.out or default_folder(Path(questions.name).stem, key)
    return Plan(
        questions, named(arms), prompts, settings.seed, folder, settings.reuse, operation=settings
    )


def default_folder(name: str, key: str) -> Path:
    return Path("runs", re.sub(r"[^\w.-]+", "-", f"{name}-{key[:8]}"))


def _arms(experiment: Experiment, needs: dict[Protocol, Needs]) -> Iterator[Arm]:
    limits = Limits(experiment.words, experiment.quote_words)
    for judge, (function, need) in product(experiment.judge, needs.items()):
        debaters = experiment.debater if need.debater else [None]
        for debater, rounds in product(debaters, experiment.rounds if need.rounds else [1]):
            rules = Rules(rounds, limits, experiment.consultant_allowance)
            play = Play(function, need, rules, debater, experiment.repeats)
            yield Arm(protocols.name_of(function), judge, play)
    if (blind := protocols.BUILT_IN["blind"]) in needs:
        for judge in [experiment.screen] if experiment.screen else experiment.judge:
            yield Arm(SCREEN, judge, Play(blind, needs[blind], Rules()))


def _notes(experiment: Experiment, needs: dict[Protocol, Needs], passages: bool) -> Iterator[str]:
    if not passages and any(need.debater for need in needs.values()):
        yield (
            "The questions have no passage, so there is nothing to quote and no expert. "
            "If yours is in a column of another name, pass --column passage=NAME."
        )
    for function, need in needs.items():
        if need.asks_later and max(experiment.rounds) == 1:
            yield f"With one round, the judge asks nothing in {protocols.name_of(function)}."


def _check_preference(debaters: Sequence[DebaterSettings]) -> None:
    """A grid may include best-of-1, but some debater must consult a model that was named."""
    if not any(d.name == QUOTER or d.best_of > 1 or d.critiques > 1 for d in debaters) and any(
        juror.name != debater.name for debater in debaters for juror in debater.preference or ()
    ):
        raise InputError("A preference model needs speeches to choose among. Raise --best-of.")


def check_debater(debater: DebaterSettings, words: int) -> None:
    if debater.name != QUOTER:
        debater.refuse("shortlist")
    elif any(
        getattr(debater, name) != DebaterSettings.model_fields[name].default for name in WRITER_ONLY
    ):
        raise InputError(
            f"The quoter does not write, so it takes none of {', '.join(WRITER_ONLY)}. "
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
