"""OpenAI's two formats: how a request is written in each, and how its reply is read."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from moot.models.base import Picture
from moot.models.served.faults import Fault
from moot.models.served.logprobs import Position
from moot.models.served.reply import Reply
from moot.records import Status, Usage

_FAILURE_STATUSES = {"server_error": 500, "rate_limit_exceeded": 429}


def as_part(part: str | Picture) -> dict[str, Any]:
    """Returns a part of a chat completion's message."""
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.url}}


def as_response_request(chat: Mapping[str, Any]) -> dict[str, Any]:
    """Converts a chat completion's request to the Responses format, with storage turned off."""
    body = {**chat, "store": False}
    body["input"] = [_as_input(message) for message in body.pop("messages")]
    if "max_tokens" in body:
        body["max_output_tokens"] = body.pop("max_tokens")
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {"effort": effort}
    if body.pop("logprobs", False):
        body["include"] = ["message.output_text.logprobs"]
    return body


def _as_input(message: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(message["content"], str):
        return message
    return {**message, "content": [_as_input_part(part) for part in message["content"]]}


def _as_input_part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        return part | {"type": "input_text"}
    return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def read_chat_completion(answer: Mapping[str, Any]) -> Reply:
    choice = answer["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if finish in ("error", "abort"):
        raise ValueError(finish)
    refused = message.get("refusal") or finish == "content_filter"
    reasoned = message.get("reasoning_content") or message.get("reasoning")
    content = message.get("content") or ""
    if not isinstance(content, str):
        reasoned = reasoned or any(part["type"] == "thinking" for part in content)
        content = "".join(part["text"] for part in content if part["type"] == "text")
    usage, reasoning_tokens = _usage(answer, "prompt", "completion")
    return Reply(
        text=content,
        status=Status.REFUSED if refused else Status.OK,
        truncated=finish == "length",
        positions=_positions((choice.get("logprobs") or {}).get("content") or ()),
        served_as=answer.get("model") or "",
        usage=usage,
        reasoned=bool(reasoned or reasoning_tokens),
        from_llama_cpp="timings" in answer,
        billed_as={"service_tier": answer.get("service_tier")},
    )


def read_response(answer: Mapping[str, Any]) -> Reply:
    if (state := answer.get("status") or "completed") == "failed":
        raise Fault(
            json.dumps(answer["error"]), _FAILURE_STATUSES.get(answer["error"]["code"], 400)
        )
    if state not in ("completed", "incomplete"):
        raise ValueError(state)
    # A message in the commentary phase is a remark on the way to the answer.
    messages = [item for item in answer["output"] if item["type"] == "message"]
    final = [item for item in messages if item.get("phase") != "commentary"]
    parts = [part for item in final for part in item["content"]]
    filtered = (answer.get("incomplete_details") or {}).get("reason") == "content_filter"
    refused = filtered or any(part["type"] == "refusal" for part in parts)
    usage, reasoning_tokens = _usage(answer, "input", "output")
    return Reply(
        text="".join(part["text"] for part in parts if part["type"] == "output_text"),
        status=Status.REFUSED if refused else Status.OK,
        truncated=state == "incomplete" and not filtered,
        positions=_positions(entry for part in parts for entry in part.get("logprobs") or ()),
        served_as=answer.get("model") or "",
        usage=usage,
        reasoned=bool(reasoning_tokens) or any(i["type"] == "reasoning" for i in answer["output"]),
        billed_as={"service_tier": answer.get("service_tier")},
    )


def _positions(entries: Iterable[Mapping[str, Any]]) -> list[Position]:
    def position(entry: Mapping[str, Any]) -> Position:
        top = ((each["token"], each["logprob"]) for each in entry.get("top_logprobs") or ())
        # JSON has no minus infinity, so a token that cannot occur may come with null.
        return Position(entry["token"], [pair for pair in top if pair[1] is not None])

    return [position(entry) for entry in entries]


def _usage(answer: Mapping[str, Any], read: str, written: str) -> tuple[Usage, int]:
    """Returns the usage and the reasoning tokens. `read` and `written` are the format's names for
    input and output."""
    counts = dict(answer.get("usage") or {})
    for side in (read, written):
        counts |= counts.get(f"{side}_tokens_details") or {}
    prompt, output, total, cached, cache_writes, reasoning = (
        int(counts.get(f"{kind}_tokens") or 0)
        for kind in (read, written, "total", "cached", "cache_write", "reasoning")
    )
    # Some servers count reasoning only in the total.
    return Usage(prompt, max(output, total - prompt), cached, cache_writes), reasoning
