"""What every request must pass, and what every response carries."""

import asyncio
import hmac
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_FORM_BYTES = 256 * 1024
MAX_FORM_FIELDS = 20
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    # Tokens are in addresses, and the back button must not bring a timed passage back.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def guarded(app: ASGIApp) -> ASGIApp:
    """Wraps `app` so that it refuses other sites' forms, and sends `HEADERS` with every response.

    A request that is cut short gets a 503, where uvicorn would log a traceback.
    """

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            if not _is_cross_site_form(Request(scope)):
                return await app(scope, receive, with_headers)
            refusal = PlainTextResponse("A form from another site is refused.", 403)
        except asyncio.CancelledError:
            refusal = PlainTextResponse("The server has stopped.", 503)
        except KeyboardInterrupt:  # Polars raises this in whichever thread is using it
            refusal = PlainTextResponse("The server was interrupted. Try again.", 503)
        return await refusal(scope, receive, with_headers)

    return serve


def _is_cross_site_form(request: Request) -> bool:
    if request.method in ("GET", "HEAD"):
        return False
    # Browsers send this header to secure and local addresses, and the origin to all.
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")


def pages_behind(secret: str) -> APIRouter:
    """Returns a router whose pages can be reached only by a link that holds the `secret`."""

    async def admit(token: str) -> None:
        if not hmac.compare_digest(token.encode(), secret.encode()):
            raise HTTPException(404)

    return APIRouter(prefix="/r/{token}", dependencies=[Depends(admit)])


async def read_form(request: Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.body()).decode(), max_num_fields=MAX_FORM_FIELDS))
    except ValueError:
        raise HTTPException(400, "That is not one of this site's forms.") from None
