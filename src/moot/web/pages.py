"""Rendering the served pages, which share their parts with the report."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment

from moot.core.picture_evidence import has_pixel_left
from moot.core.sentences import sentence_spans
from moot.datasets.pictures import SIDE, is_picture
from moot.features import features
from moot.reporting import page as reports

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
_STATIC = {
    path.name: path
    for feature in features()
    for pattern in ("static/*.css", "static/*.js", "templates/*.css")
    for path in feature.folder.glob(pattern)
}

static = APIRouter()


@static.get("/static/{name}")
async def static_file(name: str) -> Response:
    if not (path := _STATIC.get(name)):
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])


@cache
def environment() -> Environment:
    pages = reports.environment().overlay(auto_reload=False)
    helpers = {"is_picture": is_picture, "has_pixel_left": has_pixel_left, "quotable": _quotable}
    pages.globals = {**pages.globals, **helpers, "SIDE": SIDE}
    return pages


def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(environment().get_template(f"{name}.html").render(values), status)


def unchanged() -> Response:
    """Returns the answer to a page that has asked whether it is still current, and is."""
    return Response(status_code=204)


def _quotable(passage: str) -> Iterator[tuple[str, str]]:
    """Yields the space before each sentence, and the sentence."""
    before = 0
    for start, end in sentence_spans(passage):
        yield passage[before:start], passage[start:end]
        before = end
