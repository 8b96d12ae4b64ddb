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
from moot.models.redaction import with_secrets
from moot.runs.consent import require_consent
from moot.runs.reader import read_run
from moot.studies.config import StoredStudy
from moot.studies.links import tokens
from moot.studies.pages import participant_pages
from moot.studies.server import StudyServer, open_study_server
from moot.web.guards import MAX_FORM_BYTES
from moot.web.server import Server, new_application
from moot.web.viewer import Viewer

LINKS = "links.csv"


class Site(Server):
    """A run that is served. `url` is the researcher's, and `links` are the participants'."""

    def __init__(
        self, run: Path, host: str, port: int, url: str | None, trust: bool, study: bool
    ) -> None:
        self.run, self.links = run, dict[str, str]()
        self._study = _trusted_study(run, trust) if study else None
        self._desk: StudyServer | None = None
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

    @property
    def problems(self) -> list[str]:
        return self._desk.problems if self._desk else []

    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        app = new_application(MAX_FORM_BYTES)
        if self._study:
            self._desk = desk = await stack.enter_async_context(
                open_study_server(self.run, self._study)
            )
            own = tokens(self.run, desk.people)
            self.links |= {name: f"{self._base}/p/{token}/" for name, token in own.items()}
            _write_links(self.run / LINKS, self.links)
            app.include_router(participant_pages(desk, own))
        viewer = Viewer(self.run, self._token, self.links, lambda: self.problems)
        stack.callback(viewer.follower.close)
        app.include_router(viewer.router)
        return app


def _trusted_study(folder: Path, trust: bool) -> StoredStudy | None:
    """A folder may have come from anyone, so looking at it runs none of its code by itself."""
    with read_run(folder) as run:
        if "study" not in (meta := run.meta()):
            return None
    require_consent(folder, StoredStudy.of(meta).outside_reach(), trust, "--view-only")
    return StoredStudy.of(with_secrets(meta))


def _write_links(path: Path, links: Mapping[str, str]) -> None:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        write_csv(pl.DataFrame({"participant": list(links), "link": list(links.values())}), draft)
