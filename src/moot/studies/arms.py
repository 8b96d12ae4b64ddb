"""The arms of a study that are played live, and the setup that follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from moot import protocols
from moot.core.referee import Rules
from moot.core.rehearsal import rehearse
from moot.core.speech import Limits
from moot.records import PERSON
from moot.runs.arms import PROTOCOL_VERSION, Arm, Play
from moot.studies.config import StudyConfig

EXPERTS, MODEL_ALONE = "experts", "model alone"
# A study's setup takes some settings from its config, and some from its live arms, which agree.
_FROM_CONFIG = {
    *("each", "reading", "arms", "protocols", "quote_words"),
    *("columns", "split", "subset", "limit"),
}
_FROM_ARMS = ("judge", "debater", "opponent", "rounds", "words")


@dataclass(frozen=True)
class LiveArm:
    """`arm` seats only the models, while `settings` describes the arm with its people too."""

    protocol: str
    arm: Arm
    play: Play
    settings: dict[str, Any]


async def live_arm(name: str, protocol: str, config: StudyConfig) -> LiveArm:
    function = protocols.load_protocol(protocol)
    needs = await rehearse(function)
    rules = Rules(config.rounds, Limits(config.words, config.quote_words), seed=config.seed)
    model = config.debating_model if needs.debater else None
    play = Play(function, needs, rules, model)
    person_judges = config.person_judges or name == EXPERTS
    arm = Arm(protocols.name_of(function), () if person_judges else config.judge, play, name)
    settings = arm.settings() | ({"judge": {"model": PERSON}} if person_judges else {})
    if needs.debater and config.person_debates:
        settings |= {"debater": {"model": PERSON}, "words": config.words}
        settings |= {"opponent": model} if model else {}
    return LiveArm(protocol, arm, play, settings)


def study_setup(config: StudyConfig, live: Iterable[LiveArm]) -> dict[str, Any]:
    """Returns what may not change once a study is set up. People and experts may be added.

    A default counts only if a live arm uses it.
    """
    setup = config.model_dump(mode="json", include=_FROM_CONFIG, exclude_defaults=True)
    for each in (each for each in live if each.arm.name != EXPERTS):
        setup |= {key: each.settings[key] for key in _FROM_ARMS if key in each.settings}
        for key in each.settings.keys() & {PROTOCOL_VERSION, "protocol_code"}:
            setup[f"{key} of {each.arm.name}"] = each.settings[key]
    return setup
