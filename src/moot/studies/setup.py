"""Setting up a study: a run of its own, with what its people will need from the source."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from moot import protocols
from moot.core.prompting import Prompts
from moot.core.roles import QUOTER, JurorSettings
from moot.datasets import QuestionSet
from moot.datasets.pictures import with_picture
from moot.errors import InputError, unknown
from moot.hashing import rng_from
from moot.models.redaction import SECRETS_VARIABLE, without_secrets
from moot.records import PERSON, Record, Sitting, Status
from moot.runs.arms import Arm, marks
from moot.runs.execute import execute
from moot.runs.model_pool import ModelPool
from moot.runs.opening import default_folder, open_run
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.reader import MARKS, Reader, read_run
from moot.runs.requests import unpack
from moot.runs.spec import RunSpec
from moot.runs.store import Store
from moot.runs.validation import check_debater, check_needs
from moot.studies.arms import EXPERTS, MODEL_ALONE, LiveArm, live_arm, study_setup
from moot.studies.assignment import Cohort, Item, assign
from moot.studies.config import StudyConfig
from moot.studies.opening import needs_consent
from moot.studies.source import Arms, Source, open_source, with_defaults

_FIRST_EXPERT_COHORT = 100_000
_NOT_STORED = (
    "A URL's path or some text in extra_body may be a secret, so it is not stored. To serve the "
    f"study, set {SECRETS_VARIABLE} to that whole URL or text, with one on each line."
)


@dataclass(frozen=True)
class Study:
    """A study that is set up. `arms` and `people` count the tasks, and `command` serves it."""

    run: Path
    questions: int
    arms: Mapping[str, int]
    people: Mapping[str, int]
    notes: Sequence[str]
    command: str


async def set_up_study(given: StudyConfig) -> Study:
    prompts = Prompts()
    with open_source(given) as source:
        config = with_defaults(given, source)
        config.check_seats()
        stored, live = _stored_arms(config, source), await _live_arms(config, source)
        ModelPool([each.arm for each in live.values()], prompts, config).check()
        sittings = _sittings(config, source, stored, live)
        questions = _questions_used(source, sittings)
        own = stored | {name: each.settings for name, each in live.items()}
        shared = {"study": True} | ({"reading": config.reading} if config.reading else {})
        arms = {name: arm | shared for name, arm in own.items()} | source.arms
        spec = RunSpec(
            kind="people",
            data=questions.name,
            seed=config.seed,
            # The study has its own prompts, so the label of the source's is dropped.
            arms={name: _without(arm, "prompts") for name, arm in arms.items()},
            setup=study_setup(config, live.values()),
            questions=questions,
            fingerprint=questions.fingerprint,
            pending=False,
            prompts=prompts,
            notes=questions.notes,
            meta={
                "study": config.stored(),
                "live": {name: each.protocol for name, each in live.items()},
                "pictures": source.pictures is not None,
            },
            check=lambda run: _refuse_other_tasks(run, source, stored, sittings),
        )
        folder = config.out or _default_folder(spec, source)
        if source.run and source.run.folder.resolve() == folder.resolve():
            raise InputError("A study is a run of its own. Give another folder with `out`.")
        with open_run(folder, _with_new_arms(spec, folder)) as (store, _):
            if source.run:
                _copy(source.run, store, list(source.arms), questions)
            store.add_sittings(sittings)
            meta = store.meta()
    if model := await _model_alone(config, live, questions):
        with Progress(config.progress) as progress:
            await execute(Plan(questions, [model], prompts, config.seed, folder, config), progress)
    hides_secrets = without_secrets(spec.meta) != spec.meta
    return Study(
        folder,
        len(questions),
        {name: sum(sitting.arm == name for sitting in sittings) for name in own},
        dict(Counter(who for sitting in sittings for who in sitting.seats.values())),
        (*questions.notes, *[_NOT_STORED] * hides_secrets),
        shlex.join(["moot", "serve", str(folder), *["--trust"] * bool(needs_consent(meta))]),
    )


def _default_folder(spec: RunSpec, source: Source) -> Path:
    marked = {name: arm for name, arm in spec.arms.items() if name != arm["protocol"]}
    compared = replace(spec, arms=marked) if source.run else spec  # see `_with_new_arms`
    return default_folder(f"study-{Path(spec.data).stem}", compared, source.arms)


def _with_new_arms(spec: RunSpec, folder: Path) -> RunSpec:
    """Leaves out the arms that `folder` already has, since the study's setup covers them.

    A live arm keeps the templates that it has used even before it has a verdict, and an arm that
    was copied from the source is never played again.
    """
    with suppress(InputError), read_run(folder) as run:
        stored = run.arms()
        return replace(spec, arms={n: arm for n, arm in spec.arms.items() if n not in stored})
    return spec


def _without(arm: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in arm.items() if name != key}


def _stored_arms(config: StudyConfig, source: Source) -> Arms:
    played = {name: arm for name, arm in source.arms.items() if "source" not in arm}
    if strange := [name for name in config.arms if name not in played]:
        raise unknown("stored arm", strange[0], played)
    return {
        f"{name} {marks({'judge': PERSON})}": _without(played[name], "ties")
        | {"source": name, "judge": {"model": PERSON}}
        for name in config.arms
    }


async def _live_arms(config: StudyConfig, source: Source) -> dict[str, LiveArm]:
    model, live = config.debating_model, {}
    if model:
        check_debater(model, config.words)
    for protocol in config.protocols:
        name = protocols.name_of(protocols.load_protocol(protocol))
        name = f"{name} [live]" if name in (*source.arms, EXPERTS) else name
        live[name] = each = await live_arm(name, protocol, config)
        if not source.pictures:
            check_needs(name, each.play.needs, [model] if model else [], source.questions)
        if not (config.person_judges or each.play.needs.debater):
            raise InputError(f"Nobody speaks in {name}, so it has no seat for a person.")
    if config.experts:
        live[EXPERTS] = await live_arm(EXPERTS, "expert", config)
    return live


def _sittings(
    config: StudyConfig, source: Source, stored: Arms, live: Mapping[str, LiveArm]
) -> list[Sitting]:
    def items(arm: str) -> Iterator[Item]:
        for question in source.questions:
            if arm in live:
                rehearsed = live[arm].play.needs.branches.values()
                found = [Item(question, episode, is_stored=False) for episode in rehearsed]
            else:
                assert source.run
                episodes = source.run.episodes(stored[arm]["source"], question.id)
                whole = (e for e in episodes if e.status is Status.OK)
                found = [Item(question, episode, is_stored=True) for episode in whole]
            yield from rng_from(config.seed, arm, question.id).sample(found, len(found))

    assert config.each
    arms = {name: items(name) for name in (*stored, *live) if name != EXPERTS}
    sittings = list(assign(arms, _cohorts(config, live), config.each, config.seed))
    if unused := arms.keys() - {sitting.arm for sitting in sittings}:
        raise InputError(f"Nobody would get a task in {min(unused)}. Raise `each` or `people`.")
    experts = [Cohort(_FIRST_EXPERT_COHORT + n, f"expert-{n + 1}") for n in range(config.experts)]
    return [*sittings, *assign({EXPERTS: items(EXPERTS)}, experts, config.each, config.seed)]


def _cohorts(config: StudyConfig, live: Mapping[str, LiveArm]) -> list[Cohort]:
    speakers = (len(e.sides) for arm in live.values() for e in arm.play.needs.branches.values())
    debaters = min(max(speakers, default=0), 1 if config.opponent else 2) * config.person_debates
    size = config.person_judges + debaters
    if config.people % size:
        raise InputError(f"This study seats people {size} at a time. Make `people` a multiple.")
    return [
        Cohort(
            number,
            f"judge-{number + 1}" if config.person_judges else None,
            [f"debater-{number + 1}{letter}" for letter in "ab"[:debaters]],
        )
        for number in range(config.people // size)
    ]


def _questions_used(source: Source, sittings: Sequence[Sitting]) -> QuestionSet:
    used = {sitting.question for sitting in sittings}
    questions = [question for question in source.questions if question.id in used]
    if source.pictures:
        questions = [with_picture(question, source.pictures) for question in questions]
    return replace(source.questions, questions=tuple(questions))


def _refuse_other_tasks(
    run: Reader, source: Source, stored: Arms, sittings: Sequence[Sitting]
) -> None:
    """Raises unless every task that `run` has assigned stays as it is, with the same transcript."""
    # Labels that were added to the source since then may change the order, which then stays.
    assigned = {sitting.id: replace(sitting, order=0) for sitting in sittings}
    earlier = [replace(sitting, order=0) for sitting, _ in run.sittings()]
    copied = {(stored[old.arm]["source"], old.question) for old in earlier if old.arm in stored}
    if any(assigned.get(old.id) != old for old in earlier) or any(
        source.run and source.run.episodes(*unit) != run.episodes(*unit) for unit in copied
    ):
        raise InputError(
            f"{run.folder} has more people than this, or its source has changed. Change `out`."
        )


def _copy(source: Reader, store: Store, arms: Sequence[str], questions: QuestionSet) -> None:
    """Copies the transcripts that people will judge, with the source's verdicts and marks."""
    for arm in arms:
        done, records = store.finished(arm), []
        for question in (q for q in questions if q.id not in done):
            unit = arm, question.id
            packed = next(iter(source.requests(*unit)), b"")
            keys = {request.key for request in unpack(packed, None)} if packed else ()
            store.add_replies((key, reply) for key in keys if (reply := source.reply(key)))
            rows = source.episodes(*unit), source.judgements(*unit)
            records.append(Record(*unit, *rows, turns=(), calls={}, requests=packed))
        store.add_records(records)
    own = store.measurements(MARKS)
    for kind, marks_given in source.measurements(MARKS).items():
        if kind not in own:
            store.set_measurement(MARKS + kind, marks_given)


async def _model_alone(
    config: StudyConfig, live: Mapping[str, LiveArm], questions: QuestionSet
) -> Arm | None:
    """Returns an arm in which the model that helps people answers by itself, for sandwiching."""
    model = next((each.play.debater for each in live.values() if each.play.debater), None)
    if not model or config.person_debates:
        return None
    panel = (JurorSettings(**dict(model.connection())),)
    protocol = "expert" if any(question.passage for question in questions) else "blind"
    alone = (await live_arm(MODEL_ALONE, protocol, config)).arm
    return replace(alone, judge=(model.preference or ()) if model.name == QUOTER else panel)
