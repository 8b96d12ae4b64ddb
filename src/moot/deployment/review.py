"""Withheld answers that wait for a person, and the page on which that person decides."""

from collections.abc import Callable
from itertools import islice

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from moot.deployment.checker import Checker
from moot.hashing import digest
from moot.records import PERSON, Outcome, Record
from moot.runs.arms import GATE, REVIEW
from moot.web.guards import pages_behind, read_form
from moot.web.pages import page, unchanged

# Each queued answer is stored as a measurement, whose name is this and then the answer's id.
QUEUED = "queued, "
ANSWERS_SHOWN = 10


class ReviewQueue:
    def __init__(self, checker: Checker, problems: Callable[[], list[str]]) -> None:
        self._checker, self._store, self._problems = checker, checker.store, problems
        queued, done = self._store.measurements(QUEUED), self._store.finished(REVIEW)
        self._waiting = dict.fromkeys(id for id in queued if id not in done)

    def __contains__(self, id: str) -> bool:
        return id in self._waiting

    def add(self, id: str) -> None:
        self._store.set_measurement(QUEUED + id, True)
        self._waiting[id] = None

    def pages(self, secret: str) -> APIRouter:
        router = pages_behind(secret)
        router.get("/")(self._show)
        router.post("/")(self._decide)
        return router

    async def _show(self, since: str = "") -> Response:
        oldest, problems = list(islice(self._waiting, ANSWERS_SHOWN)), self._problems()
        if since == (version := digest(oldest, problems)):
            return unchanged()
        cases = [
            (self._store.question(id), self._checker.decision(id), self._store.episodes(GATE, id))
            for id in oldest
        ]
        count = len(self._waiting)
        return page("review", cases=cases, count=count, problems=problems, version=version)

    async def _decide(self, request: Request) -> Response:
        form = await read_form(request)
        if (verdict := form.get("verdict")) not in ("release", "refuse"):
            raise HTTPException(400, "Choose to release or to refuse.")
        asked = self._store.question(id := form.get("id", ""))
        if not (asked and id in self._waiting):
            raise HTTPException(409, "Someone has already decided that. Go back, and reload.")
        p0 = float(verdict == "release")
        row = Outcome.of_game(
            REVIEW, id, asked.group, p0=p0, p1=1 - p0, judge=PERSON, method=PERSON
        )
        self._store.add_records([Record(REVIEW, id, (), [row], (), {})])
        del self._waiting[id]
        return RedirectResponse("./", 303)
