"""What was asked of each model at each step, kept so that it can be shown exactly."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from moot.models import SampleRequest, ScoreRequest
from moot.records import Episode


class Step(NamedTuple):
    """A point in an episode. `branch` has the choices made so far, and a verdict has no `turn`."""

    repeat: int
    branch: str
    turn: int | None
    seat: str

    def is_in(self, episode: Episode) -> bool:
        made = episode.branch if self.turn is None else episode.branch[: len(self.branch)]
        return (self.repeat, self.branch) == (episode.repeat, made)


# By step and by the key of the reply: the model's name, and the request.
Asked = Mapping[tuple[Step, str], tuple[str, SampleRequest | ScoreRequest]]


@dataclass(frozen=True)
class Request:
    step: Step
    key: str
    model: str
    prompt: str
    settings: Mapping[str, Any]


def pack(asked: Asked, passage: str | None) -> bytes:
    """Returns the requests compressed, and without the passage, which is stored only once."""
    prompts: dict[str, int] = {}
    calls = [
        (step, key, model, prompts.setdefault(request.prompt, len(prompts)), _settings(request))
        for (step, key), (model, request) in asked.items()
    ]
    parts = [prompt.split(passage) if passage else [prompt] for prompt in prompts]
    return zlib.compress(json.dumps([parts, calls]).encode(), level=1) if calls else b""


def unpack(packed: bytes, passage: str | None) -> Iterator[Request]:
    parts, calls = json.loads(zlib.decompress(packed))
    for step, key, model, prompt, settings in calls:
        yield Request(Step(*step), key, model, (passage or "").join(parts[prompt]), settings)


def _settings(request: SampleRequest | ScoreRequest) -> dict[str, Any]:
    left_out = ("prompt", "address", "shared", "purpose", "subject", "pictures")
    names = (f.name for f in fields(request) if f.name not in left_out)
    settings = {name: value for name in names if (value := getattr(request, name)) is not None}
    numbers = [picture.number for picture in request.pictures]  # the question has the pictures
    return settings | ({"pictures": numbers} if numbers else {})
