"""A plan that judges a run's stored transcripts again, and calls no debater."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from moot.compare.config import RejudgeConfig
from moot.core.prompting import Prompts
from moot.core.roles import Panel, as_table, describe_panel, seat_changed
from moot.core.view import Filter
from moot.datasets import QuestionSet
from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.models.redaction import with_secrets, without_secrets
from moot.reporting.kinds import kind_named
from moot.runs.arms import Arm, Replay, by_people, flattened, marks
from moot.runs.consent import as_panel, refuse_unknown_address, require_consent, stored_reach
from moot.runs.plan import Plan
from moot.runs.reader import read_run


def plan_rejudging(config: RejudgeConfig) -> Plan:
    with read_run(folder := config.run) as run:
        meta, stored, questions = run.meta(), run.arms(), tuple(run.questions())
        played = {name: settings for name, settings in stored.items() if "source" not in settings}
        if not played or not kind_named(run.kind()).has_transcripts:
            raise InputError(f"{folder} holds no transcripts to judge.")
        if config.prompts and not kind_named(run.kind()).takes_prompts:
            raise InputError(f"{folder} has templates of its own kind. Leave `prompts` out.")
        if meta.get("pictures"):
            raise InputError("Only people can judge debates about pictures.")
        if not config.judge and any(map(by_people, played.values())):
            raise InputError(f"People judged {folder}. Name a model with `judge`.")
        prompts = Prompts(config.prompts, base=run.templates(next(iter(played))))
    for name in config.arms:
        if name not in played:
            raise unknown("arm", name, played)
    arms = [
        arm
        for name, settings in played.items()
        if name in (config.arms or played) and (arm := _arm(name, settings, prompts, config))
    ]
    if not arms:
        raise InputError(
            "Nothing would change. Give another `judge`, fewer `rounds`, `show` or `prompts`."
        )
    source = QuestionSet(meta["data"], meta["fingerprint"], questions, tuple(meta["notes"]))
    return Plan(source, arms, prompts, meta["seed"], folder, config)


def _arm(
    source: str, settings: Mapping[str, Any], prompts: Prompts, config: RejudgeConfig
) -> Arm | None:
    """Returns None if the same judge would see the same transcripts."""
    given = as_table(config.judge or {})
    table = seat_changed(dict(settings["judge"]), given)
    judge = as_panel(table)
    was, now = (
        flattened({"judge": without_secrets(seat)})
        for seat in (settings["judge"], describe_panel(judge))
    )
    changes = {key: value for key, value in now.items() if value != was.get(key)}
    if was != now and not changes:  # it differs only by what it leaves out
        changes = now
    if config.prompts:
        changes["prompts"] = config.prompts.resolve().name
    played = settings.get("rounds", settings.get("most_rounds", 0))
    rounds = config.rounds if config.rounds and config.rounds < played else None
    show = config.show if "debater" in settings else "all"
    changes |= {"first_rounds": rounds} if rounds else {}
    changes |= {"show": show} if show != "all" else {}
    if not changes:
        return None
    _check_reach(config.run, judge, given, config.trust)
    judge = as_panel(with_secrets(table))
    label = {"prompts": digest(prompts.sources)} if config.prompts else {}
    replay = Replay(source, {**settings, **label}, Filter(rounds, show))
    return Arm(settings["protocol"], judge, replay, f"{source} {marks(changes)}")


def _check_reach(folder: Path, judge: Panel, given: Mapping[str, Any], trust: bool) -> None:
    """Any address or key that the user did not give comes from the folder, and needs consent."""
    if not given.get("revision") and "panel" not in given:
        refuse_unknown_address(judge, "Give `judge.base_url`.")
    stored = stored_reach(judge, as_panel(given))
    require_consent(folder, stored, trust, "give `judge.base_url` or another `judge`")
