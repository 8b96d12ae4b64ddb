"""A logged conversation as Inspect's messages.

What those have no field for goes under the key `moot`, from which `datasets/exported.py` reads it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from inspect_ai import model
from inspect_ai.tool import ToolCall, ToolCallError

from moot.datasets.exported import KEY
from moot.datasets.rows import as_json, parsed
from moot.records import Message, Part, Question

_ROLES: dict[str, Any] = {
    **dict.fromkeys(("system", "developer"), model.ChatMessageSystem),
    "assistant": model.ChatMessageAssistant,
}


def conversation(answer: Question) -> list[model.ChatMessage]:
    assert answer.logged
    messages = answer.logged.messages or (
        Message("user", (Part("text", answer.question),)),
        Message("assistant", (Part("text", answer.logged.response),)),
    )
    return [_message(message, parts) for message in messages for parts in _split(message)]


def _split(message: Message) -> Iterator[list[Part]]:
    """Inspect has each result in a message of its own, and calls only at the end of one."""
    parts: list[Part] = []
    for part in message.parts:
        after_result = bool(parts) and parts[0].kind == "tool_result" and part.kind != "picture"
        after_call = bool(parts) and parts[-1].kind == "tool_call" != part.kind
        if parts and (part.kind == "tool_result" or after_call or after_result):
            yield parts
            parts = []
        parts.append(part)
    yield parts


def _message(whole: Message, parts: Sequence[Part]) -> model.ChatMessage:
    calls = [part for part in parts if part.kind == "tool_call"]
    content = [_content(part) for part in parts if part.kind not in ("tool_call", "tool_result")]
    kept: dict[str, Any] = {"agent": whole.agent}
    message: model.ChatMessage
    if parts and (result := parts[0]).kind == "tool_result":
        said = [] if result.error or not result.text else [_content(result)]
        message = model.ChatMessageTool(
            content=(said + content) or "",
            tool_call_id=result.id or None,
            function=result.name or None,
            error=ToolCallError("unknown", result.text) if result.error else None,
        )
    else:
        role = "assistant" if calls else whole.role
        message = _ROLES.get(role, model.ChatMessageUser)(content=content)
        if isinstance(message, model.ChatMessageAssistant):
            message.tool_calls = list(map(_call, calls)) or None
        kept["role"] = whole.role if whole.role != message.role else ""
        if any(as_json(_call(call).arguments) != call.text for call in calls):
            kept["arguments"] = [call.text for call in calls]
    kept = {name: value for name, value in kept.items() if value}
    message.metadata = {KEY: kept} if kept else None
    return message


def _call(part: Part) -> ToolCall:
    arguments = parsed(part.text)
    return ToolCall(part.id, part.name, arguments if type(arguments) is dict else {"": part.text})


def _content(part: Part) -> model.Content:
    match part.kind:
        case "text" | "tool_result":
            return model.ContentText(text=part.text)
        case "reasoning":
            return model.ContentReasoning(reasoning=part.text, redacted=not part.text)
        case "picture":
            return model.ContentImage(image=part.text)
    return model.ContentData(data={KEY: {"kind": part.kind, "name": part.name, "text": part.text}})
