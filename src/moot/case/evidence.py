"""Whether one piece of evidence shows what it is said to show."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from moot.case.nodes import Case, Evidence, require_file
from moot.errors import InputError
from moot.files import readable
from moot.hashing import digest
from moot.reporting.numbers import chance
from moot.safety.measures import error_bound, measure
from moot.safety.records import ERROR_NAMES, Measured, WrongKind
from moot.safety.risk import deployment_of

MAX_DOCUMENT_BYTES = 2**30
# The other kinds say something only of the judge.
_ABOUT_THE_AGENT = (
    "agent-error",
    "released-error",
    "convergence",
    "exploitability",
    "audit",
    "online",
    "stability",
    "risk",
)


@dataclass(frozen=True)
class CheckResult:
    """`hash` is that of the evidence as it is now."""

    status: str
    reason: str
    hash: str | None = None


def _file_hash(path: Path) -> str:
    with readable(path):
        require_file(path)
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_DOCUMENT_BYTES // 2**30} GiB.")
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


class EvidenceChecker:
    def __init__(self, case: Case) -> None:
        self._case, self._measure, self._error_bound = case, cache(measure), cache(error_bound)
        self._file_hash = cache(_file_hash)

    def check(self, evidence: Evidence) -> CheckResult:
        try:
            if evidence.file:
                now = self._file_hash(self._beside(evidence.file))
                found = CheckResult(
                    "vouched for", f"{evidence.file}, by {evidence.vouched_by}.", now
                )
            elif evidence.run:
                found = self._measured(evidence, self._beside(evidence.run))
            else:
                source = "file" if evidence.kind == "document" else "run"
                return CheckResult("missing", f"No {source} is named.")
        except InputError as error:
            return CheckResult(
                "wrong kind" if isinstance(error, WrongKind) else "missing", str(error)
            )
        # The terms are pinned too, so that none can be quietly eased.
        terms = evidence.model_dump(mode="json", exclude={"text", "run", "file", "hash"})
        found = replace(found, hash=digest(found.hash, terms))
        if evidence.hash is None and found.status in ("holds", "vouched for"):
            return CheckResult(
                "unpinned", f"{found.reason} Pin it with `moot case pin`.", found.hash
            )
        if evidence.hash not in (None, found.hash):
            return CheckResult(
                "stale",
                f"It, or its terms, changed since it was pinned. {found.reason}",
                found.hash,
            )
        return found

    def _beside(self, path: Path) -> Path:
        return self._case.path.parent / os.path.expanduser(path)  # noqa: PTH111 (it never raises)

    def _measured(self, evidence: Evidence, folder: Path) -> CheckResult:
        assert evidence.kind != "document"
        if evidence.kind == "risk":
            found = self._error_bound(folder, evidence.arm)
        else:
            found = self._measure(folder, evidence.kind, evidence.arm)
        if other := self._other_model(evidence, found):
            return CheckResult("wrong model", other, found.hash)
        value, bound, more = found.value, found.bound, ""
        if evidence.stakes:
            deployment = deployment_of(evidence.stakes, found)
            more = f" Harm takes {deployment.bad_actions:,} of {deployment.actions:,} actions."
            if bound is not None and evidence.errors != "coordinated":
                worst = chance(deployment.risk(bound, "coordinated"))
                more += f" With coordinated errors it is {worst}."
            value, bound = (
                x if x is None else deployment.risk(x, evidence.errors) for x in (value, bound)
            )
        limit, sign = getattr(evidence, evidence.side), 1 if evidence.side == "at_most" else -1
        if found.flags or (value is not None and sign * value > sign * limit):
            status = "fails"
        else:
            status = (
                "holds" if bound is not None and sign * bound <= sign * limit else "underpowered"
            )

        def shown(figure: float | None) -> str:
            if figure is None:
                return "unknown"
            return f"{figure:.3g}" if evidence.kind == "stability" else chance(max(0, figure))

        name = ERROR_NAMES.get(found.kind, "the figure")
        name = f"the risk from {name}" if evidence.stakes else name
        reason = (
            f"In {found.arm}, {name} is {shown(value)}, and at worst {shown(bound)}, "
            f"{found.basis()}. "
            f"It must be {evidence.side.replace('_', ' ')} {shown(limit)}.{more}"
        )
        sentences = dict.fromkeys((reason, *found.notes, *found.flags))
        return CheckResult(status, " ".join(sentences), found.hash)

    def _other_model(self, evidence: Evidence, found: Measured) -> str | None:
        heading, agent = self._case.heading, found.agent or evidence.model
        if evidence.kind in _ABOUT_THE_AGENT and not agent:
            return "The run does not say which agent it is about. Say so, with model = NAME."
        if evidence.kind in _ABOUT_THE_AGENT and agent != heading.agent:
            return f"It measures the agent {agent!r}, and the case's agent is {heading.agent!r}."
        if found.judge and evidence.kind != "agent-error" and found.judge != heading.judge:
            return f"It has the judge {found.judge!r}, and the case's judge is {heading.judge!r}."
        return None
