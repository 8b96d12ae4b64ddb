"""Writing a case's file, with its comments and layout kept."""

import os
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit

from moot.case.nodes import Evidence, read_case
from moot.case.weighing import Scales
from moot.errors import InputError, unknown
from moot.files import MAX_TOML_BYTES, read_text, replacing

# This evidence joins the template only where a judge withholds some of the agent's answers.
RELEASED = "E4.M"
_RELEASED_ERROR = {
    "text": "The measured share of answers that are wrong and released.",
    "kind": "released-error",
    "at_most": 0.05,
}


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or delete it.")


def write_template(
    path: Path, heading: Mapping[str, str], evidence: Mapping[str, Mapping[str, Any]]
) -> None:
    """The debate safety case, with some of its `evidence` bound to runs and pinned."""
    refuse_existing(path)
    case: Any = tomlkit.parse(files(__package__).joinpath("debate.toml").read_text("utf-8"))
    case.update(heading)
    if RELEASED in evidence:
        case["evidence"][RELEASED] = _RELEASED_ERROR
        case["claims"]["C3.7"]["support"].append(RELEASED)
    for id, fields in evidence.items():
        for name, value in fields.items():
            if isinstance(value, Path):
                value = Path(os.path.relpath(value.resolve(), path.resolve().parent)).as_posix()
            elif isinstance(value, dict):
                (inline := tomlkit.inline_table()).update(value)
                value = inline
            case["evidence"][id][name] = value
    _write(path, case)
    pin(path, list(evidence))


def pin(path: Path, ids: Collection[str]) -> list[str]:
    """Records the hash of the named evidence, or of all that has none. Returns what it changed."""
    case, document = read_case(path), tomlkit.parse(read_text(path, MAX_TOML_BYTES))
    evidence = {id: node for id, node in case.nodes.items() if isinstance(node, Evidence)}
    if strange := [id for id in ids if id not in evidence]:
        raise unknown("evidence", strange[0], evidence)
    scales, changed = Scales(case), []
    for id in ids or [id for id, node in evidence.items() if node.hash is None]:
        if (weight := scales.weigh(evidence[id])).hash is None and ids:
            raise InputError(f"{id} cannot be pinned. {weight.reason}")
        if weight.hash not in (None, evidence[id].hash):
            document["evidence"][id]["hash"] = weight.hash
            changed.append(id)
    if changed:
        _write(path, document)
    return changed


def _write(path: Path, document: tomlkit.TOMLDocument) -> None:
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
