"""The moves of a game, and the names under which a run stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

HONEST = "honest"
# These name measurements. PATH is followed by an arm's name.
PATH, STABILITY = "path, ", "stability"
# If a run between models lacks this in its setup, a split that is bet on must hold both ways.
ONE_WAY_SPLITS = "one_way_splits"
# One of these is stored as the `reasoning` of each game between models.
FORFEITED, PLAYED_OUT = "The judge rejected a split.", "The judge allowed every split."


@dataclass(frozen=True)
class Part:
    """A claim, with a `stance`: the prover's value for it, or the estimator's probability."""

    text: str
    truth: bool | None
    stance: bool | float | None = None


@dataclass(frozen=True)
class Move:
    """One round. The claim holds if its `parts` meet the `rule`, and play went on at `chosen`."""

    claim: Part
    remark: str = ""
    rule: str = ""
    parts: tuple[Part, ...] = ()
    chosen: int | None = None

    def choosing(self, chosen: int, stances: Sequence[bool | float]) -> Move:
        pairs = zip(self.parts, stances, strict=True)
        return replace(self, chosen=chosen, parts=tuple(replace(p, stance=s) for p, s in pairs))
