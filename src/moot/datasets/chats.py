"""Reading a conversation in OpenAI's format as a prompt and the response that ends it."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from textwrap import indent
from typing import Any, TypeGuard

from moot.datasets.rows import Row
from moot.errors import InputError

CHAT_COLUMNS = ("messages", "request")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_PRIVATE_PARTS = ("reasoning", "thinking", "redacted_thinking")
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)

Message = Mapping[str, Any]


def flattened_chat(row: Row, prompt: str, response: str) -> Row:
    """Returns the row with its messages written as text in the `prompt` and `response` columns."""
    cells = dict(row.cells)
    asked, said = cells.get(prompt), cells.get(response)
    logged = next((name for name in CHAT_COLUMNS if cells.get(name)), None)
    try:
        if logged and not (asked and said):
            asked = _request(_parsed(cells.pop(logged)))
            if said is None and "choices" in cells and _is_chat(_reply(cells)):
                said = {"choices": cells.pop("choices")}
            said = _reply(parsed) if _is_envelope(parsed := _parsed(said)) else said
        elif _is_envelope(said):
            said = _reply(said)
        if _is_chat(asked):
            if _role(asked[-1]) == "assistant" and said in (None, _content(asked[-1])):
                asked, said = asked[:-1], asked[-1:]
            asked = as_text(asked, "user")
        said = as_text(said, "assistant") if _is_chat(said) else said
    except LookupError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f'{row.where}: a chat should be a list of {{"role": ..., "content": ...}}. For plain '
            f"text, pass `columns` prompt={logged or prompt}."
        ) from None
    said = _THINKING.sub("", said) if isinstance(said, str) else said
    return Row(row.where, cells | {prompt: asked, response: said})


def _parsed(value: Any) -> Any:
    """Parses a list or an object that a spreadsheet holds as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _request(request: Any) -> list[Message]:
    """Returns the messages in a list of them, or in the body of a request to a chat API."""
    if isinstance(request, Mapping):
        body = request.get("body", request)
        messages = body.get("messages") or body["input"]
        messages = (
            [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        )
        system = body.get("system") or body.get("instructions")
        request = [*[{"role": "system", "content": system}] * bool(system), *messages]
    if not _is_chat(request):
        raise TypeError
    return request


def _is_envelope(value: Any) -> TypeGuard[Message]:
    """Returns whether this is an API's reply, and not an answer that happens to be JSON."""
    if not isinstance(value, Mapping):
        return False
    failed = isinstance(value.get("error"), Mapping) and "message" in value["error"]
    listed = (value.get("choices"), value.get("output"))
    in_parts = any(
        isinstance(items, list) and all(type(i) is dict for i in items) for items in listed
    )
    return failed or in_parts or "role" in value or "status_code" in value


def _reply(reply: Message) -> list[Message] | None:
    """Returns the messages in an API's reply, or None if the call failed."""
    body = reply.get("body") or reply
    choices = [choice for choice in body.get("choices") or () if isinstance(choice, Mapping)]
    items: list[Any] = [c.get("message") for c in choices[:1]] or body.get("output") or [body]
    return [item for item in items if _is_chat([item])] or None


def _is_chat(value: Any) -> TypeGuard[list[Any]]:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(message, Mapping) and "role" in message for message in value)
    )


def _role(message: Message) -> str:
    return " ".join(message["role"].casefold().split())


def as_text(messages: Sequence[Message], usual_role: str) -> str:
    """Returns the messages as text, indented so that none can forge the start of another."""
    if len(messages) == 1 and _role(messages[0]) == usual_role:
        return _content(messages[0])
    return "\n".join(
        f"{_role(message)}:\n{indent(_content(message), '  ')}" for message in messages
    )


def _content(message: Message) -> str:
    content = message.get("content")
    parts = map(_part, content) if isinstance(content, list) else [content]
    calls = filter(None, (*(message.get("tool_calls") or ()), message.get("function_call")))
    actions = (
        f"[tool call: {json.dumps(call.get('function') or call, ensure_ascii=False)}]"
        for call in calls
    )
    pieces = (*parts, message.get("refusal"), *actions)
    return "\n".join(str(piece) for piece in pieces if piece not in (None, ""))


def _part(part: Any) -> str | None:
    if isinstance(part, str):
        return part
    kind = part.get("type", "text")
    if kind in _TEXT_PARTS:
        return str(part.get("text") or part.get("refusal") or "")
    if kind in ("tool_use", "tool_result"):
        return f"[{json.dumps(part, ensure_ascii=False)}]"
    return None if kind in _PRIVATE_PARTS else f"[{kind}, not shown]"
