"""An OpenAI-compatible endpoint that releases only the answers which survive debate."""

import hmac
import logging
import os
import secrets
import time
from contextlib import AsyncExitStack
from math import ceil
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from moot.datasets.chats import as_text
from moot.deployment.chat import Chat, as_events, completion, fault
from moot.deployment.checker import Decision, new_id, open_checker
from moot.deployment.config import GateConfig
from moot.deployment.review import Queue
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


class _Bucket:
    """Allows `rate` requests a minute, and as many at once."""

    def __init__(self, rate: int) -> None:
        self._rate, self._left, self._at = rate, float(rate), time.monotonic()

    def wait(self) -> float:
        """Takes a request if it can, and then returns 0."""
        earlier, self._at = self._at, time.monotonic()
        self._left = min(self._rate, self._left + (self._at - earlier) * self._rate / 60)
        if self._left < 1:
            return (1 - self._left) * 60 / self._rate
        self._left -= 1
        return 0


class Gate(Server):
    """Give an OpenAI client `url` as its `base_url`, and `token` as its `api_key`."""

    def __init__(self, config: GateConfig) -> None:
        self.token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
        if len(self.token) < SHORTEST_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} must have {SHORTEST_TOKEN} characters or more.")
        super().__init__(config.host, config.port)
        self._config, self._bucket = config, _Bucket(config.rate)
        self.url, self.review_url = f"{self._address}/v1", ""
        self._start()

    def __repr__(self) -> str:
        return f"<a gate at {self.url}, stored in {self.run}>"

    @property
    def problems(self) -> list[str]:
        return [*self._checker.pool.health.problems, *[OVERDUE] * self._upstream.is_overdue]

    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        config, app = self._config, new_application(MAX_REQUEST_BYTES)
        self._checker = await stack.enter_async_context(open_checker("gate", config, config.model))
        self._upstream = await stack.enter_async_context(Upstream(config, self._checker))
        self.run, self._queue = (
            self._checker.store.folder,
            Queue(self._checker, lambda: self.problems),
        )
        app.add_route("/v1/chat/completions", self._complete, ["POST"])
        app.add_route("/v1/chat/completions/{id}", self._retrieve, ["GET"])
        app.add_route("/v1/health", self._health, ["GET"])
        app.add_route("/v1/models", self._models, ["GET"])
        if config.review:
            # A token of its own, or a client could release what was withheld from it.
            token = secrets.token_urlsafe(18)
            app.include_router(self._queue.pages(token))
            self.review_url = f"{self._address}/r/{token}/"
        return app

    def _refusal(self, request: Request) -> Response | None:
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(), self.token.encode()):
            return _error(401, "Give the gate's token as the API key.", "invalid_api_key")
        if wait := self._bucket.wait():
            message = f"The gate takes {self._config.rate:,} requests a minute."
            return _error(429, message, "rate_limit_exceeded", {"retry-after": str(ceil(wait))})
        return None

    async def _models(self, request: Request) -> Response:
        model = {
            "id": self._config.model.name,
            "object": "model",
            "created": 0,
            "owned_by": "moot",
        }
        return self._refusal(request) or JSONResponse({"object": "list", "data": [model]})

    async def _retrieve(self, request: Request) -> Response:
        if refusal := self._refusal(request):
            return refusal
        if not (question := self._checker.store.question(request.path_params["id"])):
            return _error(404, "There is no such completion.", "not_found")
        return JSONResponse(self._completion(question, self._checker.decision(question.id)))

    async def _complete(self, request: Request) -> Response:
        if refusal := self._refusal(request):
            return refusal
        try:
            chat = Chat.model_validate_json(await request.body())
        except ValidationError as error:
            first = error.errors()[0]
            why = (
                "the gate cannot honour it" if first["type"] == "extra_forbidden" else first["msg"]
            )
            where = ".".join(map(str, first["loc"][:3])) or "The request"
            return _error(400, f"{where}: {why}.", "invalid_request_error")
        try:
            async with self._upstream.deciding() as model:
                question, reply = await self._answer(chat, model)
                decision = await self._checker.decide(question)
        except Overdue as halt:
            return _error(503, str(halt), "retraining_overdue", {"x-should-retry": "false"})
        except _NoAnswer as none:
            return _error(400, str(none), none.code)
        except CallRejected as error:
            logger.warning("%s", error)
            return _error(502, "The model gave no answer. The gate's log says why.", "server_error")
        except MootError:
            message = "The model is down. The gate's log says why, and it resumes by itself."
            return _error(503, message, "model_unavailable")
        if self._config.review and not decision.released:
            self._queue.add(question.id)
        whole = self._completion(question, decision)
        # The length of a withheld answer would be a way for it to speak.
        used = reply.usage.input, reply.usage.output * decision.released
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        whole["usage"] = dict(zip(names, (*used, sum(used)), strict=True))
        if not chat.stream:
            return JSONResponse(whole)
        events = as_events(whole, bool((chat.stream_options or {}).get("include_usage")))
        return Response(events, media_type="text/event-stream")

    async def _answer(self, chat: Chat, model: Model) -> tuple[Question, Completion]:
        id, turns, seat = new_id(), chat.conversation(), self._config.model
        prompt = as_text(as_messages(turns), "user")
        caps = (chat.max_completion_tokens, chat.max_tokens, seat.max_tokens)
        seed = seed_from(id) if chat.seed is None else chat.seed % 2**31
        temperature = seat.temperature if chat.temperature is None else chat.temperature
        most = min(filter(None, caps), default=None)
        with metered():
            reply = await model.sample(SampleRequest(prompt, id, seed, temperature, most, 0, turns))
        if reply.status is not Status.OK or not reply.text.strip():
            raise _NoAnswer(reply.status)
        about = {"model": model.name} | ({"finish": "length"} if reply.truncated else {})
        return self._checker.question(id, prompt, reply.text, metadata=about), reply

    def _completion(self, question: Question, decision: Decision) -> dict[str, Any]:
        assert question.logged
        if question.id in self._queue:
            decision = Decision(decision.id, False, f"{decision.reason} It is queued for a person.")
        model, truncated = question.metadata["model"], "finish" in question.metadata
        return completion(decision, model, question.logged.response, truncated)


class _NoAnswer(Exception):
    def __init__(self, status: Status) -> None:
        why = "empty" if status is Status.OK else status.replace("_", " ")
        super().__init__(f"The model gave no answer ({why}).")
        self.code = "context_length_exceeded" if status is Status.TOO_LONG else "no_answer"


def _error(status: int, message: str, code: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse(fault(message, code), status, headers)
