"""What `moot serve` adds for a study: the People tab, and a page for each participant."""

import json
import logging
import sqlite3
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from moot.errors import InputError
from moot.hashing import digest, text_digest
from moot.runs.reader import read_run
from moot.studies.links import tokens_for, write_links
from moot.studies.opening import open_study
from moot.studies.person import LEAST_SURE, MOST_SURE, Answer
from moot.studies.report.analysis import participants
from moot.studies.report.tables import participant_table
from moot.studies.server import Outdated, StudyServer, TaskState
from moot.web.guards import read_form
from moot.web.pages import page, unchanged
from moot.web.site import Site

logger = logging.getLogger(__name__)


async def extend(site: Site, stack: AsyncExitStack) -> None:
    with read_run(site.run) as run:
        if "study" not in run.meta():  # imported debates have no participants
            return

    @site.viewer.add_tab
    def people(since: str = "") -> Response:
        with read_run(site.run) as run:
            table = participant_table(participants(run, site.viewer.refresher.index.rulings))
        if since == (version := digest(table.rows)):
            return unchanged()
        return site.viewer.page("progress", version=version, table=table, links=site.links)

    if not site.config.view_only:
        server = await stack.enter_async_context(open_study(site.run, site.config.trust))
        tokens = tokens_for(site.run, server.people)
        site.links |= {name: f"{site.base_url}/p/{token}/" for name, token in tokens.items()}
        write_links(site.run, site.links)
        site.app.include_router(_participant_pages(server, tokens))
        site.viewer.problems = server.problems


def _participant_pages(server: StudyServer, tokens: Mapping[str, str]) -> APIRouter:
    """A participant's one page is made from their task alone, so there is nothing else to reach."""
    router = APIRouter(prefix="/p/{token}")
    # A token is looked up by its hash, so that the time taken gives nothing away.
    names = {text_digest(token): name for name, token in tokens.items()}

    async def participant(token: str) -> str:
        if not (name := names.get(text_digest(token))):
            raise HTTPException(404)
        return name

    Participant = Annotated[str, Depends(participant)]

    def task_page(
        task: TaskState, form: Mapping[str, str], fault: str = "", status: int = 200
    ) -> Response:
        shown = {"sure": (LEAST_SURE, MOST_SURE), "pictures": server.pictures}
        response = page("task", status, task=task, form=form, fault=fault, **shown)
        if task.state == "reading":
            response.headers["Refresh"] = str(int(task.reading or 0) + 1)
        return response

    @router.get("/")
    async def show(name: Participant, since: str = "") -> Response:
        task = await server.task(name)
        return unchanged() if since == task.token else task_page(task, {})

    @router.post("/")
    async def answer(name: Participant, request: Request) -> Response:
        form, task = await read_form(request), await server.task(name)
        try:
            given = None if "skip" in form else _answer(form, task.order)
            await server.answer(name, form.get("step", ""), given)
        except Outdated:
            return page("outdated", 409, text=form["text"])
        except InputError as fault:
            return task_page(task, form, str(fault), 422)
        except sqlite3.OperationalError as fault:
            logger.error("Cannot store an answer: %s. Is the disk full?", fault)
            return task_page(task, form, "That could not be saved. Please try again shortly.", 503)
        return RedirectResponse("./", 303)

    return router


def _answer(form: Mapping[str, str], order: int) -> Answer:
    """Reads a form, which names an option by its place on the page."""
    try:
        return Answer.model_validate(
            {
                "text": form.get("text", "").replace("\r\n", "\n").strip(),
                "claim": " ".join(form.get("claim", "").split()),
                "marks": json.loads(form.get("marks", "[]")),
                "option": int(form["place"]) ^ order if "place" in form else None,
                "confidence": form.get("confidence"),
            }
        )
    except ValueError, RecursionError:
        raise InputError("That is not an answer that this form allows.") from None
