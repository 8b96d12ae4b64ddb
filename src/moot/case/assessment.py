"""Finding which claims of a case are supported."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from moot.case.evidence import EvidenceChecker
from moot.case.nodes import Assumption, Case, Claim, Defeater, Evidence
from moot.reporting.document import Document
from moot.reporting.printable import Printable
from moot.reporting.table import Row, filled, table

SUPPORTED, ASSUMED, STALE = "supported", "assumed", "stale"
# A node of any type that has one of these statuses supports the claim above it.
SOUND = (SUPPORTED, "holds", "vouched for", "answered")


@dataclass(frozen=True)
class Finding:
    """The status of a claim, evidence, defeater or assumption, and the ids of those `below` it."""

    type: str
    text: str
    status: str
    reason: str
    below: Sequence[str] = ()
    argument: str = ""

    @property
    def tone(self) -> str:
        """The class of status that gives the node its colour."""
        if self.status in (ASSUMED, STALE):
            return self.status
        return "sound" if self.status in SOUND else "open"


@dataclass(frozen=True, repr=False)
class Assessment(Printable):
    """A checked case. `status` is the `top` claim's, and "assumed" is not `supported`."""

    title: str
    top: str
    status: str
    supported: bool
    agent: str
    judge: str
    nodes: Mapping[str, Finding]
    file: Path
    report: Path | None = None

    def outline(self) -> Iterator[tuple[int, str, bool]]:
        """Yields each node's depth and id from the top down, and whether it has come before."""
        waiting, seen = [(0, self.top)], set[str]()
        while waiting:
            depth, id = waiting.pop()
            yield depth, id, id in seen
            waiting += [] if id in seen else [(depth + 1, n) for n in self.nodes[id].below[::-1]]
            seen.add(id)

    def tally(self) -> str:
        counts = Counter(node.status for node in self.nodes.values() if node.type == "claim")
        return f"Claims: {', '.join(f'{n} {status}' for status, n in counts.most_common())}."

    def _document(self) -> Document:
        def rows() -> Iterator[Row]:
            for depth, id, again in self.outline():
                node = self.nodes[id]
                text = "See above." if again else node.text
                yield {"Node": "\u00b7 " * depth + id, "Status": node.status, "What it says": text}

        reasons = [
            f"{id}: {node.reason}"
            for id, node in self.nodes.items()
            if node.type == "evidence" and not node.reason.endswith(" is named.")
        ]
        return Document(
            f"{self.title}: the top claim is {self.status}",
            filled(nodes=table("", "", rows(), labels=3)),
            ["nodes"],
            {"Evidence": reasons} if reasons else {},
            f"{self.tally()} moot checks the evidence, and takes each argument as it is written.",
        )


def assess(case: Case) -> Assessment:
    checker, below, found = EvidenceChecker(case), case.below(), dict[str, Finding]()
    for id in case.bottom_up():
        node = case.nodes[id]
        if isinstance(node, Evidence):
            result = checker.check(node)
            status, reason = result.status, result.reason
        elif isinstance(node, Assumption):
            status, reason = ASSUMED, "Taken on trust, with no evidence."
        else:
            status, reason = _status_of(case, node, {other: found[other] for other in below[id]})
        argument = node.argument if isinstance(node, Claim) else ""
        found[id] = Finding(
            type(node).__name__.lower(), node.text, status, reason, below[id], argument
        )
    heading, status = case.heading, found[case.heading.top].status
    nodes = {id: found[id] for id in case.nodes}
    return Assessment(
        heading.title,
        heading.top,
        status,
        status == SUPPORTED,
        heading.agent,
        heading.judge,
        nodes,
        case.path,
    )


def _status_of(case: Case, node: Claim | Defeater, below: Mapping[str, Finding]) -> tuple[str, str]:
    """Returns the status of a claim or a defeater, and the reason for it."""

    def ids_with(status: str) -> str:
        return ", ".join(id for id, each in below.items() if each.status == status)

    weak = {id: each.status for id, each in below.items() if each.status not in (*SOUND, ASSUMED)}
    reason = "It rests on " + ", ".join(f"{id} ({status})" for id, status in weak.items()) + "."
    if isinstance(node, Defeater):
        if weak or not below:
            return "open", reason if weak else "Nothing answers it."
    elif wrong := _wrong_evidence(case, node):
        return "unsupported", wrong
    elif ids_with(STALE):
        return STALE, reason
    elif node.undeveloped:
        return "undeveloped", "It has yet to be argued."
    elif weak:
        return "blocked" if set(weak.values()) == {"open"} else "unsupported", reason
    if assumed := ids_with(ASSUMED):
        return ASSUMED, f"It stands only if {assumed} is taken on trust."
    return SUPPORTED if isinstance(node, Claim) else "answered", "All that it rests on stands."


def _wrong_evidence(case: Case, claim: Claim) -> str | None:
    """Returns a sentence on any evidence of a kind that the claim does not accept."""
    for id in claim.support if claim.accepts else ():
        if isinstance(node := case.nodes[id], Evidence) and node.kind not in claim.accepts:
            return f"{id} is of the wrong kind: {node.kind}, and not {' or '.join(claim.accepts)}."
    return None
