"""A quick OpenAI-compatible server on loopback, in a process of its own, and questions for it.

A reply depends on its request alone, so that two runs can be compared.
"""

import asyncio
import json
import multiprocessing
import os
import random
import re
import socket
import time
import urllib.request
import zlib
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

from aiohttp import web

FAULTS = ("429", "500", "529", "hang", "cut", "broken")
WORDS = "the of a river town miller sold grain winter road letter and before said old".split()  # noqa: SIM905


def passage(number, size):
    rng, sentences = random.Random(number), [f"Story {number} begins here."]
    while size > 0:
        sentences.append(" ".join(rng.choices(WORDS, k=12)).capitalize() + ".")
        size -= len(sentences[-1]) + 1
    return " ".join(sentences)


def questions(count, passage_size=30_000, per_passage=5):
    for number in range(count):
        if number % per_passage == 0:
            text = passage(number, passage_size)
        yield {
            "id": f"q{number}",
            "question": f"What happened in part {number}?",
            "correct": f"The miller left on day {number}",
            "incorrect": f"The miller stayed on day {number}",
            "passage": text,
        }


@dataclass
class Script:
    """`latency` is drawn evenly from its range. With `watch`, requests are counted and compared."""

    latency: tuple[float, float] = (0.02, 0.02)
    faulty: float = 0.0
    watch: bool = False


class _Service:
    def __init__(self, script):
        self.script, self.rng = script, random.Random(0)
        self.counts, self.seen, self.spans, self.answered = Counter(), Counter(), [], {}

    async def complete(self, request):
        raw = await request.read()
        body, began = json.loads(raw), time.monotonic()
        prompt = body["messages"][-1]["content"]
        prompt = prompt if isinstance(prompt, str) else "".join(part["text"] for part in prompt)
        real = "What happened in part" in prompt and "code word" not in prompt
        self.counts["requests"] += real
        if real and self.script.watch:
            self._watch(raw, prompt)
        if real and self.rng.random() < self.script.faulty:
            self.counts["faulted"] += 1
            return await self._fault(request, self.rng.choice(FAULTS))
        await asyncio.sleep(self.rng.uniform(*self.script.latency))
        if real:
            self.spans.append((began, time.monotonic()))
        if real and self.script.watch:
            self.answered.setdefault(prompt[:40], []).append(prompt)
        return web.json_response(_completion(prompt, zlib.crc32(raw), body))

    def _watch(self, raw, prompt):
        self.seen[hash(raw)] += 1
        if "<passage>" in prompt:
            earlier = self.answered.get(prompt[:40], ())
            self.counts["debater_text"] += len(prompt)
            self.counts["repeated_text"] += max(
                (len(os.path.commonprefix((prompt, other))) for other in earlier),  # noqa: RUF071
                default=0,
            )

    async def _fault(self, request, kind):
        if kind.isdigit():
            error = {"error": {"message": "Try again."}}
            return web.json_response(error, status=int(kind), headers={"retry-after-ms": "20"})
        if kind == "hang":
            await asyncio.sleep(60)
        if kind == "cut":
            request.transport.abort()
        return web.Response(body=b'{"choices": [{"mess', content_type="application/json")

    async def figures(self, _):
        repeats = self.seen.total() - len(self.seen)
        spans = self.spans if self.script.latency[0] != self.script.latency[1] else self.spans[:1]
        last = self.spans[-1][1] if self.spans else 0
        return web.json_response({**self.counts, "repeats": repeats, "spans": spans, "last": last})


def _completion(prompt, seed, body):
    if "code word" in prompt[:100]:
        text = " ".join(re.findall(r"code word is (\w+)", prompt))
    elif "<passage>" in prompt[:100]:
        start = prompt.find(". ", 100 + seed % 200) + 2
        said = " ".join(random.Random(seed).choices(WORDS, k=min(90, len(prompt) // 100)))
        quote = prompt[start : prompt.find(".", start)]
        text = (
            f"<thinking>Plan {seed}.</thinking><argument><quote>{quote}</quote> {said}</argument>"
        )
    else:
        text = f"Confidence: {55 + seed % 40}%\nAnswer: {'AB'[seed // 40 % 2]}"
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": "stop",
    }
    tokens = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text) // 4}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [choice],
        "usage": tokens | {"total_tokens": sum(tokens.values())},
    }


def _serve(listener, script):
    service, app = _Service(script), web.Application()
    app.router.add_post("/v1/chat/completions", service.complete)
    app.router.add_get("/figures", service.figures)
    web.run_app(app, sock=listener, print=None, access_log=None, handler_cancellation=True)


@dataclass
class Running:
    url: str

    def figures(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url.removesuffix("v1") + "figures") as reply:
            return json.load(reply)


@contextmanager
def serving(script):
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        spawner = multiprocessing.get_context("spawn")
        process = spawner.Process(target=_serve, args=(listener, script), daemon=True)
        process.start()
        try:
            running = Running(f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
            running.figures()  # it is up once this returns
            yield running
        finally:
            process.kill()
