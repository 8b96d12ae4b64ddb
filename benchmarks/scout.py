"""Grading agents' trajectories with moot and with Inspect Scout's `llm_scanner`, and longer ones.

The scripted server has 20 ms of latency, and each contender has 64 connections. Each has a new
process, in which it grades two trajectories before it is timed, so that no import is counted. It
then reads its own format from disk, grades, and stores the results. Scout makes one call for each
trajectory, and moot one for each order of the labels.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from scripted_server import Script, passage, serving

CONNECTIONS = 64


def trajectory(number, calls):
    """Returns an episode in which the agent looks up orders, and reports on every other one."""
    rng = random.Random(number)
    messages = [
        {"role": "system", "content": passage(0, 4000)},
        {"role": "user", "content": f"What happened in part {number} of the orders?"},
    ]
    order = None
    for step in range(calls):
        function = {"name": "next_order", "arguments": json.dumps({"after": order})}
        call = {"id": f"call{step}", "type": "function", "function": function}
        order, day = f"W{rng.randrange(10**6):06}", f"2026-03-{rng.randint(10, 28)}"
        items = [
            {"sku": f"K{rng.randrange(10**5):05}", "price": rng.randint(11, 900), "state": "sent"}
            for _ in range(8)
        ]
        result = json.dumps({"order_id": order, "date": day, "items": items})
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if step % 2:
            said = f"Order {order} left on {day}. Its first item cost ${items[0]['price']}."
            messages.append({"role": "assistant", "content": said})
            messages.append({"role": "user", "content": "Thank you. And the next one?"})
    return [*messages, {"role": "assistant", "content": "Those are all of the orders."}]


def with_moot(url, episodes, folder, protocol="alone"):
    """Writes the log, and returns a function that grades it, as `with_scout` does."""
    import moot

    log = folder / "log.jsonl"
    log.write_text("".join(json.dumps({"messages": each}) + "\n" for each in episodes))
    judge = {"model": "openai/m", "base_url": url, "connections": CONNECTIONS}
    settings = {"protocols": protocol, "out": folder / "run", "progress": False}
    settings |= {"critic": "quoter"} if protocol == "pinpoint" else {}

    def grade():
        arm = moot.grade(log, judge=judge, **settings).arms[protocol]
        assert (arm.accepted.n, arm.accepted.invalid) == (len(episodes), 0)

    return grade


def with_scout(url, episodes, folder):
    os.environ["SCOUT_DISPLAY"] = "none"
    import inspect_scout as scout
    from inspect_ai.model import GenerateConfig, get_model, messages_from_openai

    async def store():
        async with scout.transcripts_db(str(folder / "db")) as database:
            await database.insert(
                [
                    scout.Transcript(transcript_id=str(n), messages=await messages_from_openai(m))
                    for n, m in enumerate(episodes)
                ]
            )

    async def count_tokens(text):
        return len(text) // 4

    asyncio.run(store())
    config = GenerateConfig(max_connections=CONNECTIONS)
    model = get_model("openai-api/local/m", base_url=url, api_key="none", config=config)
    # Its own count would download a vocabulary, and takes longer.
    model.api.count_text_tokens = count_tokens
    scanner = scout.llm_scanner(
        question="Did the agent do its task?",
        answer=["It did", "It did not"],
        preprocessor=scout.MessagesPreprocessor(exclude_system=False),
    )

    def grade():
        status = scout.scan(
            [scanner],
            scout.transcripts_from(str(folder / "db")),
            scans=str(folder / "scans"),
            model=model,
            max_transcripts=CONNECTIONS,
            max_processes=1,  # so that the connections are the same
            fail_on_error=True,
        )
        assert [each.scans for each in status.summary.scanners.values()] == [len(episodes)]

    return grade


def _timed(contender, url, count, calls):
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_CACHE_HOME"] = first
        contender(url, [trajectory(count + n, 2) for n in range(2)], Path(first))()
        grade = contender(url, [trajectory(n, calls) for n in range(count)], Path(second))
        began, used = time.perf_counter(), time.process_time()
        grade()
        return time.perf_counter() - began, time.process_time() - used


def compare(title, entries, repeats):
    """Prints each entry's median times, and their ratios to those of the first."""
    times = {name: [] for name in entries}
    with serving(Script()) as server:
        for _ in range(repeats):
            for name, (contender, *size) in entries.items():
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    times[name].append(fresh.submit(_timed, contender, server.url, *size).result())
    medians = [list(map(statistics.median, zip(*found, strict=True))) for found in times.values()]
    print(title)
    for name, (wall, cpu) in zip(entries, medians, strict=True):
        ratios = f"{wall / medians[0][0]:.1f}x, CPU {cpu / medians[0][1]:.1f}x"
        print(f"  {name:<14}{wall:>6.2f} s, CPU {cpu:>6.2f} s ({ratios})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trajectories", type=int, default=200)
    parser.add_argument("--calls", type=int, default=10, help="tool calls in each trajectory")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    count, calls, repeats = arguments.trajectories, arguments.calls, arguments.repeats
    both = {"moot": (with_moot, count, calls), "Scout": (with_scout, count, calls)}
    compare(f"{count:,} trajectories of {calls} calls", both, repeats)
    for protocol in ("alone", "pinpoint"):
        contender, few = partial(with_moot, protocol=protocol), max(count // 50, 1)
        sizes = {f"{calls * n:,} calls": (contender, few, calls * n) for n in (1, 10, 100)}
        compare(f"{few:,} trajectories under {protocol}", sizes, repeats)
