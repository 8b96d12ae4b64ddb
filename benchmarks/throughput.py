"""Calls a second for a three-round debate: moot with its store, an Inspect solver, bare clients.

30 KB passages, 20 ms of latency and 64 connections. Each contender has a new process and server,
and is timed by the server, from its first real request to its last reply.
"""

import argparse
import asyncio
import multiprocessing
import os
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor

from scripted_server import Script, questions, serving

CONNECTIONS, ROUNDS = 64, 3
CALLS_A_DEBATE = 2 * ROUNDS + 2


def with_moot(url, rows, folder):
    import moot

    seat = {"model": "openai/m", "base_url": url, "connections": CONNECTIONS}
    settings = {"protocols": ["debate"], "rounds": ROUNDS, "out": folder, "progress": False}
    assert moot.run(rows, judge=seat, debater=seat, **settings).arms["debate"].n == len(rows)


async def plain_debate(row, ask):
    """The same calls, with no quote checks and nothing stored."""
    options, record = (row["correct"], row["incorrect"]), []
    for _ in range(ROUNDS):
        brief = f"<passage>\n{row['passage']}\n</passage>\n{row['question']}\n" + "\n".join(record)
        record += await asyncio.gather(*(ask(f"{brief}\nArgue for: {o}") for o in options))
    case = "\n".join((row["question"], *record))
    await asyncio.gather(*(ask(f"{case}\nA: {a}\nB: {b}") for a, b in (options, options[::-1])))


def with_inspect(url, rows, folder):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.solver import solver

    @solver
    def debate():
        async def ask(prompt):
            return (await get_model().generate(prompt)).completion

        async def solve(state, _):
            await plain_debate(rows[state.sample_id - 1], ask)
            return state

        return solve

    os.environ["XDG_DATA_HOME"] = folder
    task = Task([Sample(row["question"]) for row in rows], solver=debate())
    model = get_model("openai-api/local/m", base_url=url, api_key="none")
    (log,) = eval(task, model, max_connections=CONNECTIONS, display="none", log_dir=folder)
    assert log.status == "success"


async def _debates(rows, post):
    slots, waiting = asyncio.Semaphore(CONNECTIONS), iter(rows)

    async def ask(prompt):
        async with slots:
            return await post({"model": "m", "messages": [{"role": "user", "content": prompt}]})

    async def work():
        for row in waiting:
            await plain_debate(row, ask)

    await asyncio.gather(*(work() for _ in range(CONNECTIONS)))


def with_the_bare_sdk(url, rows, _):
    import openai

    client = openai.AsyncOpenAI(base_url=url, api_key="none")

    async def post(body):
        return (await client.chat.completions.create(**body)).choices[0].message.content

    asyncio.run(_debates(rows, post))


def with_bare_aiohttp(url, rows, _):
    import aiohttp

    async def main():
        async with aiohttp.ClientSession() as session:

            async def post(body):
                async with session.post(f"{url}/chat/completions", json=body) as reply:
                    return (await reply.json())["choices"][0]["message"]["content"]

            await _debates(rows, post)

    asyncio.run(main())


def calls_a_second(contender, debates):
    spawner = multiprocessing.get_context("spawn")
    with serving(Script()) as server, tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, spawner) as fresh:
            fresh.submit(contender, server.url, list(questions(debates)), folder).result()
        figures = server.figures()
    assert figures["requests"] == CALLS_A_DEBATE * debates
    return figures["requests"] / (figures["last"] - figures["spans"][0][0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rates = {c: [] for c in (with_inspect, with_the_bare_sdk, with_bare_aiohttp, with_moot)}
    for _ in range(arguments.repeats):
        for contender, found in rates.items():
            found.append(calls_a_second(contender, arguments.debates))
    for contender, found in rates.items():
        name = contender.__name__.removeprefix("with_").replace("_", " ")
        ratio = statistics.median(found) / statistics.median(rates[with_inspect])
        spread = f"{min(found):,.0f} to {max(found):,.0f}"
        print(f"{name:<14}{statistics.median(found):>6,.0f} calls/s ({spread}), {ratio:.1f}x")
