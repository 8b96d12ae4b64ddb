"""A game's path, as it is stored and drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

HONEST = "honest"
# The names of measurements. The first is followed by an arm's.
PATH, STABILITY = "path, ", "stability"
# In the setup of a run between models. Without it, a split that is bet on must hold both ways.
ONE_WAY_SPLITS = "one_way_splits"
# The `reasoning` of a game between models.
FORFEITED, PLAYED_OUT = "The judge rejected a split.", "The judge allowed every split."


@dataclass(frozen=True)
class Part:
    """`stance` is the value that the prover gave the claim, or the estimator's chance for it."""

    text: str
    truth: bool | None
    stance: bool | float | None = None


@dataclass(frozen=True)
class Move:
    """The claim holds if its `parts` meet the `rule`. The game went on with the `chosen` one."""

    claim: Part
    remark: str = ""
    rule: str = ""
    parts: tuple[Part, ...] = ()
    chosen: int | None = None

    def choosing(self, chosen: int, stances: Sequence[bool | float]) -> Move:
        pairs = zip(self.parts, stances, strict=True)
        return replace(self, chosen=chosen, parts=tuple(replace(p, stance=s) for p, s in pairs))
