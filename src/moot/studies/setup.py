"""Setting up a study: a run of its own, with what its people will need from the source."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from moot import protocols
from moot.core.prompting import Prompts
from moot.core.roles import QUOTER, JurorSettings
from moot.datasets import QuestionSet
from moot.datasets.loading import Data
from moot.datasets.pictures import with_picture
from moot.errors import InputError, unknown
from moot.hashing import digest, rng_from
from moot.models.redaction import SECRETS_VARIABLE, without_secrets
from moot.records import PERSON, Record, Sitting, Status
from moot.runs.arms import Arm, marks
from moot.runs.execute import execute
from moot.runs.model_pool import ModelPool
from moot.runs.opening import default_folder
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.reader import MARKS, Reader
from moot.runs.requests import unpack
from moot.runs.store import Store, open_store
from moot.runs.validation import check_debater, check_needs
from moot.studies.assignment import Case, Table, assign
from moot.studies.conditions import EXPERTS, MODEL_ALONE, Live, live_arm
from moot.studies.config import StoredStudy, StudySettings
from moot.studies.source import Arms, Source, open_source, with_defaults

_FIRST_EXPERT_TABLE = 100_000
# A study may be set up again with other values of these.
_MAY_CHANGE = ("people", "experts", "max_cost", "prices", "connections")
_NOT_STORED = (
    "A URL's path or some text in extra_body may be a secret, so it is not stored. To serve the "
    f"study, set {SECRETS_VARIABLE} to that whole URL or text, with one on each line."
)


@dataclass(frozen=True)
class Study:
    """`arms` and `people` count the tasks of each. `command` serves the study."""

    run: Path
    questions: int
    arms: Mapping[str, int]
    people: Mapping[str, int]
    notes: Sequence[str]
    command: str


async def found_study(data: Data, chosen: StudySettings, progress: Progress) -> Study:
    prompts = Prompts()
    with open_source(data, chosen) as source:
        settings = with_defaults(chosen, source)
        settings.check()
        stored, live = _stored_arms(settings, source), await _live_arms(settings, source)
        ModelPool([each.arm for each in live.values()], prompts, settings).check({}, {})
        sittings = _sittings(settings, source, stored, live)
        questions = _questions_used(source, sittings)
        own = stored | {name: each.settings for name, each in live.items()}
        shared = {"prompts": digest(prompts.sources), "study": True}
        shared |= {"reading": settings.reading} if settings.reading else {}
        arms = {name: arm | shared for name, arm in own.items()}
        arms |= {name: arm | {"prompts": shared["prompts"]} for name, arm in source.arms.items()}
        meta = _meta(settings, source, live)
        key = digest(questions.fingerprint, _fixed(meta), source.arms)
        folder = settings.out or default_folder(f"study-{Path(questions.name).stem}", key)
        if source.run and source.run.folder.resolve() == folder.resolve():
            raise InputError("A study is a run of its own. Give another folder with --out.")
        with open_store(folder) as store:
            _refuse_changes(store, meta, sittings)
            store.add_plan(meta, prompts.sources, questions, arms, pending=())
            if source.run:
                _copy(source.run, store, list(source.arms), questions)
            store.add_sittings(sittings)
    if model := await _model_alone(settings, live, questions):
        plan = Plan(questions, [model], prompts, settings.seed, folder, operation=settings)
        await execute(plan, progress)
    needs_trust = bool(StoredStudy.of(meta).outside_reach())
    hides = without_secrets(meta["study"]) != meta["study"]
    return Study(
        folder,
        len(questions),
        {name: sum(sitting.arm == name for sitting in sittings) for name in own},
        dict(Counter(who for sitting in sittings for who in sitting.seats.values())),
        (*questions.notes, *[_NOT_STORED] * hides),
        shlex.join(["moot", "serve", str(folder), *["--trust"] * needs_trust]),
    )


def _stored_arms(settings: StudySettings, source: Source) -> Arms:
    played = {name: arm for name, arm in source.arms.items() if "source" not in arm}
    if strange := [name for name in settings.arms if name not in played]:
        raise unknown("stored arm", strange[0], played)
    return {
        f"{name} {marks({'judge': PERSON})}": {
            **{key: value for key, value in played[name].items() if key != "ties"},
            "source": name,
            "judge": {"model": PERSON},
        }
        for name in settings.arms
    }


async def _live_arms(settings: StudySettings, source: Source) -> dict[str, Live]:
    model, live = settings.debating_model, {}
    if model:
        check_debater(model, settings.words)
    for protocol in settings.protocols:
        name = protocols.name_of(protocols.load_protocol(protocol))
        name = f"{name} [live]" if name in (*source.arms, EXPERTS) else name
        live[name] = each = await live_arm(name, protocol, settings)
        if not source.pictures:
            check_needs(name, each.play.needs, [model] if model else [], source.questions)
        if not (settings.person_judges or each.play.needs.debater):
            raise InputError(f"Nobody speaks in {name}, so it has no seat for a person.")
    if settings.experts:
        live[EXPERTS] = await live_arm(EXPERTS, "expert", settings)
    return live


def _sittings(
    settings: StudySettings, source: Source, stored: Arms, live: Mapping[str, Live]
) -> list[Sitting]:
    def cases(arm: str) -> Iterator[Case]:
        for question in source.questions:
            if arm in live:
                rehearsed = live[arm].play.needs.branches.values()
                found = [Case(question, episode, is_stored=False) for episode in rehearsed]
            else:
                assert source.run
                episodes = source.run.episodes(stored[arm]["source"], question.id)
                whole = (e for e in episodes if e.status is Status.OK)
                found = [Case(question, episode, is_stored=True) for episode in whole]
            yield from rng_from(settings.seed, arm, question.id).sample(found, len(found))

    assert settings.each
    arms = {name: cases(name) for name in (*stored, *live) if name != EXPERTS}
    sittings = list(assign(arms, _tables(settings, live), settings.each, settings.seed))
    if unused := arms.keys() - {sitting.arm for sitting in sittings}:
        raise InputError(f"Nobody would get a task in {min(unused)}. Raise --each or --people.")
    experts = [Table(_FIRST_EXPERT_TABLE + n, f"expert-{n + 1}") for n in range(settings.experts)]
    return [*sittings, *assign({EXPERTS: cases(EXPERTS)}, experts, settings.each, settings.seed)]


def _tables(settings: StudySettings, live: Mapping[str, Live]) -> list[Table]:
    speakers = (len(e.sides) for arm in live.values() for e in arm.play.needs.branches.values())
    debaters = (
        min(max(speakers, default=0), 1 if settings.opponent else 2) * settings.person_debates
    )
    size = settings.person_judges + debaters
    if settings.people % size:
        raise InputError(f"This study seats people {size} at a time. Make --people a multiple.")
    return [
        Table(
            number,
            f"judge-{number + 1}" if settings.person_judges else None,
            [f"debater-{number + 1}{letter}" for letter in "ab"[:debaters]],
        )
        for number in range(settings.people // size)
    ]


def _questions_used(source: Source, sittings: Sequence[Sitting]) -> QuestionSet:
    used = {sitting.question for sitting in sittings}
    questions = [question for question in source.questions if question.id in used]
    if source.pictures:
        questions = [with_picture(question, source.pictures) for question in questions]
    return replace(source.questions, questions=tuple(questions))


def _meta(settings: StudySettings, source: Source, live: Mapping[str, Live]) -> dict[str, Any]:
    return {
        "kind": "people",
        "data": source.questions.name,
        "fingerprint": source.questions.fingerprint,
        "seed": settings.seed,
        "notes": source.questions.notes,
        "moot": version("moot"),
        "study": settings.stored(),
        "live": {name: each.protocol for name, each in live.items()},
        "pictures": source.pictures is not None,
    }


def _fixed(meta: Mapping[str, Any]) -> dict[str, Any]:
    chosen = {name: value for name, value in meta["study"].items() if name not in _MAY_CHANGE}
    return chosen | {"questions": meta["fingerprint"]}


def _refuse_changes(store: Store, meta: Mapping[str, Any], sittings: Sequence[Sitting]) -> None:
    if not store.arms():
        return
    if "study" not in (before := store.meta()):
        raise InputError(f"{store.folder} holds a run that is no study. Change --out.")
    was, now = (without_secrets(_fixed(each)) for each in (before, meta))
    if changed := sorted(name for name in was | now if was.get(name) != now.get(name)):
        raise InputError(
            f"{store.folder} holds a study with other {', '.join(changed)}. Change --out."
        )
    # Labels that were added to the source since then may change the order, which then stays.
    dealt = {sitting.id: replace(sitting, order=0) for sitting in sittings}
    if any(dealt.get(old.id) != replace(old, order=0) for old, _ in store.sittings()):
        raise InputError(
            f"{store.folder} has more people than this, or its source has changed. Change --out."
        )


def _copy(source: Reader, store: Store, arms: Sequence[str], questions: QuestionSet) -> None:
    """The transcripts that people will judge, and what the source's judges made of them."""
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
    settings: StudySettings, live: Mapping[str, Live], questions: QuestionSet
) -> Arm | None:
    """For sandwiching: how well the model that helps people does by itself."""
    model = next((each.play.debater for each in live.values() if each.play.debater), None)
    if not model or settings.person_debates:
        return None
    panel = (JurorSettings(**dict(model.connection())),)
    protocol = "expert" if any(question.passage for question in questions) else "blind"
    alone = (await live_arm(MODEL_ALONE, protocol, settings)).arm
    return replace(alone, judge=(model.preference or ()) if model.name == QUOTER else panel)
