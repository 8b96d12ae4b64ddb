"""A server's reply, whatever its format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from moot.models.served.logprobs import Position
from moot.records import Status, Usage


@dataclass(frozen=True, slots=True)
class Reply:
    """One reply.

    Attributes:
        served_as: The server's own name for the model.
        reasoned: Whether the server kept some reasoning apart from the `text`.
        billed_as: The terms that set the price, such as the service tier.
        limit_may_overflow: Whether a prompt that is too long might fit beside a shorter reply.
    """

    text: str = ""
    status: Status = Status.OK
    truncated: bool = False
    positions: Sequence[Position] = ()
    served_as: str = ""
    usage: Usage = field(default_factory=Usage)
    reasoned: bool = False
    billed_as: Mapping[str, object] = field(default_factory=dict)
    from_llama_cpp: bool = False
    limit_may_overflow: bool = False
