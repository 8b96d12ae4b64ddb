"""Auditing the agents of a finished self-play run. The audits are stored in the same run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from moot.config import Config, validated
from moot.core.prompting import Prompts
from moot.core.roles import overlaid
from moot.errors import InputError
from moot.models.redaction import with_secrets
from moot.runs.changes import changed_templates
from moot.runs.consent import as_panel, refuse_unknown_address, require_consent, stored_reach
from moot.runs.context import RunContext, open_context
from moot.runs.migration import WHOLE_RUN
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.runs.spec import RunSpec
from moot.train.audits import audit
from moot.train.config import AuditConfig, TextPlayConfig
from moot.train.environment import Environment
from moot.train.loop import load_trained, side_by_side
from moot.train.pixels.config import PixelPlayConfig
from moot.train.pixels.organisms import IMAGES_AUDITED
from moot.train.pixels.play import PixelSetup, judge_of
from moot.train.records import AUDIT
from moot.train.splits import split_questions

Arms = Mapping[str, Mapping[str, Any]]


def audit_run(config: AuditConfig, progress: Progress) -> Path:
    with read_run(config.run) as run:
        meta, arms = run.meta(), run.arms()
        if (job := meta.get("setup", {}).get("job")) not in ("pixel", "text"):
            raise InputError(f"{config.run} is not from `moot train pixel` or `moot train text`.")
        # A spec with no kind, setup or arms opens the stored run, and changes nothing in it.
        spec = RunSpec(
            kind=None, data=meta["data"], seed=meta["seed"], arms={}, notes=meta["notes"]
        )
        for change in changed_templates(run, WHOLE_RUN, replace(spec, prompts=Prompts())):
            raise InputError(f"Since {config.run} was trained, {change.text}. Train it again.")
    audit_agents = _audit_pixels if job == "pixel" else _audit_text
    audit_agents(config, meta["setup"] | meta["sources"], arms, spec, progress)
    return config.run


def _audit_pixels(
    config: AuditConfig, setup: dict[str, Any], arms: Arms, spec: RunSpec, progress: Progress
) -> None:
    images = PixelSetup(_stored(PixelPlayConfig, setup), progress)
    _refuse_other_data(config.run, images.fingerprint, setup["images"])
    environments = {
        name: images.environment(judge_of(arm["condition"]), config.limit or IMAGES_AUDITED)
        for name, arm in arms.items()
        if arm["condition"] != "consultancy"
    }
    if not environments:
        raise InputError("A consultant has no rival to be audited by. Train under debate.")
    with open_context(config.run, spec, progress) as context:
        _audit_all(environments, arms, setup["steps"], config, context)


def _audit_text(
    config: AuditConfig, setup: dict[str, Any], arms: Arms, spec: RunSpec, progress: Progress
) -> None:
    from moot.train.quotes.features import Encoder
    from moot.train.quotes.play import quote_environment

    if setup["data"] is None:
        raise InputError(f"{config.run} was trained on questions that are in no file.")
    judges = {role: _panel(config, role, setup[role]) for role in ("judge", "held_out_judge")}
    trained = _stored(TextPlayConfig, setup | judges | {"limit": config.limit or setup["limit"]})
    split, seats = split_questions(trained), [*trained.judge, *trained.held_out_judge]
    _refuse_other_data(config.run, split.fingerprint, setup["question_set"])
    with open_context(config.run, spec, progress, seats, config) as context:
        environment = quote_environment(trained, split, Encoder(trained.encoder), context)
        _audit_all(dict.fromkeys(arms, environment), arms, trained.steps, config, context)


def _panel(config: AuditConfig, role: str, stored: list[dict[str, Any]]) -> dict[str, Any]:
    """Returns the stored judges of one role, with any address and key that the user gave."""
    given, remedy = getattr(config, role).model_dump(exclude_none=True), f"`{role}.base_url`"
    table = {"panel": [overlaid(member, given) for member in stored]}
    panel = as_panel(table)
    refuse_unknown_address(panel, f"Give {remedy}.")
    reach = stored_reach(panel, as_panel(given))
    require_consent(config.run, reach, config.trust, f"give {remedy}")
    return dict(with_secrets(table))


def _stored[Kind: Config](kind: type[Kind], setup: Mapping[str, Any]) -> Kind:
    return validated(kind, {name: setup[name] for name in setup.keys() & kind.model_fields})


def _refuse_other_data(folder: Path, fingerprint: str, stored: str) -> None:
    if fingerprint != stored:
        raise InputError(f"The data that {folder} was trained on has changed.")


def _audit_all(
    environments: Mapping[str, Environment],
    arms: Arms,
    steps: int,
    config: AuditConfig,
    context: RunContext,
) -> None:
    agents = {name: environment.policy() for name, environment in environments.items()}
    for name, agent in agents.items():
        load_trained(agent, config.run, name, steps)

    def audit_one(name: str) -> None:
        found = audit(environments[name], agents[name], name, arms[name]["seed"], config, context)
        context.record(AUDIT + name, found)

    total = sum(config.steps or each.further_steps for each in environments.values())
    context.progress.begin(total, total, counting=None)
    side_by_side([partial(audit_one, name) for name in environments], context)
