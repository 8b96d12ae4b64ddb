"""What a gate adds to its models' own time, with 100 staggered clients and 1 s models."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time

import aiohttp
import numpy as np
from scripted_server import Script, serving

CLIENTS, REQUESTS_EACH, LATENCY = 100, 5, 1.0
# The answer, the critique, and the judge's two orders at once.
STAGES = 3


async def waits(url: str, token: str, calls: int) -> list[float]:
    """Each client's wait for so many calls in a row."""

    async def client(number: int, session: aiohttp.ClientSession) -> list[float]:
        await asyncio.sleep(number * STAGES * LATENCY / CLIENTS)
        found = []
        for turn in range(REQUESTS_EACH):
            messages = [
                {"role": "user", "content": f"What happened in part {number}.{turn}? " * 20}
            ]
            began = time.perf_counter()
            for _ in range(calls):
                async with session.post(
                    f"{url}/chat/completions", json={"model": "m", "messages": messages}
                ) as reply:
                    said = await reply.json()
            found.append(time.perf_counter() - began)
            assert "could not" not in said.get("moot", {}).get("reason", "")
            assert said["choices"]
        return found

    headers, connector = {"authorization": f"Bearer {token}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(headers=headers, connector=connector) as session:
        each = await asyncio.gather(*(client(number, session) for number in range(CLIENTS)))
    return [wait for own in each for wait in own]


def line(name: str, seconds: list[float]) -> str:
    median, high = 1000 * (np.quantile(seconds, (0.5, 0.95)) - STAGES * LATENCY)
    return f"{name}: median {median:.1f} ms over the models' time, and 95% under {high:.1f} ms"


if __name__ == "__main__":
    with (
        serving(Script(latency=(LATENCY, LATENCY))) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        print(line("three bare calls", asyncio.run(waits(server.url, "none", STAGES))))
        command = [sys.executable, "-m", "moot", "gate", "--port", "0", "--out", out, "--json"]
        command += ["--model", "openai/m", "--model-url", server.url, "--rate", "10000"]
        command += ["--judge", "openai/j", "--judge-url", server.url, "--connections", "256"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                gate = json.loads(process.stdout.readline())
                print(line("the gate", asyncio.run(waits(gate["url"], gate["token"], 1))))
            finally:
                process.terminate()
