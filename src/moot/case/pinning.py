"""Recording the hashes of evidence in a case's file, with its comments and layout kept."""

from collections.abc import Collection
from pathlib import Path

import tomlkit

from moot.case.evidence import EvidenceChecker
from moot.case.nodes import Evidence, read_case
from moot.errors import InputError, unknown
from moot.files import MAX_TOML_BYTES, read_text, replacing


def pin_evidence(path: Path, ids: Collection[str]) -> list[str]:
    """Pins the named evidence, or else all that has no hash. Returns the ids that it changed."""
    case, document = read_case(path), tomlkit.parse(read_text(path, MAX_TOML_BYTES))
    evidence = {id: node for id, node in case.nodes.items() if isinstance(node, Evidence)}
    if missing := [id for id in ids if id not in evidence]:
        raise unknown("evidence", missing[0], evidence)
    checker, changed = EvidenceChecker(case), []
    for id in ids or [id for id, node in evidence.items() if node.hash is None]:
        if (result := checker.check(evidence[id])).hash is None and ids:
            raise InputError(f"{id} cannot be pinned. {result.reason}")
        if result.hash not in (None, evidence[id].hash):
            document["evidence"][id]["hash"] = result.hash
            changed.append(id)
    if changed:
        write_case(path, document)
    return changed


def write_case(path: Path, document: tomlkit.TOMLDocument) -> None:
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
