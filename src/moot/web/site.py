"""The server, in a thread of its own."""

import asyncio
import logging
import re
import secrets
import socket
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

import polars as pl
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from moot.errors import InputError
from moot.files import replacing, write_csv
from moot.runs.experiment import validated
from moot.runs.reader import read_run
from moot.studies.desk import open_desk
from moot.studies.links import tokens
from moot.studies.settings import StudySettings
from moot.web.guards import MAX_FORM_BYTES, guard
from moot.web.pages import static
from moot.web.participants import participant_pages
from moot.web.viewer import Viewer

logger = logging.getLogger(__name__)

LINKS = "links.csv"
NOT_FOUND = "There is no such page. Use the whole link that you were given."


class Site:
    """A run that is being served. `url` is the researcher's, and `links` are the participants'.

    It stops on `close`, at the end of a `with` block, or with the program.
    """

    def __init__(
        self, run: Path, host: str, port: int, url: str | None, trust: bool, study: bool
    ) -> None:
        self.run, self.links = run, dict[str, str]()
        self._opens_study = study and _has_study(run, trust)
        if url and not re.match("https?://[^/]", url):
            raise InputError(f"--url {url} should be like https://study.example.org.")
        with read_run(run):
            self._socket = _listen(host, port)
        self._base = (url or _address(self._socket)).rstrip("/")
        self._token = secrets.token_urlsafe(18)
        self.url = f"{self._base}/r/{self._token}/"
        self._ready = Future[uvicorn.Server]()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()
        self._server = self._ready.result()

    def wait(self) -> None:
        self._stopped.wait()

    def close(self) -> None:
        self._server.should_exit = True
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.run} at {self.url}>"

    def _run(self) -> None:
        try:
            asyncio.run(self._live())
        finally:
            self._stopped.set()

    async def _live(self) -> None:
        async with AsyncExitStack() as stack:
            stack.enter_context(self._socket)
            try:
                app = await self._application(stack)
            except BaseException as error:
                await stack.aclose()
                return self._ready.set_exception(error)
            # An access log would hold the tokens.
            config = uvicorn.Config(app, access_log=False, log_config=None, server_header=False)
            self._ready.set_result(server := uvicorn.Server(config))
            return await server.serve([self._socket])

    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        app = FastAPI(
            openapi_url=None,
            exception_handlers=_HANDLERS,
            max_body_size=MAX_FORM_BYTES,
            telemetry={"auto_configure": False, "exclude": lambda _: True},  # paths hold tokens
        )
        app.middleware("http")(guard)
        app.include_router(static)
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


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen there: {error}. Change --port or --host.") from None
    # Connections inherit this. Without it, each page waits 40 ms for an acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ip_address(listening.getsockname()[0]).is_loopback:
        logger.warning("This is plain HTTP, open to the network. Put a proxy with HTTPS before it.")
    return listening


def _address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    host = socket.gethostname() if ip_address(host).is_unspecified else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _write_links(path: Path, links: Mapping[str, str]) -> None:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        write_csv(pl.DataFrame({"participant": list(links), "link": list(links.values())}), draft)


async def _refusal(_: Request, error: HTTPException) -> Response:
    message = NOT_FOUND if error.status_code == 404 else error.detail
    return PlainTextResponse(message, error.status_code)


async def _bad_address(_: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return PlainTextResponse(f"In the address, {fault['loc'][-1]}: {fault['msg']}.", 400)


_HANDLERS: dict[Any, Any] = {HTTPException: _refusal, RequestValidationError: _bad_address}
