"""Reading lists of messages, as chat APIs, tracing tools and data sets write them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeGuard

from moot.datasets.chats.parts import (
    BOOKKEEPING,
    ERRORS,
    Fields,
    PartReader,
    first,
    is_filled,
    text_of,
)
from moot.datasets.rows import as_json, parsed
from moot.records import Message, Part

_SPEAKERS = ("role", "from", "speaker", "sender")
_CONTENTS = ("content", "parts", "value", "text", "message", "contents", "system_prompt")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking", "thinking_blocks")
_CALLS = ("tool_calls", "function_call", "invalid_tool_calls")
_ABOUT = ("name", "function", "model", "source", "finish_reason", "stop_reason", "usage", "agent")
_ASSISTANTS = ("assistant", "ai", "gpt", "chatgpt", "model", "bot", "chatbot", "agent")
_TOOLS = ("tool", "function", "ipython", "observation", "function_response", "tool_response")
_LANGCHAIN = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_THINKING = re.compile(r"\A\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


def is_chat(value: Any) -> TypeGuard[list[Fields]]:
    """Returns whether this is a list of messages, among which the Responses API has other items."""
    if not isinstance(value, list) or not all(isinstance(item, Mapping) for item in value):
        return False
    spoken = [_speaker(_unwrapped(item)) is not None for item in value]
    return any(spoken) and all(s or "type" in i for s, i in zip(spoken, value, strict=True))


def message(role: str, text: str) -> Message:
    return Message(role, (Part("text", text),))


def with_thinking_apart(said: Message) -> Message:
    """Returns an assistant's message with any opening `<think>` block as a part of its own."""
    index = next((n for n, part in enumerate(said.parts) if part.kind == "text"), None)
    if index is None or not (found := _THINKING.match(text := said.parts[index].text)):
        return said
    apart = Part("reasoning", found[1].strip()), Part("text", text[found.end() :])
    return replace(said, parts=(*said.parts[:index], *apart, *said.parts[index + 1 :]))


class MessageReader(PartReader):
    """Reads messages, and counts in `unread` the names of any fields that reach no model."""

    def messages(self, items: Iterable[Fields | Message]) -> list[Message]:
        read: list[Message] = []
        is_open = False  # the Responses API logs one turn as several items, most with no role
        for item in items:
            new = item if isinstance(item, Message) else self._message(_unwrapped(item))
            is_item = not isinstance(item, Message) and _speaker(_unwrapped(item)) is None
            if read and read[-1].role == new.role == "assistant" and (is_open or is_item):
                read[-1] = replace(new, parts=read[-1].parts + new.parts)
            else:
                read.append(new)
            is_open = is_item
        return read

    def _message(self, item: Fields) -> Message:
        if (role := _speaker(item)) is None:
            parts = self.parts(item)
            is_result = any(part.kind == "tool_result" for part in parts[:1])
            is_offer = any(part.kind == "tools" for part in parts)
            role = "tool" if is_result else "system" if is_offer else "assistant"
            return Message(role, tuple(parts))
        key = next((name for name in _CONTENTS if is_filled(item.get(name))), "content")
        parts = [*self._thoughts(item), *self._content(role, item, item.get(key))]
        parts += [*self.parts(item.get("refusal")), *self._calls(item)]
        known = {*_SPEAKERS, *_THOUGHTS, *_CALLS, *_ABOUT, *ERRORS, key, "refusal"}
        rest = {k: v for k, v in item.items() if k not in known and k not in BOOKKEEPING}
        if role not in _TOOLS and is_filled(item.get("error")):
            parts.append(Part("unknown", as_json({"error": item["error"]}), "error"))
        if is_filled(rest.get("audio")):
            parts.append(Part("unknown", as_json(rest.pop("audio")), "audio"))
        if not any(part.kind != "reasoning" for part in parts) and key not in item:
            unknown = {name: value for name, value in rest.items() if is_filled(value)}
            parts += [Part("unknown", as_json(unknown))] * bool(unknown)
        else:
            self.leave(rest)
        role = "tool" if role in _TOOLS else "assistant" if role == "function_call" else role
        return Message(role, tuple(parts), text_of(item.get("agent")))

    def _thoughts(self, item: Fields) -> list[Part]:
        thought = first(item, _THOUGHTS)
        if isinstance(thought, list):
            return [replace(part, kind="reasoning") for part in self.parts(thought)]
        return [Part("reasoning", text_of(thought))] if thought else []

    def _content(self, role: str, item: Fields, content: Any) -> Iterable[Part]:
        if role == "function_call":  # ShareGPT's turn for a call
            calls = parsed(content)
            calls = calls if isinstance(calls, list) else [calls]
            return self._calls({"tool_calls": calls})
        if role not in _TOOLS:
            return self.parts(content)
        if isinstance(content, list):
            parts = PartReader().parts(content)
            if any(part.kind == "tool_result" for part in parts):
                return self.parts(content)
        return self.result(item, content)

    def _calls(self, item: Fields) -> Iterator[Part]:
        for listed in (parsed(item[name]) for name in _CALLS if item.get(name)):
            for call in listed if isinstance(listed, list) else [listed]:
                yield from self.call(call if isinstance(call, Mapping) else {"arguments": call})


def _unwrapped(item: Fields) -> Fields:
    """Returns the fields of a message that LangChain has wrapped, or else the item itself."""
    if "role" in item:
        return item
    inner = item.get("kwargs" if "lc" in item else "data")
    fields = inner if isinstance(inner, Mapping) and "content" in inner else item
    kind = fields.get("type") or item.get("type")
    if isinstance(kind, str) and kind in _LANGCHAIN and "content" in fields:
        return {**fields, "role": _LANGCHAIN[kind]}
    return item


def _speaker(item: Fields) -> str | None:
    name = first(item, _SPEAKERS)
    if not isinstance(name, str):
        return None
    name = " ".join(name.casefold().split())
    if name == "human" and "role" not in item:
        return "user"
    return "assistant" if name in _ASSISTANTS else name
