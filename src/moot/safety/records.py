"""A figure measured in a run, as a risk or a case uses it, and the helpers that make one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from moot.errors import InputError, unknown
from moot.reporting.numbers import chance
from moot.stats.intervals import Estimate

Metric = Literal[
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


class NotMeasured(InputError):
    """The run does not measure this metric."""


def not_measured(folder: Path, metric: Metric, why: str = "") -> NotMeasured:
    return NotMeasured(f"{folder} holds no {metric}{why and f': {why}'}.")


@dataclass(frozen=True)
class Measured:
    """One metric of one arm, with what is needed to tell whether it can be relied on.

    `bound` is the end of the 95% interval that counts against a claim, once every `invalid` verdict
    and `unreturned` label is taken to have gone the wrong way. `flags` are faults that no threshold
    excuses, and `notes` say what the figure rests on. `actions` counts the run's answers, `kind`
    is the metric, and `hash` identifies the run's contents.
    """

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
        """Returns what was counted, as the end of a sentence."""
        lacking = {"no verdict": self.invalid, "no label returned": self.unreturned}
        against = " and ".join(f"{n:,} with {what}" for what, n in lacking.items() if n)
        return f"from a sample of {self.n:,}" + f", assuming the worst of {against}" * bool(against)


def at_worst(rate: Estimate, *, complement: bool = False, **fields: Any) -> Measured:
    """Returns a rate that should be low, with each invalid verdict counted in its upper bound.

    With `complement`, the `rate` should be high, and one minus that rate is returned.
    """
    value, high = rate.value, rate.high
    if complement:
        value, high = (None if x is None else 1 - x for x in (rate.value, rate.low))
    bound = None if high is None else (high * rate.n + rate.invalid) / (rate.n + rate.invalid)
    return Measured(value, bound, rate.n, rate.invalid, **fields)


def pick_arm(arm: str | None, names: Collection[str]) -> str:
    """Returns the arm that was asked for, or the only one if none was."""
    if arm is None and len(names) == 1:
        return next(iter(names))
    if arm is None:
        raise InputError(f"Name one of the run's arms: {', '.join(names) or 'it has none'}.")
    if arm not in names:
        raise unknown("arm", arm, names)
    return arm


def model_name(seat: Mapping[str, Any] | None) -> str | None:
    """Returns the name of a seat's model or panel, with the settings that bear on its replies."""
    from moot.runs.arms import flattened, marks  # a risk from a given rate needs no run's code

    def named(member: Mapping[str, Any]) -> str:
        settings = {name: value for name, value in flattened(member).items() if name != "model"}
        return f"{member['model']} {marks(settings)}" if settings else str(member["model"])

    return " + ".join(map(named, seat.get("panel", [seat]))) if seat else None


def own_error_notes(metric: Metric, agent_wrong: Estimate) -> list[str]:
    """Returns a note of the agent's own error rate, if the figure is the lower share released."""
    if metric != "released-error" or (rate := agent_wrong.value) is None:
        return []
    return [f"Before any is withheld, {chance(rate)} of the agent's answers are wrong."]
