"""The whole of an Inspect sample's work, which its last list of messages may not hold.

An agent removes its `submit` call from that list, compaction removes old turns, and the turns of
its sub-agents were never in it. The sample's events have them all.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from moot.datasets.chats.messages import MessageReader, message
from moot.datasets.formats.threads import ModelCall, ToolRun, joined
from moot.datasets.rows import as_json
from moot.records import Message, Part

_SCORING = ("scorers", "scorer")
_AGENTS = ("agent", "subtask", "tool")


def read_messages(messages: Sequence[Any], reader: MessageReader) -> list[Message]:
    return reader.messages(each.model_dump(exclude_none=True) for each in messages)


def trajectory(
    messages: Sequence[Any], events: Sequence[Any], reader: MessageReader
) -> list[Message] | None:
    """Returns all that the agents did, or None if no tool was offered or run.

    A scorer's calls are left out, as they have the target and the verdict.
    """
    placed = list(_with_owners(events))
    if not any(event.event == "tool" or event.tools or _calls(event) for event, _ in placed):
        return None
    final = {each.id for each in messages}
    models = [(event, owner) for event, owner in placed if event.event == "model"]
    in_final = (pair for pair in models if final & {each.id for each in _said(pair[0])})
    first, main = next(in_final, models[0] if models else (None, None))
    seen: set[str] = set()

    def unseen(listed: Sequence[Any]) -> tuple[list[Message], bool]:
        """Returns the messages that are new, or all of them and True if they have no ids."""
        has_history = any(each.id is None for each in listed)
        new = [each for each in listed if has_history or each.id not in seen]
        seen.update(each.id for each in new)
        return read_messages(new, reader), has_history

    calls: list[ModelCall | ToolRun] = []
    for event, owner in placed:
        agent = owner.name if owner and owner is not main else ""
        if event.event == "tool":
            calls.append(_tool_run(event, agent, reader))
            continue
        if not agent and first and event.role != first.role:
            agent = event.role or event.model
        asked, has_history = unseen(event.input)
        said = read_messages(_said(event), reader)
        seen.update(each.id for each in _said(event))
        said += [message("system", f"The call failed: {event.error}")] * bool(event.error)
        tools = [_definition(tool) for tool in event.tools]
        calls.append(ModelCall(asked, said, tools, agent, has_history))
    # The last results are in their true order only among the events.
    ran = {event.id for event, _ in placed if event.event == "tool"}
    asked, has_history = unseen(
        [m for m in messages if m.role != "tool" or m.tool_call_id not in ran]
    )
    return joined([*calls, ModelCall(asked, has_history=has_history)])


def _with_owners(events: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """Yields each call to a model or a tool, with the span of the agent that made it."""
    spans = {event.id: event for event in events if event.event == "span_begin"}
    is_scoring = False
    for event in events:
        if event.event == "step" and event.type == "scorer":  # logs from before spans
            is_scoring = event.action == "begin"
        if event.event not in ("model", "tool") or is_scoring:
            continue
        around, span = {}, spans.get(event.span_id)
        while span and span.id not in around:
            around[span.id], span = span, spans.get(span.parent_id)
        if not any((span.type or span.name) in _SCORING for span in around.values()):
            owners = [span for span in around.values() if span.type in _AGENTS]
            if event.event == "tool" and owners and owners[0].type == "tool":
                del owners[0]  # a tool's own span
            yield event, next(iter(owners), None)
            yield from _with_owners(getattr(event, "events", ()))


def _said(event: Any) -> list[Any]:
    return [choice.message for choice in event.output.choices[:1]]


def _calls(event: Any) -> bool:
    return any(each.tool_calls for each in _said(event))


def _definition(tool: Any) -> Any:
    return tool.model_dump(include={"name", "description", "parameters"}, exclude_none=True)


def _tool_run(event: Any, agent: str, reader: MessageReader) -> ToolRun:
    fields = event.model_dump(include={"id", "result", "error"}, exclude_none=True)
    result = reader.result(fields | {"is_error": event.failed}, fields.get("result"))
    call = Part("tool_call", as_json(event.arguments), event.function, event.id)
    return ToolRun(call, list(result), agent)
