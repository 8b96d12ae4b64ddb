"""A participant's one page. It is made from their task alone, so there is nothing else to reach."""

import json
import logging
import sqlite3
from collections.abc import Mapping
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from moot.errors import InputError
from moot.hashing import text_digest
from moot.studies.person import LEAST_SURE, MOST_SURE, Answer
from moot.studies.server import Outdated, StudyServer, Task
from moot.web.guards import read_form
from moot.web.pages import page, unchanged

logger = logging.getLogger(__name__)


def participant_pages(desk: StudyServer, tokens: Mapping[str, str]) -> APIRouter:
    router = APIRouter(prefix="/p/{token}")
    task_page = partial(_page, desk.pictures)
    # Looked up by hash, so that the time taken says nothing of a token.
    names = {text_digest(token): name for name, token in tokens.items()}

    async def participant(token: str) -> str:
        if not (name := names.get(text_digest(token))):
            raise HTTPException(404)
        return name

    Participant = Annotated[str, Depends(participant)]

    @router.get("/")
    async def show(name: Participant, since: str = "") -> Response:
        task = await desk.task(name)
        return unchanged() if since == task.token else task_page(task)

    @router.post("/")
    async def answer(name: Participant, request: Request) -> Response:
        form, task = await read_form(request), await desk.task(name)
        try:
            given = None if "skip" in form else _answer(form, task.order)
            await desk.answer(name, form.get("step", ""), given)
        except Outdated as late:
            return page("outdated", 409, text=late.text)
        except InputError as fault:
            return task_page(task, form, str(fault), 422)
        except sqlite3.OperationalError as fault:
            logger.error("Cannot store an answer: %s. Is the disk full?", fault)
            return task_page(task, form, "That could not be saved. Please try again shortly.", 503)
        return RedirectResponse("./", 303)

    return router


def _answer(form: Mapping[str, str], order: int) -> Answer:
    """Forms name an option by its place on the page."""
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


def _page(
    pictures: bool,
    task: Task,
    form: Mapping[str, str] | None = None,
    fault: str = "",
    status: int = 200,
) -> Response:
    response = page(
        "task",
        status,
        task=task,
        form=form or {},
        fault=fault,
        sure=(LEAST_SURE, MOST_SURE),
        pictures=pictures,
    )
    if task.state == "reading":
        response.headers["Refresh"] = str(int(task.reading or 0) + 1)
    return response
