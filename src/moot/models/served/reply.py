"""A server's reply, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from moot.models.served.logprobs import Position
from moot.records import Status, Usage


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    status: Status = Status.OK
    truncated: bool = False
    positions: Sequence[Position] = ()
    served_as: str = ""
    usage: Usage = field(default_factory=Usage)
