"""What every request must pass, and what every response carries."""

import hmac
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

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


async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    if request.method not in ("GET", "HEAD") and _is_cross_site(request):
        response: Response = PlainTextResponse("A form from another site is refused.", 403)
    else:
        response = await answer(request)
    response.headers.update(HEADERS)
    return response


def _is_cross_site(request: Request) -> bool:
    """Browsers send the first header to secure and local addresses, and the second to all."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")


def pages_behind(secret: str) -> APIRouter:
    """Pages that only a link with this token reaches."""

    async def admit(token: str) -> None:
        if not hmac.compare_digest(token.encode(), secret.encode()):
            raise HTTPException(404)

    return APIRouter(prefix="/r/{token}", dependencies=[Depends(admit)])


async def read_form(request: Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.body()).decode(), max_num_fields=MAX_FORM_FIELDS))
    except ValueError:
        raise HTTPException(400, "That is not one of this site's forms.") from None
