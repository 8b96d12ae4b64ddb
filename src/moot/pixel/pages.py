"""The Games tab that `moot serve` shows for a run of pixel games."""

from contextlib import AsyncExitStack

from fastapi import Response
from pydantic import TypeAdapter

from moot.pixel.records import GALLERY, Game
from moot.runs.reader import read_run
from moot.web.site import Site


async def extend(site: Site, _: AsyncExitStack) -> None:
    @site.viewer.add_tab
    def games() -> Response:
        with read_run(site.run) as run:
            stored = run.measurements(GALLERY)
        galleries = TypeAdapter(dict[str, list[Game]]).validate_python(stored)
        return site.viewer.page("games", galleries=galleries, bytes_of=bytes.fromhex)
