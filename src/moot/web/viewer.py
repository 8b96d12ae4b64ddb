"""The researcher's pages."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Response
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter

from moot.hashing import digest
from moot.pixel.records import GALLERY, Game
from moot.records import JUDGE
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview
from moot.reporting.page import report_html
from moot.runs.arms import SCREEN
from moot.runs.reader import read_run
from moot.studies.report.analysis import participants
from moot.studies.report.tables import participant_table
from moot.web.catalogue import PAGE, Query
from moot.web.follower import Follower
from moot.web.guards import pages_behind
from moot.web.pages import environment, page, unchanged
from moot.web.transcripts import Address, Opened, open_transcript, reply_to

# The results page is made ahead of time, with this where its banner goes.
_BANNER = "<!-- banner -->"


def _banner(problems: list[str]) -> str:
    template = environment().get_template("problems.html")
    return template.render(problems=problems, version=digest(problems))


class Viewer:
    """`links` are the participants', while their study is open, and `problems` gives whatever
    is holding it up."""

    def __init__(
        self, folder: Path, token: str, links: Mapping[str, str], problems: Callable[[], list[str]]
    ) -> None:
        self._folder, self._links, self._problems = folder, links, problems
        with read_run(folder) as run:
            meta, listed = run.meta(), kind_named(run.kind()).has_transcripts
            tabs = {
                "transcripts": listed,
                "games": run.kind() == "pixel",
                "people": "study" in meta,
            }
        self._frame: dict[str, Any] = {
            "data": meta.get("data", ""),
            "tabs": [tab for tab in tabs if tabs[tab]],
        }
        self.follower = Follower(folder, listed, self._results_page)
        self.router = pages_behind(token)
        self.router.get("/")(self._results)
        self.router.get("/problems")(self._problem_list)
        if listed:
            self.router.get("/transcripts")(self._transcripts)
            self.router.get("/transcript")(self._transcript)
            self.router.get("/requests")(self._requests)
        if tabs["games"]:
            self.router.get("/games")(self._games)
        if tabs["people"]:
            self.router.get("/people")(self._people)

    def _page(self, name: str, **values: Any) -> Response:
        return page(name, **self._frame, **values, banner=_banner(self._problems()))

    def _problem_list(self, since: str = "") -> Response:
        problems = self._problems()
        return unchanged() if since == digest(problems) else HTMLResponse(_banner(problems))

    def _results_page(self, analysis: Overview, version: str) -> str:
        frame = environment().get_template("researcher.html")
        return report_html(analysis, frame, **self._frame, tab="", version=version, banner=_BANNER)

    def _results(self, since: str = "") -> Response:
        self.follower.want_results()
        html, version = self.follower.results or ("", f"empty-{self.follower.is_empty}")
        if since == version:
            return unchanged()
        if not html:
            return self._page("early", version=version, empty=self.follower.is_empty)
        return HTMLResponse(html.replace(_BANNER, _banner(self._problems()), 1))

    def _transcripts(self, query: Annotated[Query, Depends()], since: str = "") -> Response:
        catalogue = self.follower.catalogue
        if since == (version := catalogue.version):
            return unchanged()
        found = catalogue.find(query)
        with read_run(self._folder) as run:
            arms = [(name, name) for name, arm in run.arms().items() if arm["protocol"] != SCREEN]
            rows = [
                row | {"asked": run.question(row["question"], with_passage=False)}
                for row in found.rows.iter_rows(named=True)
            ]
        return self._page(
            "transcripts",
            version=version,
            query=query,
            arms=arms,
            rows=rows,
            count=found.count,
            pages=-(-found.count // PAGE),
            loading=found.loading,
            indexing=found.indexing,
        )

    def _transcript(self, address: Annotated[Address, Depends()]) -> Response:
        opened, rulings = self._open(address), self.follower.catalogue.rulings
        others = [] if rulings is None else rulings.filter(question=address.question).to_dicts()
        return self._page("one", address=address, opened=opened, others=others)

    def _requests(
        self, address: Annotated[Address, Depends()], seat: str = JUDGE, turn: int | None = None
    ) -> Response:
        requests = self._open(address).asked(seat, turn)
        with read_run(self._folder) as run:
            calls = [(request, reply_to(run, request)) for request in requests]
        return self._page("requests", address=address, seat=seat, turn=turn, calls=calls)

    def _open(self, address: Address) -> Opened:
        with read_run(self._folder) as run:
            if not (opened := open_transcript(run, address)):
                raise HTTPException(404)
            return opened

    def _games(self) -> Response:
        with read_run(self._folder) as run:
            galleries = TypeAdapter(dict[str, list[Game]]).validate_python(
                run.measurements(GALLERY)
            )
        return self._page("games", galleries=galleries, bytes_of=bytes.fromhex)

    def _people(self, since: str = "") -> Response:
        with read_run(self._folder) as run:
            table = participant_table(participants(run, self.follower.catalogue.rulings))
        if since == (version := digest(table.rows)):
            return unchanged()
        return self._page("progress", version=version, table=table, links=self._links)
