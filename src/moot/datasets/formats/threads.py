"""Joining the calls that an agent made into one conversation.

Each call to a model repeats the history so far, which may have been cut short, and other agents
make calls of their own in between. Each message is kept once, where it first appeared.
"""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from moot.datasets.rows import as_json, parsed
from moot.records import Message, Part


@dataclass(frozen=True)
class ModelCall:
    """A call to a model. If it `has_history`, what it was `asked` may repeat earlier calls."""

    asked: Sequence[Message]
    said: Sequence[Message] = ()
    tools: Sequence[object] = ()
    agent: str = ""
    has_history: bool = True


@dataclass(frozen=True)
class ToolRun:
    """The record of a tool's run, which matters where no model was told its result."""

    call: Part
    result: Sequence[Part]
    agent: str = ""


def joined(calls: Sequence[ModelCall | ToolRun]) -> list[Message]:
    thread = _Thread()
    turns = [list(thread.add(call)) if isinstance(call, ModelCall) else call for call in calls]
    messages: list[Message] = []
    waiting: list[Part] = []
    errors: dict[str, Part] = {}
    for turn in turns:
        if not isinstance(turn, ToolRun):
            for message in turn:
                waiting += (part for part in message.parts if part.kind == "tool_call")
                parts = tuple(_with_error(part, errors) for part in message.parts)
                messages.append(replace(message, parts=parts))
            continue
        if not (call := _taken(waiting, turn.call)):
            messages.append(Message("assistant", (call := turn.call,), turn.agent))
        result = replace(turn.result[0], name=call.name, id=call.id)
        told = thread.results.get(call.id, ())
        if not (told and (call.id or (result.text in told and not result.error))):
            messages.append(Message("tool", (result, *turn.result[1:]), turn.agent))
        elif result.error and not any(result.text in text for text in told):
            errors[call.id] = result
        elif result.error:
            errors[call.id] = replace(result, text="")
    return messages + [Message("tool", (each,)) for each in errors.values() if each.text]


def _taken(waiting: list[Part], run: Part) -> Part | None:
    """Removes and returns the model's call that a tool ran for. Some traces give no id."""
    found = [call for call in waiting if run.id and call.id == run.id]
    if not found:
        named = [call for call in waiting if call.name == run.name and not (run.id and call.id)]
        alike = [call for call in named if _arguments(call) == _arguments(run)]
        # A lone argument may be traced without its name.
        found = alike or [call for call in named if as_json(run.text)[1:-1] in call.text]
    if found:
        waiting.remove(found[0])
    return next(iter(found), None)


def _with_error(part: Part, errors: dict[str, Part]) -> Part:
    """Marks a result as an error if its tool failed, which a chat's format may not record."""
    if part.kind != "tool_result" or not (error := errors.pop(part.id, None)):
        return part
    return replace(part, text="\n".join(filter(None, (part.text, error.text))), error=True)


class _Thread:
    def __init__(self) -> None:
        # A tree of the histories so far: a node and a part lead to the next node.
        self._next: dict[tuple[int, Hashable], int] = {}
        self._seen: set[Hashable] = set()
        self.results: dict[str, list[str]] = {}

    def add(self, call: ModelCall) -> Iterator[Message]:
        offered = [tool for tool in call.tools if self._is_new((call.agent, as_json(tool)))]
        if offered:
            yield Message("system", (Part("tools", as_json(offered)),), call.agent)
        node = 0
        for index, message in enumerate((*call.asked, *call.said)):
            kept = []
            for part in message.parts:
                key, is_history = _key(message.role, part), False
                if call.has_history and part.kind != "reasoning":
                    is_history = (node, key) in self._next
                    node = self._next.setdefault((node, key), len(self._next) + 1)
                if index >= len(call.asked) or not is_history:
                    is_replay = self._is_replay(message.role, part, call.agent)
                    kept += [part] * (index >= len(call.asked) or not is_replay)
            if kept:
                yield Message(message.role, tuple(kept), message.agent or call.agent)

    def _is_replay(self, role: str, part: Part, agent: str) -> bool:
        """Returns whether a part repeats an earlier one. A user may well say a thing twice."""
        if part.kind == "tool_result":
            self.results.setdefault(part.id, []).append(part.text)
            return bool(part.id) and not self._is_new((part.id, part.text))
        is_new = self._is_new((_key(role, part), agent if role == "system" else None))
        return not is_new and role in ("assistant", "system")

    def _is_new(self, key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _key(role: str, part: Part) -> Hashable:
    if part.kind == "tool_result":  # a long result may be shortened in later calls
        return part.kind, part.id or part.text
    if part.kind == "tool_call":
        return part.kind, part.id, part.name, _arguments(part)
    return role, part.kind, part.text.strip()


def _arguments(call: Part) -> str:
    """Returns the arguments in one spelling, since clients write a call again in their own."""
    return json.dumps(parsed(call.text), sort_keys=True)
