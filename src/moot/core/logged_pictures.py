"""Which of a log's pictures go with a text, in which each stands as `[picture N]`."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from moot.models.base import Picture
from moot.records import Logged

_MARK = re.compile(r"\[picture (\d{1,7})\]")


class Placed(NamedTuple):
    """A picture, and where the logged response first names it, if it does."""

    picture: Picture
    start: int | None


def placed_pictures(logged: Logged) -> tuple[Placed, ...]:
    urls = logged.pictures
    marks = list(_MARK.finditer(logged.response)) if urls else []
    starts = {int(mark[1]): mark.start() for mark in reversed(marks)}
    return tuple(Placed(Picture(n, url), starts.get(n)) for n, url in enumerate(urls, 1))


def pictures_in(
    placed: Sequence[Placed], texts: Iterable[str], step_start: int | None
) -> tuple[Picture, ...]:
    """Returns the pictures that the texts name, and the last one that came before a step.

    Nobody can quote a picture, and the last is what the agent had in front of it.
    """
    numbers = {int(number) for text in texts for number in _MARK.findall(text)}
    earlier = [p for p, start in placed if start is not None and start < (step_start or 0)]
    numbers.update(picture.number for picture in earlier[-1:])
    return tuple(picture for picture, _ in placed if picture.number in numbers)
