"""Posting JSON to a server. A provider's SDK would cost more time a call than the rest of moot."""

import json
import ssl
from collections.abc import Callable, Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import truststore
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from pydantic_core import to_json
from yarl import URL

from moot.models.served.faults import Fault
from moot.models.served.reply import Reply

CONNECT_SECONDS = 10.0

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEVER_SENT = (
    *(aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError),
    *(ProxyError, ProxyConnectionError, ProxyTimeoutError),
)


class Client:
    """Connections to one server. Redirects are not followed, so a key goes nowhere else."""

    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        self._base = base = URL(address)
        sent = {"content-type": "application/json", "user-agent": "moot", **headers}
        if base.user:  # the password in the address takes this header
            sent.pop("authorization", None)
        self._proxy = _proxy_for(base)
        secure = base.scheme == "http" or truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self._proxy and self._proxy.scheme.startswith("socks"):
            socks = self._proxy.with_scheme(self._proxy.scheme[:6])  # socks5h and socks4a too
            connector: aiohttp.TCPConnector = ProxyConnector.from_url(
                str(socks), rdns=True, limit=0, ssl=secure
            )
            self._proxy = None
        else:
            connector = aiohttp.TCPConnector(limit=0, ssl=secure)
        self._session = aiohttp.ClientSession(
            connector=connector,
            headers=sent,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(self, path: str, body: Mapping[str, Any], read: Callable[[Any], Reply]) -> Reply:
        url = (self._base / path).with_query(self._base.query)
        try:
            async with self._session.post(
                url, data=to_json(body), allow_redirects=False, proxy=self._proxy
            ) as response:
                raw = await response.read()
        except _NEVER_SENT as error:
            raise Fault(str(error), sent=False) from None
        except aiohttp.ClientError as error:
            raise Fault(type(error).__name__) from None
        if response.status != 200:
            raise Fault(raw.decode(errors="replace"), response.status, response.headers)
        try:
            match answer := json.loads(raw):
                case {"error": {"code": int(status)}} if 400 <= status < 600:  # as gateways do
                    raise Fault(raw.decode(errors="replace"), status, response.headers)
            return read(answer)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Fault(f"not in the expected format ({type(error).__name__})") from None


def _proxy_for(address: URL) -> URL | None:
    if address.host in _LOOPBACK or proxy_bypass(address.host_port_subcomponent or ""):
        return None
    proxies = getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    return URL(proxy if "://" in proxy else f"http://{proxy}") if proxy else None
