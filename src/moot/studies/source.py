"""What a study starts from: a run, questions or pictures. Each implies some settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from moot.core.roles import DebaterSettings
from moot.datasets import QuestionSet, load_questions
from moot.datasets.hub import is_hub_name
from moot.datasets.loading import sample
from moot.datasets.pictures import load_pictures
from moot.datasets.published.nyu import nyu_folder
from moot.errors import InputError
from moot.hashing import digest
from moot.records import PERSON
from moot.reporting.kinds import kind_named
from moot.runs.arms import SCREEN
from moot.runs.reader import DATABASE, Reader, read_run
from moot.studies.config import DEFAULT_TASKS, StudyConfig

Arms = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Source:
    """What a study draws on. `questions` are in the order of use, and `arms` are the `run`'s."""

    questions: QuestionSet
    run: Reader | None = None
    arms: Arms = field(default_factory=dict)
    pictures: Path | None = None


@contextmanager
def open_source(config: StudyConfig) -> Iterator[Source]:
    def shuffled(questions: QuestionSet) -> QuestionSet:
        drawn = sample(questions, config.limit, None, config.seed)
        ordered = sorted(drawn, key=lambda question: digest(config.seed, "study", question.id))
        return replace(questions, questions=tuple(ordered))

    data = config.source
    is_path = isinstance(data, str | PathLike) and data != "dossiers"
    folder = Path(str(data)).expanduser() if is_path else None
    if folder and (folder / DATABASE).exists():
        with read_run(folder) as run:
            meta = run.meta()
            if not kind_named(run.kind()).has_transcripts or "study" in meta:
                raise InputError(f"{folder} is a study or an exact game. Start from another run.")
            found = tuple(run.questions())
            questions = QuestionSet(meta["data"], meta["fingerprint"], found, tuple(meta["notes"]))
            arms = {
                name: arm
                for name, arm in run.arms().items()
                if arm["protocol"] != SCREEN and not arm.get("aside")
            }
            yield Source(shuffled(questions), run, arms)
    elif folder and folder.is_dir() and not nyu_folder(folder):
        yield Source(shuffled(load_pictures(folder, config.seed)), pictures=folder)
    elif folder and not folder.exists() and not is_hub_name(data):
        raise InputError(f"{folder} does not exist. Give a run, questions or a folder of pictures.")
    else:
        how = config.model_dump(include={"limit", "seed", "columns", "split", "subset"})
        yield Source(shuffled(load_questions(data, **how)))


def with_defaults(config: StudyConfig, source: Source) -> StudyConfig:
    """Returns the settings in full, as a server will need them from any working folder."""
    arms, protocols, debater = config.arms, config.protocols, config.debater
    logged = any(question.logged for question in source.questions)
    if logged and (protocols or debater or config.experts):
        raise InputError("People can only judge a grading run. For experts, see `moot label`.")
    if source.pictures:
        debater, protocols = debater or DebaterSettings(model=PERSON), protocols or ["debate"]
        if not config.person_judges or config.opponent or debater.name != PERSON:
            raise InputError("Only people can play with pictures. Leave out the models.")
        if config.reading:
            raise InputError("The judge never sees the picture. Leave out `reading`.")
    elif source.run and not (debater or protocols or arms):
        played = _played_once(source.arms)
        arms = [name for name, protocol in played.items() if protocol != "expert"]
        protocols = [] if logged or "blind" in played.values() else ["blind"]
    elif debater or not arms:
        protocols = protocols or [*["blind"] * config.person_judges, "consultancy", "debate"]
    if config.reading and not (source.pictures or all(q.passage for q in source.questions)):
        raise InputError("`reading` needs a passage for every question. Leave it out.")
    idle = {"rounds", "words", "quote_words"} & config.model_fields_set
    if idle and set(protocols) <= {"blind"}:
        raise InputError(f"`{min(idle)}` is for live speeches. Add `protocols`, or leave it out.")
    passages = {question.passage or question.id for question in source.questions}
    groups = {question.group for question in source.questions}
    return config.model_copy(
        update={
            "arms": arms,
            "protocols": [
                str(Path(name).resolve()) if ".py" in name else name for name in protocols
            ],
            "debater": debater,
            "each": config.each or min(DEFAULT_TASKS, len(passages), len(groups)),
        }
    )


def _played_once(arms: Arms) -> dict[str, str]:
    """Returns each arm's protocol. Of arms that differ only in their judge, the first is kept."""
    first: dict[str, str] = {}
    for name, arm in arms.items():
        if "source" not in arm:
            first.setdefault(digest(arm | {"judge": None}), name)
    return {name: arms[name]["protocol"] for name in first.values()}
