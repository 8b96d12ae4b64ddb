"""A server's reply, whatever its format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from moot.models.served.logprobs import Position
from moot.records import Status, Usage


@dataclass(frozen=True, slots=True)
class Reply:
    """`reasoned` means that the server kept some reasoning apart from the `text`. `billed_as`
    holds the terms that set the price, such as the service tier."""

    text: str = ""
    status: Status = Status.OK
    truncated: bool = False
    positions: Sequence[Position] = ()
    served_as: str = ""
    usage: Usage = field(default_factory=Usage)
    reasoned: bool = False
    billed_as: Mapping[str, object] = field(default_factory=dict)
    from_llama_cpp: bool = False
    # For `too_long`: whether the prompt might fit beside a shorter reply.
    limit_may_overflow: bool = False
