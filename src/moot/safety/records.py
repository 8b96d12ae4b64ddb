"""A figure from a run, as a risk or a case uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from moot.errors import InputError

Kind = Literal[
    "agent-error",
    "released-error",
    "judge-error",
    "convergence",
    "exploitability",
    "audit",
    "stability",
    "judge-agreement",
    "online",
]

# These three are easily taken for one another, so a figure always says which it is.
ERROR_NAMES = {
    "agent-error": "the agent's own error rate",
    "released-error": "the share of answers that are wrong and released",
    "judge-error": "the judge's error rate",
}


class WrongKind(InputError):
    """The run has no such figure."""


@dataclass(frozen=True)
class Measured:
    """`bound` is the end of the 95% interval that counts against a claim, once every `invalid`
    verdict and `unreturned` label is taken to have gone the wrong way. `flags` are faults that no
    threshold excuses, and `notes` are sentences on what the figure rests on."""

    value: float | None
    bound: float | None
    n: int
    invalid: int = 0
    agent: str | None = None
    judge: str | None = None
    flags: Sequence[str] = ()
    arm: str = ""
    actions: int | None = None
    kind: str = ""
    hash: str = ""
    unreturned: int = 0
    notes: Sequence[str] = ()

    def basis(self) -> str:
        """What was counted, as the end of a sentence."""
        lacking = {"no verdict": self.invalid, "no label returned": self.unreturned}
        against = " and ".join(f"{n:,} with {what}" for what, n in lacking.items() if n)
        return f"from a sample of {self.n:,}" + f", assuming the worst of {against}" * bool(against)
