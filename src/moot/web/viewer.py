"""The researcher's pages, which show the answers."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Response
from fastapi.responses import HTMLResponse

from moot.hashing import digest
from moot.records import JUDGE
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview
from moot.reporting.page import report_html
from moot.runs.arms import SCREEN
from moot.runs.reader import read_run
from moot.web.guards import pages_behind
from moot.web.index import Query
from moot.web.pages import environment, page, unchanged
from moot.web.refresher import Refresher
from moot.web.transcripts import Address, StoredTranscript, open_transcript

# The results page is made ahead of time, with this mark where its banner goes.
_BANNER = "<!-- banner -->"


class Viewer:
    """The pages that only the link with `token` reaches.

    Attributes:
        problems: Returns what is holding up the run's service, if it has one. A banner shows it.
    """

    def __init__(self, folder: Path, token: str) -> None:
        with read_run(folder) as run:
            self.kind, data = run.kind(), run.meta().get("data", "")
        has_transcripts = kind_named(self.kind).has_transcripts
        self._folder, self._tabs = folder, ["transcripts"] * has_transcripts
        self._frame = {"data": data, "tabs": self._tabs}
        self.problems: Callable[[], list[str]] | None = None
        self.refresher = Refresher(folder, has_transcripts, self._results_page)
        self.router = pages_behind(token)
        self.router.get("/")(self._results)
        self.router.get("/problems")(self._problem_list)
        if has_transcripts:
            self.router.get("/transcripts")(self._transcripts)
            self.router.get("/transcript")(self._transcript)
            self.router.get("/requests")(self._requests)

    def add_tab(self, handler: Callable[..., Response]) -> None:
        """Adds a page to the menu, under the name of its `handler`."""
        self._tabs.append(handler.__name__)
        self.router.get(f"/{handler.__name__}")(handler)

    def page(self, name: str, **values: Any) -> Response:
        """Renders a template that extends researcher.html."""
        return page(name, **self._frame, **values, banner=self._banner())

    def _banner(self) -> str:
        if not self.problems:
            return ""
        template, problems = environment().get_template("problems.html"), self.problems()
        return template.render(problems=problems, version=digest(problems))

    def _problem_list(self, since: str = "") -> Response:
        is_same = self.problems and since == digest(self.problems())
        return unchanged() if is_same else HTMLResponse(self._banner())

    def _results_page(self, analysis: Overview, version: str) -> str:
        frame = environment().get_template("researcher.html")
        return report_html(analysis, frame, **self._frame, tab="", version=version, banner=_BANNER)

    def _results(self, since: str = "") -> Response:
        self.refresher.want_results()
        html, version = self.refresher.results or ("", f"empty-{self.refresher.is_empty}")
        if since == version:
            return unchanged()
        if not html:
            return self.page("no_results", version=version, empty=self.refresher.is_empty)
        return HTMLResponse(html.replace(_BANNER, self._banner(), 1))

    def _transcripts(self, query: Annotated[Query, Depends()], since: str = "") -> Response:
        index = self.refresher.index
        if since == (version := index.version):
            return unchanged()
        found = index.find(query)
        with read_run(self._folder) as run:
            arms = [(name, name) for name, arm in run.arms().items() if arm["protocol"] != SCREEN]
            rows = [
                row | {"asked": run.question(row["question"], with_passage=False)}
                for row in found.rows.iter_rows(named=True)
            ]
        return self.page(
            "transcripts", version=version, query=query, arms=arms, rows=rows, found=found
        )

    def _transcript(self, address: Annotated[Address, Depends()]) -> Response:
        stored, rulings = self._open(address), self.refresher.index.rulings
        others = [] if rulings is None else rulings.filter(question=address.question).to_dicts()
        return self.page("transcript_page", address=address, stored=stored, others=others)

    def _requests(
        self, address: Annotated[Address, Depends()], seat: str = JUDGE, turn: int | None = None
    ) -> Response:
        requests = self._open(address).asked(seat, turn)
        with read_run(self._folder) as run:
            calls = [(request, json.loads(run.reply(request.key) or "{}")) for request in requests]
        return self.page("requests", address=address, seat=seat, turn=turn, calls=calls)

    def _open(self, address: Address) -> StoredTranscript:
        with read_run(self._folder) as run:
            if not (stored := open_transcript(run, address)):
                raise HTTPException(404)
            return stored
