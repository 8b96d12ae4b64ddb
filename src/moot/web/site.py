"""A run's pages, and its study."""

import re
import secrets
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path

import polars as pl
from fastapi import FastAPI

from moot.errors import InputError
from moot.files import replacing, write_csv
from moot.runs.experiment import validated
from moot.runs.reader import read_run
from moot.studies.desk import open_desk
from moot.studies.links import tokens
from moot.studies.settings import StudySettings
from moot.web.guards import MAX_FORM_BYTES
from moot.web.participants import participant_pages
from moot.web.server import Server, new_application
from moot.web.viewer import Viewer

LINKS = "links.csv"


class Site(Server):
    """A run that is served. `url` is the researcher's, and `links` are the participants'."""

    def __init__(
        self, run: Path, host: str, port: int, url: str | None, trust: bool, study: bool
    ) -> None:
        self.run, self.links = run, dict[str, str]()
        self._opens_study = study and _has_study(run, trust)
        if url and not re.match("https?://[^/]", url):
            raise InputError(f"--url {url} should be like https://study.example.org.")
        with read_run(run):
            super().__init__(host, port)
        self._base = (url or self._address).rstrip("/")
        self._token = secrets.token_urlsafe(18)
        self.url = f"{self._base}/r/{self._token}/"
        self._start()

    def __repr__(self) -> str:
        return f"<{self.run} at {self.url}>"

    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        app = new_application(MAX_FORM_BYTES)
        if self._opens_study:
            desk = await stack.enter_async_context(open_desk(self.run))
            own = tokens(self.run, desk.people)
            self.links |= {name: f"{self._base}/p/{token}/" for name, token in own.items()}
            _write_links(self.run / LINKS, self.links)
            app.include_router(participant_pages(desk, own))
        viewer = Viewer(self.run, self._token, self.links)
        stack.callback(viewer.follower.close)
        app.include_router(viewer.router)
        return app


def _has_study(folder: Path, trust: bool) -> bool:
    """A folder may have come from anyone, so looking at it runs none of its code by itself."""
    with read_run(folder) as run:
        if (study := run.meta().get("study")) is None:
            return False
    if (reach := validated(StudySettings, study).outside_reach()) and not trust:
        raise InputError(
            f"This study runs or calls {', '.join(reach)}. Allow that with --trust, or pass "
            "--view-only."
        )
    return True


def _write_links(path: Path, links: Mapping[str, str]) -> None:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        write_csv(pl.DataFrame({"participant": list(links), "link": list(links.values())}), draft)
