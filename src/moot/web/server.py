"""An HTTP server that runs in a thread of its own."""

import asyncio
import logging
import socket
import threading
from abc import ABC, abstractmethod
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from ipaddress import ip_address
from typing import Self

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException

from moot.errors import InputError
from moot.runs.waiting import results_of
from moot.web.guards import guarded
from moot.web.pages import static

logger = logging.getLogger(__name__)

NOT_FOUND = "There is no such page. Use the whole link that you were given."
# How long a server that is stopping waits for the requests that it has already taken.
GRACE_SECONDS = 3


class Server(ABC):
    """A server stops on `close`, at the end of a `with` block, or with the program."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = _listen(host, port)
        self._address = _address(self._socket)
        self._ready, self._stopped = Future[uvicorn.Server](), Future[None]()

    @abstractmethod
    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        """Builds the application in the server's thread. `stack` closes when the server stops."""

    @property
    @abstractmethod
    def problems(self) -> list[str]:
        """What now keeps the server from its work, such as a model that is down."""

    def _start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()
        try:
            (self._server,) = results_of([self._ready])
        finally:
            self._ready.cancel()  # after Ctrl-C, the thread must not go on to serve

    def wait(self) -> None:
        results_of([self._stopped])

    async def _health(self, _: Request) -> Response:
        """Anyone may ask, so the answer names no model and no cause."""
        if self.problems:
            return JSONResponse({"status": "unavailable"}, 503)
        return JSONResponse({"status": "ok"})

    def close(self) -> None:
        self._server.should_exit = True
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        try:
            with asyncio.Runner() as runner:
                serving = runner.get_loop().create_task(self._serve())
                while not serving.done():
                    # On Ctrl-C, Polars raises this in whichever task is using it, and asyncio
                    # then leaves the loop. Only the main thread may stop the server.
                    with suppress(KeyboardInterrupt):
                        runner.get_loop().run_until_complete(serving)
        finally:
            self._stopped.set_result(None)

    async def _serve(self) -> None:
        async with AsyncExitStack() as stack:
            stack.enter_context(self._socket)
            try:
                app = await self._application(stack)
            except BaseException as error:
                await stack.aclose()
                if self._ready.set_running_or_notify_cancel():
                    self._ready.set_exception(error)
                return
            app.add_route("/health", self._health, ["GET"])
            config = uvicorn.Config(
                guarded(app),
                access_log=False,  # the log would hold the tokens
                lifespan="off",
                ws="none",
                log_config=None,
                server_header=False,
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
            if self._ready.set_running_or_notify_cancel():
                self._ready.set_result(server := uvicorn.Server(config))
                await server.serve([self._socket])
                # The cancelled requests must end before the store and the models close.
                await asyncio.gather(*server.server_state.tasks, return_exceptions=True)


def new_application(max_body_size: int) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        exception_handlers={HTTPException: _refusal, RequestValidationError: _bad_address},
        max_body_size=max_body_size,
        telemetry={"auto_configure": False, "exclude": lambda _: True},  # paths hold tokens
    )
    app.include_router(static)
    return app


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen there: {error}. Change `port` or `host`.") from None
    # Connections inherit this. Without it, each page waits 40 ms for an acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ip_address(listening.getsockname()[0]).is_loopback:
        logger.warning("This is plain HTTP, open to the network. Put a proxy with HTTPS before it.")
    return listening


def _address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    host = socket.gethostname() if ip_address(host).is_unspecified else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _refusal(_: Request, error: HTTPException) -> Response:
    message = NOT_FOUND if error.status_code == 404 else error.detail
    return PlainTextResponse(message, error.status_code)


async def _bad_address(_: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return PlainTextResponse(f"In the address, {fault['loc'][-1]}: {fault['msg']}.", 400)
