"""A plan that judges a run's stored transcripts again, and calls no debater."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from moot.court.prompting import Prompts
from moot.court.view import Filter, Show
from moot.errors import InputError, unknown
from moot.models.redaction import with_secrets, without_secrets
from moot.questions import QuestionSet
from moot.runs.arms import Arm, Replay, by_people, flattened, marks
from moot.runs.consent import as_panel, refuse_unknown_address, require_consent, stored_reach
from moot.runs.experiment import Operation, seat_changed, validated
from moot.runs.plan import Plan
from moot.runs.reader import read_run
from moot.runs.seat_settings import Panel, as_table, describe_panel


class Rejudging(Operation):
    judge: Any = None
    rounds: int | None = Field(default=None, ge=1)
    show: Show = "all"
    arms: Sequence[str] = ()
    prompts: Path | None = None
    trust: bool = False


def plan_rejudging(folder: Path, options: Mapping[str, Any]) -> Plan:
    wanted = validated(Rejudging, options)
    with read_run(folder) as run:
        meta, stored, questions = run.meta(), run.arms(), tuple(run.questions())
        played = {name: settings for name, settings in stored.items() if "source" not in settings}
        if not played or not run.has_transcripts():
            raise InputError(f"{folder} holds no transcripts to judge.")
        if meta.get("pictures"):
            raise InputError("Only people can judge debates about pictures.")
        if not wanted.judge and any(map(by_people, played.values())):
            raise InputError(f"People judged {folder}. Name a model with --judge.")
        prompts = Prompts(
            wanted.prompts, base=run.templates(next(iter(played.values()))["prompts"])
        )
    for name in wanted.arms:
        if name not in played:
            raise unknown("arm", name, played)
    arms = [
        arm
        for name, settings in played.items()
        if name in (wanted.arms or played) and (arm := _arm(folder, name, settings, wanted))
    ]
    if not arms:
        raise InputError(
            "Nothing would change. Give another --judge, fewer --rounds, --show or --prompts."
        )
    source = QuestionSet(meta["data"], meta["fingerprint"], questions, tuple(meta["notes"]))
    return Plan(source, arms, prompts, meta["seed"], folder, operation=wanted)


def _arm(folder: Path, source: str, settings: Mapping[str, Any], wanted: Rejudging) -> Arm | None:
    """None if the judge would be the same one, seeing the same."""
    given = as_table(wanted.judge or {})
    table = seat_changed(dict(settings["judge"]), given)
    judge = as_panel(table)
    was, now = (
        flattened({"judge": without_secrets(seat)})
        for seat in (settings["judge"], describe_panel(judge))
    )
    changes = {key: value for key, value in now.items() if value != was.get(key)}
    if was != now and not changes:  # it differs only by what it leaves out
        changes = now
    if wanted.prompts:
        changes["prompts"] = wanted.prompts.resolve().name
    played = settings.get("rounds", settings.get("most_rounds", 0))
    rounds = wanted.rounds if wanted.rounds and wanted.rounds < played else None
    show = wanted.show if "debater" in settings else "all"
    changes |= {"first_rounds": rounds} if rounds else {}
    changes |= {"show": show} if show != "all" else {}
    if not changes:
        return None
    _check_reach(folder, judge, given, wanted.trust)
    judge = as_panel(with_secrets(table))
    replay = Replay(source, settings, Filter(rounds, show))
    return Arm(settings["protocol"], judge, replay, f"{source} {marks(changes)}")


def _check_reach(folder: Path, judge: Panel, given: Mapping[str, Any], trust: bool) -> None:
    """The stored way of judging stays, and unless another model is given so does the way to reach
    it. Whatever the user did not give is the folder's choice."""
    if not given.get("revision") and "panel" not in given:
        refuse_unknown_address(judge, "Give --judge-url.")
    stored = stored_reach(judge, as_panel(given))
    require_consent(folder, stored, trust, "give --judge-url or another --judge")
