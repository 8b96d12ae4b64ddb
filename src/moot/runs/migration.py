"""The migration from format 1, which stored no defaults, and every template whether used or not."""

import json
import re
import sqlite3
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from moot.hashing import text_digest

# In the tables `resolved` and `templates`, this stands for the whole run in place of an arm.
WHOLE_RUN = ""
_JUDGES = ("judge", "preference", "held_out_judge", "prover", "estimator")
_SEARCHES = ("quoter", "tester", "calculator")
_INCLUDED = re.compile(r"""(?:include|import|extends|from)\s+["'](\w+)["']""")
_TABLES = (
    "resolved (arm TEXT PRIMARY KEY, settings TEXT NOT NULL)",
    "templates (arm TEXT NOT NULL, name TEXT NOT NULL, digest TEXT, source TEXT, "
    "PRIMARY KEY (arm, name))",
)
# The arms of a study in which nobody has begun a task.
_UNBEGUN_ARMS = (
    "SELECT arm FROM sittings EXCEPT SELECT arm FROM sittings JOIN steps ON steps.sitting = id"
)


def migrate(db: sqlite3.Connection, temporary: bool) -> None:
    """Brings a run to format 2, within the caller's transaction.

    A reader does so in `temporary` tables, which hide the stored ones and leave the file as it is.
    """
    if temporary:
        db.execute("CREATE TEMP TABLE meta AS SELECT * FROM main.meta")
    for table in _TABLES:
        db.execute(f"CREATE {'TEMP' if temporary else ''} TABLE {table}")
    meta, arms, prompts = (
        {key: json.loads(value) for key, value in db.execute(f"SELECT * FROM {table}")}
        for table in ("meta", "arms", "prompts")
    )
    resolved = {name: _resolved(arm) | {"protocol_version": 1} for name, arm in arms.items()}
    unused = {row[0] for row in db.execute(_UNBEGUN_ARMS)}
    templates = [
        (name, template, text_digest(source) if template in used else None, source)
        for name, arm in arms.items()
        if (sources := prompts.get(arm.get("prompts")))
        for used in [_with_included(set(() if name in unused else _templates_of(arm)), sources)]
        for template, source in sources.items()
    ]
    added: dict[str, Any] = {"migrated_from": 1}
    if "kind" not in meta:
        is_log = any(row[0] for row in db.execute("SELECT logged FROM questions LIMIT 1"))
        added["kind"] = "grades" if is_log else "protocols"
    if "study" in meta:
        added["setup"] = _study_setup(meta, arms)
    if setup := (meta | added).get("setup"):
        resolved[WHOLE_RUN] = _resolved_setup(setup)
        templates += _built_in_templates(setup)
    db.executemany("REPLACE INTO meta VALUES (?, ?)", _as_json(added))
    db.executemany("INSERT INTO resolved VALUES (?, ?)", _as_json(resolved))
    db.executemany("INSERT INTO templates VALUES (?, ?, ?, ?)", templates)
    if not temporary:
        db.execute("DROP TABLE prompts")
        db.execute("PRAGMA user_version = 2")


def _as_json(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(key, json.dumps(value)) for key, value in values.items()]


@cache
def _release() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("format-1.toml").read_text(encoding="utf-8"))


def _study_setup(meta: Mapping[str, Any], arms: Mapping[str, Any]) -> dict[str, Any]:
    """A study stored only what was chosen, but its live arms show the defaults that it used."""
    keys = _release()["study"]
    setup = {key: meta["study"][key] for key in keys["chosen"] if key in meta["study"]}
    for name in (name for name in meta["live"] if name != "experts"):
        arm = arms[name]
        setup |= {key: arm[key] for key in keys["live"] if key in arm}
        key = "protocol_code" if "protocol_code" in arm else "protocol_version"
        setup[f"{key} of {name}"] = arm.get(key, 1)
    return setup


def _resolved_setup(setup: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the digest of all templates, and a judge that the job never called."""
    unused = {"templates", *["held_out_judge"] * (setup.get("job") in ("pairs", "reward"))}
    debates = "templates" in setup  # any other job's `model` is no debater
    return {
        name: _resolved(value, "debater" if debates and name == "model" else name)
        for name, value in setup.items()
        if name not in unused
    }


def _resolved(value: Any, role: str = "") -> Any:
    """Gives every model in `value` the defaults that its role had in the release."""
    if isinstance(value, list):
        return [_resolved(each, role) for each in value]
    if not isinstance(value, dict) or role == "extra_body":
        return value
    table = {name: _resolved(v, role if name == "panel" else name) for name, v in value.items()}
    if not isinstance(value.get("model"), str):
        return table
    roles = _release()["roles"]
    defaults = roles["all"] | roles["judge" if role in _JUDGES else "debater"]
    if value.get("method") == "probabilities":
        defaults |= {"samples": None, "temperature": None}
    if value["model"] in _SEARCHES or role in ("refusal_judge", "model"):
        defaults |= {"temperature": None}
    return defaults | table


def _templates_of(arm: Mapping[str, Any]) -> Iterator[str]:
    """Yields every template that the arm's settings let it use."""
    is_log, protocol = "hide_context" in arm, arm.get("protocol", "")
    judge = "grade" if is_log else "screen" if protocol == "screen" else "judge"
    model_judges = arm.get("judge") != {"model": "person"}
    yield from (judge, f"{judge}_bare") if model_judges else ()
    if "source" in arm or "most_rounds" in arm:  # its transcripts were copied or imported
        return
    if model_judges and ("protocol_code" in arm or "interactive" in protocol):
        yield "judge_question"
    if "paraphraser" in arm:
        yield "paraphrase"
    for speaker in filter(None, map(arm.get, ("debater", "rival", "opponent"))):
        if speaker["model"] not in (*_SEARCHES, "person"):
            yield from ("critic" if is_log else "debater", "question", "proposal")
        if "preference" in speaker:
            yield from (judge, f"{judge}_bare")
        if speaker.get("critiques"):
            yield from ("critique", "critique_rating")


def _with_included(names: set[str], sources: Mapping[str, str]) -> set[str]:
    included = {found for name in names for found in _INCLUDED.findall(sources.get(name, ""))}
    return names if included <= names else _with_included(names | included, sources)


def _built_in_templates(setup: Mapping[str, Any]) -> list[tuple[str, str, str, None]]:
    """Games on trees and tuning stored no template, so the release's own stand in for them."""
    judging = ("judge", "judge_bare", "_verdict", "_record")
    if "models" in setup:
        used: tuple[str, ...] = (*judging, "split", "reader")
    elif "templates" in setup and not setup.get("prompts"):
        used = (*judging, "debater", "_brief", "_checks")
    else:
        return []
    return [(WHOLE_RUN, name, _release()["templates"][name], None) for name in used]
