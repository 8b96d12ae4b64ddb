"""Posting JSON. OpenAI's SDK would take longer over a call than all the rest of moot."""

import json
import ssl
from collections.abc import Callable, Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import truststore
from pydantic_core import to_json
from yarl import URL

from moot.models.served.faults import CONNECT_SECONDS, Fault, expecting_format
from moot.models.served.reply import Reply

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Route:
    """One path on one server. Redirects are not followed, so a key goes nowhere else."""

    def __init__(self, address: str, path: str, headers: Mapping[str, str]) -> None:
        base = URL(address)
        self._url = (base / path).with_query(base.query)
        sent = {"content-type": "application/json", "user-agent": "moot", **headers}
        if base.user:  # the password in the address takes this header
            sent.pop("authorization", None)
        direct = base.host in _LOOPBACK or proxy_bypass(base.host or "")
        self._proxy = None if direct else getproxies().get(base.scheme)
        trusted = base.scheme == "http" or truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trusted),
            headers=sent,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(self, body: Mapping[str, Any], read: Callable[[Any], Reply]) -> Reply:
        try:
            async with self._session.post(
                self._url, data=to_json(body), allow_redirects=False, proxy=self._proxy
            ) as response:
                raw = await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Fault(str(error), left=False) from None
        except aiohttp.ClientError as error:
            raise Fault(type(error).__name__) from None
        if response.status != 200:
            raise Fault(raw.decode(errors="replace"), response.status, response.headers)
        with expecting_format():
            match answer := json.loads(raw):
                case {"error": {"code": int(status)}} if 400 <= status < 600:  # as gateways do
                    raise Fault(raw.decode(errors="replace"), status, response.headers)
            return read(answer)
