"""Conversations in OpenAI's format, as a prompt and the response that ends them."""

import json
from collections.abc import Mapping, Sequence
from textwrap import indent
from typing import Any, TypeGuard

from moot.errors import InputError
from moot.questions.rows import Row

CHAT_COLUMNS = ("messages", "request")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_PRIVATE_PARTS = ("reasoning", "thinking", "redacted_thinking")


def flattened_chat(row: Row, prompt: str, response: str) -> Row:
    """The row with text in its `prompt` and `response` columns, wherever it held messages."""
    cells = dict(row.cells)
    try:
        asked = cells.get(prompt) or cells.pop("messages", None) or cells.pop("request", None)
        if prompt not in cells and isinstance(asked, str):  # a spreadsheet holds a list as text
            asked = json.loads(asked)
        if isinstance(asked, Mapping):
            asked = asked.get("messages", asked)
        said = cells.get(response)
        if said is None and "choices" in cells and _is_chat(asked):
            said = {"choices": cells.pop("choices")}
        if isinstance(said, Mapping) and "choices" in said:
            said = said["choices"][0]["message"] if said["choices"] else None
        said = [said] if _is_chat([said]) else said
        if _is_chat(asked):
            if said is None and asked[-1]["role"] == "assistant":
                asked, said = asked[:-1], asked[-1:]
            asked = _as_text(asked, "user")
        text = {prompt: asked, response: _as_text(said, "assistant") if _is_chat(said) else said}
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(
            f'{row.where}: messages should be a list of {{"role": ..., "content": ...}}.'
        ) from None
    if prompt not in row.cells and not isinstance(asked, str | None):
        raise InputError(f'{row.where}: every message needs a "role".')
    return Row(row.where, cells | text)


def _is_chat(value: Any) -> TypeGuard[list[Any]]:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(message, Mapping) and "role" in message for message in value)
    )


def _as_text(messages: Sequence[Mapping[str, Any]], usual_role: str) -> str:
    """Contents are indented, so that none can pass for the start of another message."""
    if len(messages) == 1 and messages[0]["role"] == usual_role:
        return _content(messages[0])
    return "\n".join(
        f"{' '.join(message['role'].split())}:\n{indent(_content(message), '  ')}"
        for message in messages
    )


def _content(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    parts = map(_part, content) if isinstance(content, list) else [content]
    calls = (
        call.get("function") or call.get("custom") or call
        for call in message.get("tool_calls") or ()
    )
    actions = (f"[tool call: {json.dumps(call, ensure_ascii=False)}]" for call in calls)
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
