"""Programs that some tests need. Where one is missing they skip, unless all are required."""

import asyncio
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx
import pytest

from moot import InputError
from moot.sandbox import Sandbox


def missing(reason):
    (pytest.fail if os.environ.get("MOOT_TEST_REQUIRE_PROGRAMS") else pytest.skip)(reason)


@cache
def why_no_sandbox():
    async def start():
        async with Sandbox():
            pass

    try:
        return asyncio.run(start())
    except InputError as error:
        return str(error)


@contextmanager
def model_server(*command):
    """Starts a server on loopback, offline, and yields its address once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [*command, "--host", "127.0.0.1", "--port", str(port)]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    with (
        (log := Path("server.log")).open("w") as stream,
        subprocess.Popen(line, env=offline, stdout=stream, stderr=stream) as process,
    ):
        try:
            deadline = time.monotonic() + 180
            while not _is_healthy(url := f"http://127.0.0.1:{port}"):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"{url}/v1"
        finally:
            process.terminate()


def _is_healthy(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False
