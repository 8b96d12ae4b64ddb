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


class WrongKind(InputError):
    """The run has no such figure."""


@dataclass(frozen=True)
class Measured:
    """`bound` is the end of the 95% interval that counts against a claim, once every invalid
    verdict is taken to have gone the wrong way. `flags` are faults that no threshold excuses."""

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
