"""The arms of a study that are played live, from its settings."""

from dataclasses import dataclass
from typing import Any

from moot import protocols
from moot.core.referee import Rules
from moot.core.rehearsal import rehearse
from moot.core.roles import describe_panel
from moot.core.speech import Limits
from moot.records import PERSON
from moot.runs.arms import Arm, Play
from moot.studies.config import StudySettings

EXPERTS, MODEL_ALONE = "experts", "model alone"


@dataclass(frozen=True)
class Live:
    """`arm` seats the models alone, and `settings` describes it with its people."""

    protocol: str
    arm: Arm
    play: Play
    settings: dict[str, Any]


async def live_arm(name: str, protocol: str, study: StudySettings) -> Live:
    function = protocols.load_protocol(protocol)
    needs = await rehearse(function)
    rules = Rules(study.rounds, Limits(study.words, study.quote_words), seed=study.seed)
    model = study.debating_model if needs.debater else None
    play = Play(function, needs, rules, model)
    person_judges = study.person_judges or name == EXPERTS
    arm = Arm(protocols.name_of(function), () if person_judges else study.judge, play, name)
    settings = arm.describe()
    settings["judge"] = {"model": PERSON} if person_judges else describe_panel(study.judge)
    if needs.debater and study.person_debates:
        settings |= {"debater": {"model": PERSON}, "words": study.words}
        settings |= {"opponent": model.describe()} if model else {}
    return Live(protocol, arm, play, settings)
