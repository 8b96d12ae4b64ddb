"""The nodes of a safety case, and reading them from its file."""

import re
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import FiniteFloat, model_validator

from moot.config import Many, Settings, setting, validated
from moot.errors import InputError
from moot.files import read_toml, readable
from moot.safety.config import Stakes
from moot.safety.records import Metric
from moot.stats.risk import Dependence

FORMAT_VERSION, MAX_NODES, MAX_DEPTH = 1, 2000, 40
EvidenceKind = Literal[Metric, "risk", "document"]


class Claim(Settings):
    """A statement that holds if all its `support` does. `accepts` limits the kinds of evidence."""

    text: str
    argument: str = ""
    support: Many[str] = setting(default=[])
    accepts: Many[EvidenceKind] = setting(default=[])
    undeveloped: bool = False


class Evidence(Settings):
    """A figure from a run, or a document. `model` names the agent if the run does not."""

    text: str
    kind: EvidenceKind
    run: Path | None = None
    arm: str | None = None
    model: str | None = None
    at_most: FiniteFloat | None = setting(default=None, ge=0)
    at_least: FiniteFloat | None = setting(default=None, ge=0, le=1)
    stakes: Stakes | None = None
    errors: Dependence = "coordinated"
    file: Path | None = None
    vouched_by: str | None = None
    hash: str | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        allowed = {"run", "arm", "model", self.threshold_key}
        allowed = {"file", "vouched_by"} if self.kind == "document" else allowed
        allowed |= {"stakes", "errors"} if self.kind == "risk" else set()
        if refused := sorted(self.model_fields_set - allowed - {"text", "kind", "hash"}):
            raise ValueError(f"evidence of the kind {self.kind} takes no {refused[0]}")
        if "\0" in str(self.file or self.run):
            raise ValueError("its path holds a null character")
        if self.kind != "stability" and (self.at_most or 0) > 1:
            raise ValueError(f"at_most is a probability, from 0 to 1, and not {self.at_most:g}")
        needed = [self.threshold_key, *["stakes"] * (self.kind == "risk")] if self.run else []
        for name in needed + ["vouched_by"] * bool(self.file):
            if getattr(self, name) is None or str(getattr(self, name)).strip() == "":
                raise ValueError(f"it needs {name}")
        return self

    @property
    def threshold_key(self) -> str:
        return "at_least" if self.kind == "judge-agreement" else "at_most"


class Defeater(Settings):
    """An objection, which blocks the claim that it is `against` until all its `support` holds."""

    text: str
    against: str
    support: Many[str] = setting(default=[])


class Assumption(Settings):
    """A statement that is taken on trust."""

    text: str


Node = Claim | Evidence | Defeater | Assumption
SECTIONS: Mapping[str, type[Node]] = {
    "claims": Claim,
    "evidence": Evidence,
    "defeaters": Defeater,
    "assumptions": Assumption,
}


class Heading(Settings):
    """The keys at the top of the file. `agent` and `judge` are the models that it is about."""

    format: int = FORMAT_VERSION
    title: str = "Safety case"
    top: str
    agent: str = ""
    judge: str = ""


@dataclass(frozen=True)
class Case:
    path: Path
    heading: Heading
    nodes: Mapping[str, Node]

    def below(self) -> dict[str, list[str]]:
        """Returns the ids of each node's support, followed by those of its defeaters."""
        found = {id: list(getattr(node, "support", ())) for id, node in self.nodes.items()}
        for id, node in self.nodes.items():
            if isinstance(node, Defeater):
                found[node.against].append(id)
        return found

    def bottom_up(self) -> list[str]:
        try:
            return list(TopologicalSorter(self.below()).static_order())
        except CycleError as error:
            cycle = " rests on ".join(reversed(error.args[1]))
            raise InputError(f"{self.path}: there is a cycle, in which {cycle}.") from None


def require_file(path: Path) -> None:
    """Refuses what may never end: a device, a pipe, or a system file whose size is given as 0."""
    with readable(path):
        found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise InputError(f"{path} is a folder, a device or a pipe. Name an ordinary file.")
    if not found.st_size:
        raise InputError(f"{path} is empty.")


def read_case(path: Path) -> Case:
    require_file(path)
    tables, nodes = read_toml(path), dict[str, Node]()
    if isinstance(version := tables.get("format"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path} is in format {version}, which is newer than this moot. Upgrade.")
    for section, kind in SECTIONS.items():
        for id, fields in _entries(path, section, tables.pop(section, {})):
            if id in nodes:
                raise InputError(f"{path}: two nodes have the id {id}. Rename one.")
            nodes[id] = _validated(kind, fields, f"{path}, {id}")
    if len(nodes) > MAX_NODES:
        raise InputError(f"{path} has {len(nodes):,} nodes, and the limit is {MAX_NODES:,}.")
    case = Case(path, _validated(Heading, tables, str(path)), nodes)
    if fault := next(_faults(case), None):
        raise InputError(f"{path}: {fault}")
    return case


def _validated[Part: Settings](kind: type[Part], fields: Mapping[str, Any], where: str) -> Part:
    try:
        return validated(kind, fields)
    except InputError as error:
        # These are keys in a file. In backticks, the command line would take them for options.
        raise InputError(f"{where}: {str(error).replace('`', '')}") from None


def _entries(path: Path, section: str, table: Any) -> Iterator[tuple[str, Any]]:
    """Yields each node's id and fields. Without quotes, TOML splits an id such as C1.2 in two."""
    for id, fields in table.items() if isinstance(table, dict) else [("ID", None)]:
        is_split = isinstance(fields, dict) and any(re.fullmatch(r"\d+", key) for key in fields)
        if is_split or not isinstance(fields, dict):
            raise InputError(f'{path}, {id}: begin each node like [{section}."C1.2"], in quotes.')
        yield id, fields


def _faults(case: Case) -> Iterator[str]:
    nodes, top = case.nodes, case.heading.top
    if not isinstance(nodes.get(top), Claim):
        yield f"top is {top}, which is no claim."
    for id, node in nodes.items():
        if isinstance(node, Defeater) and not isinstance(nodes.get(node.against), Claim):
            yield f"{id} is against {node.against}, which is no claim."
        if isinstance(node, Claim) and not (node.support or node.undeveloped):
            yield f"the claim {id} has no support. Give it some, or write undeveloped = true."
        for other in getattr(node, "support", ()):
            if other not in nodes or isinstance(nodes[other], Defeater):
                yield f"{id} rests on {other}, which is no claim, evidence or assumption here."
    below, depths = case.below(), {top: 1}
    for id in reversed(case.bottom_up()):
        if id not in depths:
            yield f"nothing rests on {id}. List it as a claim's support, or delete it."
        if depths[id] > MAX_DEPTH:
            yield f"{id} lies deeper than the limit of {MAX_DEPTH} levels."
        depths |= {other: max(depths.get(other, 0), depths[id] + 1) for other in below[id]}
