"""A folder may come from anyone, so it chooses no secret, address or code without consent."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from moot.config import validated
from moot.core.roles import TESTER, Panel
from moot.errors import InputError
from moot.models import ModelSettings
from moot.models.redaction import body_secrets, public_url


class _Judge(BaseModel):
    judge: Panel


def as_panel(table: Mapping[str, Any]) -> Panel:
    return validated(_Judge, {"judge": table}).judge


def outside_reach(seats: Iterable[ModelSettings]) -> list[str]:
    """Returns what these models would do that needs consent, as phrases that can follow "would".

    Running weights here needs none, nor does calling OpenAI or Anthropic at the address that the
    user's own environment gives.
    """
    return list(dict.fromkeys(phrase for seat in seats for phrase in _reach(seat)))


def stored_reach(seats: Panel, given: Panel) -> list[str]:
    """Returns the part of `outside_reach` that the folder chose, and the user has not `given`."""
    return [phrase for phrase in outside_reach(seats) if phrase not in outside_reach(given)]


def _reach(seat: ModelSettings) -> Iterator[str]:
    if seat.base_url:
        yield f"call {public_url(seat.base_url)}"
    if seat.api_key_env:
        yield f"send the secret in ${seat.api_key_env}"
    if seat.name.startswith("inspect/"):  # the name picks a package, and the variables it reads
        yield f"open {seat.name}"
    if seat.name == TESTER:
        yield "run the programs in its questions"
    for field, value in seat.extra_body.items():
        if body_secrets({field: value}):  # it may name a tool's server, or a proxy's target
            yield f"send the request field {field!r}"


def require_consent(folder: Path, reach: Collection[str], trust: bool, other: str = "") -> None:
    """Raises if the folder would do something without `trust`. `other` is another remedy."""
    if reach and not trust:
        raise InputError(
            f"The settings stored in {folder} would {', and '.join(reach)}. If you trust "
            f"them, pass `trust`{f', or else {other}' if other else ''}."
        )


def refuse_unknown_address(seats: Iterable[ModelSettings], remedy: str) -> None:
    """A seat with a revision is stored without its address, which need not be the provider's."""
    for seat in seats:
        if seat.is_served and seat.revision and not seat.base_url:
            raise InputError(f"The run does not record where {seat.name} is. {remedy}")
