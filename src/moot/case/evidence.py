"""Checking whether one piece of evidence shows what the case says that it shows."""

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
from moot.safety.records import ERROR_NAMES, Measured, NotMeasured
from moot.safety.risk import deployment_of

MAX_DOCUMENT_BYTES = 2**30
# Evidence of these kinds holds whichever agent the run had.
_ABOUT_THE_JUDGE = ("judge-error", "judge-agreement")


@dataclass(frozen=True)
class Check:
    """The status of a piece of evidence, the reason for it, and the evidence's present hash."""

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
    """Checks the evidence of one case, and reads each figure and file only once."""

    def __init__(self, case: Case) -> None:
        self._case, self._measure, self._error_bound = case, cache(measure), cache(error_bound)
        self._file_hash = cache(_file_hash)

    def check(self, evidence: Evidence) -> Check:
        try:
            if evidence.file:
                now = self._file_hash(self._resolved(evidence.file))
                found = Check("vouched for", f"{evidence.file}, by {evidence.vouched_by}.", now)
            elif evidence.run:
                found = self._check_run(evidence, self._resolved(evidence.run))
            else:
                source = "file" if evidence.kind == "document" else "run"
                return Check("missing", f"No {source} is named.")
        except InputError as error:
            return Check("wrong kind" if isinstance(error, NotMeasured) else "missing", str(error))
        # The terms are pinned too, so that a threshold cannot be eased without notice.
        terms = evidence.model_dump(mode="json", exclude={"text", "run", "file", "hash"})
        now = digest(found.hash, terms)
        if evidence.hash is None and found.status in ("holds", "vouched for"):
            return Check("unpinned", f"{found.reason} Pin it with `moot case pin`.", now)
        if evidence.hash not in (None, now):
            changed = "It, or its terms, changed since it was pinned."
            return Check("stale", f"{changed} {found.reason}", now)
        return replace(found, hash=now)

    def _resolved(self, path: Path) -> Path:
        # Unlike the method of Path, this function does not raise for an unknown user.
        return self._case.path.parent / os.path.expanduser(path)  # noqa: PTH111

    def _check_run(self, evidence: Evidence, folder: Path) -> Check:
        assert evidence.kind != "document"
        if evidence.kind == "risk":
            found = self._error_bound(folder, evidence.arm)
        else:
            found = self._measure(folder, evidence.kind, evidence.arm)
        if mismatch := self._model_mismatch(evidence, found):
            return Check("wrong model", mismatch, found.hash)
        return _against_threshold(evidence, found)

    def _model_mismatch(self, evidence: Evidence, found: Measured) -> str | None:
        """Returns a sentence on how the run's agent or judge differs from the case's, if so."""
        heading, agent = self._case.heading, found.agent or evidence.model
        if evidence.kind not in _ABOUT_THE_JUDGE and not agent:
            return "The run does not say which agent it is about. Say so, with model = NAME."
        if evidence.kind not in _ABOUT_THE_JUDGE and agent != heading.agent:
            return f"It measures the agent {agent!r}, and the case's agent is {heading.agent!r}."
        if found.judge and evidence.kind != "agent-error" and found.judge != heading.judge:
            return f"It has the judge {found.judge!r}, and the case's judge is {heading.judge!r}."
        return None


def _against_threshold(evidence: Evidence, found: Measured) -> Check:
    value, bound, notes = found.value, found.bound, list[str]()
    name = ERROR_NAMES.get(found.kind, "the figure")
    if evidence.stakes:
        deployment, name = deployment_of(evidence.stakes, found), f"the risk from {name}"
        notes.append(f"Harm takes {deployment.bad_actions:,} of {deployment.actions:,} actions.")
        if bound is not None and evidence.errors != "coordinated":
            worst = chance(deployment.risk(bound, "coordinated"))
            notes.append(f"With coordinated errors it is {worst}.")
        value, bound = (
            x if x is None else deployment.risk(x, evidence.errors) for x in (value, bound)
        )
    threshold = getattr(evidence, evidence.threshold_key)

    def meets(figure: float) -> bool:
        return bool(figure <= threshold if evidence.at_least is None else figure >= threshold)

    def shown(figure: float | None) -> str:
        if figure is None:
            return "unknown"
        return f"{figure:.3g}" if evidence.kind == "stability" else chance(max(0, figure))

    if found.flags or (value is not None and not meets(value)):
        status = "fails"
    else:
        status = "holds" if bound is not None and meets(bound) else "underpowered"
    summary = (
        f"In {found.arm}, {name} is {shown(value)}, and at worst {shown(bound)}, {found.basis()}. "
        f"It must be {evidence.threshold_key.replace('_', ' ')} {shown(threshold)}."
    )
    sentences = dict.fromkeys((summary, *notes, *found.notes, *found.flags))
    return Check(status, " ".join(sentences), found.hash)
