"""An OpenAI-compatible endpoint that releases only the answers which survive debate."""

import asyncio
import hmac
import logging
import os
import secrets
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from math import ceil
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from moot.datasets.chats import as_text
from moot.deployment.chat import ChatRequest, as_events, completion
from moot.deployment.checker import Decision, new_id, open_checker
from moot.deployment.config import GateConfig
from moot.deployment.review import ReviewQueue
from moot.deployment.upstream import OVERDUE, Overdue, Upstream
from moot.errors import InputError, MootError
from moot.hashing import seed_from
from moot.models import Completion, Model, SampleRequest
from moot.models.base import CallRejected, as_messages
from moot.records import Question, Status
from moot.runs.stored_model import metered
from moot.web.server import Server, new_application

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES, SHORTEST_TOKEN = 2**20, 16
TOKEN_VARIABLE = "MOOT_GATE_TOKEN"


@dataclass
class _ApiError(Exception):
    """Ends a request with an error in OpenAI's format."""

    status: int
    code: str
    message: str
    headers: dict[str, str] | None = None


async def _error_response(_: Request, error: Any) -> Response:
    body = {"message": error.message, "type": error.code, "param": None, "code": error.code}
    return JSONResponse({"error": body}, error.status, error.headers)


class _TokenBucket:
    """Allows `rate` requests a minute, all of which may come at once."""

    def __init__(self, rate: int) -> None:
        self._rate, self._left, self._at = rate, float(rate), time.monotonic()

    def take(self) -> None:
        earlier, self._at = self._at, time.monotonic()
        self._left = min(self._rate, self._left + (self._at - earlier) * self._rate / 60)
        if self._left < 1:
            wait = ceil((1 - self._left) * 60 / self._rate)
            message = f"The gate takes {self._rate:,} requests a minute."
            raise _ApiError(429, "rate_limit_exceeded", message, {"retry-after": str(wait)})
        self._left -= 1


def _guarded_task(loop: Any, work: Any, **options: Any) -> asyncio.Task[Any]:
    """Makes a task in which KeyboardInterrupt is a failed call, and does not end the event loop.

    On Ctrl-C, Polars raises it in whichever thread is using Polars, as a user's own model may be.
    """

    async def guarded() -> Any:
        try:
            return await work
        except KeyboardInterrupt:
            raise CallRejected("Ctrl-C interrupted a call.") from None

    task = asyncio.Task(guarded(), loop=loop, **options)
    task.add_done_callback(lambda _: work.close())  # It may be cancelled before it starts.
    return task


class Gate(Server):
    """A running gate. Give an OpenAI client `url` as its base URL, and `token` as its key."""

    def __init__(self, config: GateConfig) -> None:
        self.token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
        if len(self.token) < SHORTEST_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} must have {SHORTEST_TOKEN} characters or more.")
        super().__init__(config.host, config.port)
        self._config, self._bucket = config, _TokenBucket(config.rate)
        self.url, self.review_url = f"{self._address}/v1", ""
        self._start()

    def __repr__(self) -> str:
        return f"<a gate at {self.url}, stored in {self.run}>"

    @property
    def problems(self) -> list[str]:
        return [*self._checker.pool.health.problems, *[OVERDUE] * self._upstream.is_overdue]

    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        asyncio.get_running_loop().set_task_factory(_guarded_task)
        config, app = self._config, new_application(MAX_REQUEST_BYTES)
        self._checker = await stack.enter_async_context(open_checker("gate", config, config.model))
        self._upstream = await stack.enter_async_context(Upstream(config, self._checker))
        self._queue = ReviewQueue(self._checker, lambda: self.problems)
        self.run = self._checker.store.folder
        app.add_exception_handler(_ApiError, _error_response)
        app.add_route("/v1/chat/completions", self._complete, ["POST"])
        app.add_route("/v1/chat/completions/{id}", self._retrieve, ["GET"])
        app.add_route("/v1/health", self._health, ["GET"])
        app.add_route("/v1/models", self._models, ["GET"])
        if config.review:
            # The page has its own token, or a client could release what was withheld from it.
            token = secrets.token_urlsafe(18)
            app.include_router(self._queue.pages(token))
            self.review_url = f"{self._address}/r/{token}/"
        return app

    def _admit(self, request: Request) -> None:
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(), self.token.encode()):
            raise _ApiError(401, "invalid_api_key", "Give the gate's token as the API key.")
        self._bucket.take()

    async def _models(self, request: Request) -> Response:
        self._admit(request)
        model = {"id": self._config.model.name, "object": "model", "created": 0, "owned_by": "moot"}
        return JSONResponse({"object": "list", "data": [model]})

    async def _retrieve(self, request: Request) -> Response:
        self._admit(request)
        if not (question := self._checker.store.question(request.path_params["id"])):
            raise _ApiError(404, "not_found", "There is no such completion.")
        return JSONResponse(self._completion(question, self._checker.decision(question.id)))

    async def _complete(self, request: Request) -> Response:
        self._admit(request)
        chat = _parsed(await request.body())
        try:
            async with self._upstream.deciding() as model:
                question, reply = await self._answer(chat, model)
                decision = await self._checker.decide(question)
        except Overdue:
            no_retry = {"x-should-retry": "false"}
            raise _ApiError(503, "retraining_overdue", OVERDUE, no_retry) from None
        except CallRejected as error:
            logger.warning("%s", error)
            message = "The model gave no answer. The gate's log says why."
            raise _ApiError(502, "server_error", message) from None
        except MootError:
            message = "The model is down. The gate's log says why, and it resumes by itself."
            raise _ApiError(503, "model_unavailable", message) from None
        if self._config.review and not decision.released:
            self._queue.add(question.id)
        whole = self._completion(question, decision)
        # A withheld answer's length is hidden, since the model could signal through it.
        used = reply.usage.input, reply.usage.output * decision.released
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        whole["usage"] = dict(zip(names, (*used, sum(used)), strict=True))
        if not chat.stream:
            return JSONResponse(whole)
        events = as_events(whole, bool((chat.stream_options or {}).get("include_usage")))
        return Response(events, media_type="text/event-stream")

    async def _answer(self, chat: ChatRequest, model: Model) -> tuple[Question, Completion]:
        id, turns, seat = new_id(), chat.conversation(), self._config.model
        prompt = as_text(as_messages(turns), "user")
        caps = (chat.max_completion_tokens, chat.max_tokens, seat.max_tokens)
        seed = seed_from(id) if chat.seed is None else chat.seed % 2**31
        temperature = seat.temperature if chat.temperature is None else chat.temperature
        most = min(filter(None, caps), default=None)
        with metered():
            reply = await model.sample(SampleRequest(prompt, id, seed, temperature, most, 0, turns))
        if reply.status is not Status.OK or not reply.text.strip():
            why = "empty" if reply.status is Status.OK else reply.status.replace("_", " ")
            code = "context_length_exceeded" if reply.status is Status.TOO_LONG else "no_answer"
            raise _ApiError(400, code, f"The model gave no answer ({why}).")
        about = {"model": model.name} | ({"finish": "length"} if reply.truncated else {})
        return self._checker.question(id, prompt, reply.text, metadata=about), reply

    def _completion(self, question: Question, decision: Decision) -> dict[str, Any]:
        if question.id in self._queue:
            decision = Decision(decision.id, False, f"{decision.reason} It is queued for a person.")
        return completion(question, decision)


def _parsed(body: bytes) -> ChatRequest:
    try:
        return ChatRequest.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
    why = "the gate cannot honour it" if first["type"] == "extra_forbidden" else first["msg"]
    where = ".".join(map(str, first["loc"][:3])) or "The request"
    raise _ApiError(400, "invalid_request_error", f"{where}: {why}.")
