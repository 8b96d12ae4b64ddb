"""Finding the conversation in a row, whether it is a column of messages or an API's call."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

from moot.datasets.chats.messages import MessageReader, is_chat, message, with_thinking_apart
from moot.datasets.chats.parts import Fields, first, is_filled, text_of
from moot.datasets.chats.rendering import has_actions, render
from moot.datasets.columns import Columns
from moot.datasets.rows import Row, parsed
from moot.errors import InputError
from moot.records import Message, Part

# A column with one of these names holds an agent's episode, even if its actions are plain text.
TRAJECTORY_COLUMNS = ("traj", "trajectory")
CHAT_COLUMNS = ("messages", "request", *TRAJECTORY_COLUMNS, "conversations", "conversation")
_SYSTEMS = ("system", "instructions", "system_instruction", "systemInstruction")
_TOOLS = ("tools", "functions")


@dataclass(frozen=True)
class Chat:
    """A row's conversation.

    Attributes:
        row: The row without the columns that the conversation came from.
        asked: The messages before the last reply.
        said: That reply, if the conversation ends with one.
        failed: Whether the row records a call that returned no reply.
        is_episode: Whether its source says that it is an agent's episode.
    """

    row: Row
    asked: tuple[Message, ...]
    said: tuple[Message, ...]
    failed: bool = False
    is_episode: bool = False

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.asked + self.said


def chat_in(row: Row, layout: Columns, reader: MessageReader) -> Chat | None:
    """Returns the row's conversation, or None if its prompt and response are plain text."""
    column = _chat_column(row, layout)
    try:
        return _chat(row, column, layout, reader)
    except LookupError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f'{row.where}: a chat should be a list of {{"role": ..., "content": ...}}. For plain '
            f"text, pass `columns` prompt={column or layout.column('prompt')}."
        ) from None


def _chat_column(row: Row, layout: Columns) -> str | None:
    if "messages" in layout.columns:
        return layout.column("messages") if row.cells.get(layout.column("messages")) else None
    column = next((name for name in CHAT_COLUMNS if row.cells.get(name)), None)
    prompt, response = (row.cells.get(layout.column(role)) for role in ("prompt", "response"))
    if column and prompt and response:  # beside these, a chat adds something only if it acts
        listed = parsed(row.cells[column])
        acts = is_chat(listed) and has_actions(MessageReader().messages(listed))
        return column if acts and "response" not in layout.columns else None
    return column


def _chat(row: Row, column: str | None, layout: Columns, reader: MessageReader) -> Chat | None:
    cells = dict(row.cells)
    prompt, answer = (cells.pop(layout.column(role), None) for role in ("prompt", "response"))
    if column and answer is None and is_envelope(reply := {"choices": cells.get("choices")}):
        answer = reply if replied(reply, MessageReader()) and cells.pop("choices") else None
    if is_envelope(envelope := parsed(answer) if column else answer):
        said = replied(envelope, reader)
    elif is_chat(answer):
        said = reader.messages(answer)
    elif column or is_chat(prompt) or _has_extras(row, layout, answer):
        said = [message("assistant", _cell_text(row, answer))] if row.as_text(answer) else []
    else:
        return None
    if column:
        asked = requested(parsed(cells.pop(column)), reader)
        asked = _with_prompt(asked, row, prompt, reader)
    else:
        asked = reader.messages(prompt) if is_chat(prompt) else []
        asked = asked or [message("user", row.as_text(prompt))]
    is_repeat = isinstance(answer, str) and _is_repeat(asked[-1], said)
    if asked[-1].role == "assistant" and (answer is None or is_repeat):
        asked, said = asked[:-1], asked[-1:]
    if _are_calls(cells.get("tool_calls")) and not has_actions(asked + said):
        calls = {"role": "assistant", "tool_calls": cells.pop("tool_calls")}
        said = [*reader.messages([calls]), *said]
    asked = [*_preamble(cells, layout, asked + said, reader), *asked]
    said[:1] = map(with_thinking_apart, said[:1])
    is_episode = column in TRAJECTORY_COLUMNS
    failed = is_envelope(envelope) and not said
    return Chat(Row(row.where, cells), tuple(asked), tuple(said), failed, is_episode)


def _cell_text(row: Row, cell: Any) -> str:
    return cell if isinstance(cell, str) else row.as_text(cell)


def _has_extras(row: Row, layout: Columns, answer: Any) -> bool:
    """Returns whether a row of plain text has more to it than a prompt and a response."""
    thinks = isinstance(answer, str) and answer.lstrip().startswith("<think>")
    mapped = any(layout.columns.get(role) for role in ("system", "tools"))
    return thinks or mapped or _are_calls(row.cells.get("tool_calls"))


def _are_calls(cell: Any) -> bool:
    calls = parsed(cell)
    return isinstance(calls, list) and bool(calls) and all(isinstance(c, Mapping) for c in calls)


def _is_repeat(last: Message, said: list[Message]) -> bool:
    """Returns whether a `response` column only repeats the text of the chat's last message."""
    spoken = replace(last, parts=tuple(part for part in last.parts if part.kind == "text"))
    return bool(said) and render([spoken], 0).response == render(said, 0).response


def _with_prompt(
    asked: list[Message], row: Row, prompt: Any, reader: MessageReader
) -> list[Message]:
    """Adds the row's prompt to a chat that has no request of its own."""
    if not (text := row.as_text(prompt)):
        return asked
    given = reader.messages(prompt) if is_chat(prompt) else [message("user", text)]
    logged = [part.text for each in asked for part in each.parts]
    if all(any(p.text.strip() in said for said in logged) for m in given for p in m.parts):
        return asked
    if has_actions(asked):
        return given + asked
    reader.unread["prompt"] += 1
    return asked


def _preamble(
    cells: dict[str, Any], layout: Columns, messages: list[Message], reader: MessageReader
) -> list[Message]:
    """Takes from `cells` the system text and the tools that stand beside the messages."""
    taken: dict[str, Any] = {}
    # In a log of plain chats, `system` as often names the system that was tested.
    is_text = has_actions(messages) and len(text_of(cells.get("system")).split()) > 2
    if layout.columns.get("system") or (is_text and "system" not in layout.columns):
        taken["system"] = cells.pop(layout.column("system"), None)
    for name in [layout.column("tools")] if "tools" in layout.columns else _TOOLS:
        if layout.columns.get("tools") or _are_calls(cells.get(name)):
            taken["tools"] = parsed(cells.pop(name, None))
    return _system_and_tools(taken, reader)


def _system_and_tools(body: Fields, reader: MessageReader) -> list[Message]:
    system = first(body, _SYSTEMS)
    system = system.get("parts", system) if isinstance(system, Mapping) else system
    tools = [Part("tools", text_of(body[name])) for name in _TOOLS if is_filled(body.get(name))]
    parts = (*reader.parts(system), *tools)
    return [Message("system", parts)] if parts else []


def requested(request: Any, reader: MessageReader) -> list[Message]:
    """Returns the messages in a list of them, or in the body of a request to a chat API."""
    before: list[Message] = []
    if isinstance(request, Mapping):
        body = request.get("body") or request.get("params") or request
        before = _system_and_tools(body, reader)
        if body.get("previous_response_id"):
            reader.unread["previous_response_id"] += 1
        request = body.get("messages") or body.get("contents") or body["input"]
        request = [{"role": "user", "content": request}] if isinstance(request, str) else request
        if not all(isinstance(item, Mapping) for item in request):
            raise TypeError
    elif not (request and (is_chat(request) or all(isinstance(m, Message) for m in request))):
        raise TypeError
    return before + reader.messages(request)


def is_envelope(value: Any) -> TypeGuard[Fields]:
    """Returns whether this is an API's reply, and not an answer that happens to be JSON."""
    if not isinstance(value, Mapping):
        return False
    failed = isinstance(value.get("error"), Mapping) and "message" in value["error"]
    listed = (value.get("choices"), value.get("output"))
    in_parts = any(
        isinstance(items, list) and all(type(i) is dict for i in items) for items in listed
    )
    return failed or in_parts or "role" in value or "status_code" in value or _is_gemini(value)


def _is_gemini(reply: Fields) -> bool:
    listed = reply.get("candidates")
    first_one = listed[0] if isinstance(listed, list) and listed else None
    return isinstance(first_one, Mapping) and is_chat([first_one.get("content")])


def replied(reply: Fields, reader: MessageReader) -> list[Message]:
    """Returns the messages in an API's reply, which has none if the call failed."""
    body = reply.get("body") or reply
    choices = [c for c in first(body, ("choices", "candidates")) or () if isinstance(c, Mapping)]
    if len(choices) > 1:
        reader.unread["choices after the first"] += 1
    if body.get("output") and not choices:
        items = [item for item in body["output"] if is_chat([item]) or "type" in item]
        return reader.messages(items)
    items = [first(choices[0], ("message", "content")) if choices else body]
    return reader.messages(items) if is_chat(items) else []
