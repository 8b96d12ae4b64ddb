"""Writing messages as text. Each header starts a line, and all that was logged is indented under
one, so no text can forge a turn, a tool call or a result."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from textwrap import indent
from typing import NamedTuple

from moot.datasets.chats.parts import is_recording
from moot.records import Message, Part, Step


class Rendered(NamedTuple):
    """What came before the work on trial, that work, and the author's own parts of it."""

    opening: str
    response: str
    steps: tuple[Step, ...] = ()


class _Block(NamedTuple):
    header: str
    body: str
    kind: str


def has_actions(messages: Sequence[Message]) -> bool:
    return any(p.kind in ("tool_call", "tool_result") for m in messages for p in m.parts)


def first_turn(messages: Sequence[Message]) -> int:
    """Returns the index at which the work begins: the first turn, after a request, of the agent."""
    asked = False
    for index, message in enumerate(messages):
        if has_actions([message]) or (asked and message.role == "assistant"):
            return index
        asked = asked or message.role not in ("assistant", "system", "developer")
    return next((n for n, m in enumerate(messages) if m.role == "assistant"), len(messages))


def render(
    messages: Sequence[Message], start: int | None = None, *, show_reasoning: bool = False
) -> Rendered:
    """Returns the messages as text, with those from `start` on as the response.

    Without `start`, the whole trajectory after the first request is the response. Pictures are
    numbered from 1 in the order of `messages`.
    """
    is_whole = start is None
    start = first_turn(messages) if start is None else start
    names = {p.id: p.name for m in messages for p in m.parts if p.kind == "tool_call" and p.id}
    numbers = count(1)
    turns = [_blocks(m, names, numbers, show_reasoning) for m in messages]
    asked = [block for turn in turns[:start] for block in turn]
    said = [block for turn in turns[start:] for block in turn]
    opening = _alone(asked, "user") or _joined(asked)[0]
    if not is_whole and (text := _alone(said, "assistant")) is not None:
        return Rendered(opening, text)
    if not any(block.kind and block.body.strip() for block in said):
        return Rendered(opening, "")
    response, steps = _joined(said)
    return Rendered(opening, response, steps)


def as_text(messages: Sequence[Mapping[str, str]], usual_role: str) -> str:
    """Returns turns that each have a `role` and a text as `content`, written as a log's are."""
    blocks = [_Block(turn["role"], turn["content"], "") for turn in messages]
    return text if (text := _alone(blocks, usual_role)) is not None else _joined(blocks)[0]


def _alone(blocks: Sequence[_Block], usual_role: str) -> str | None:
    """Returns the text of a lone message in the usual role, which needs no header."""
    return blocks[0].body if [block.header for block in blocks] == [usual_role] else None


def _joined(blocks: Sequence[_Block]) -> tuple[str, tuple[Step, ...]]:
    pieces, steps, offset = [], [], 0
    for header, body, kind in blocks:
        body = indent(body.replace("\r\n", "\n") if kind else body, "  ")
        pieces.append(piece := f"{header}:\n{body}")
        if kind and body.strip():
            span = offset + len(piece) - len(body.lstrip()), offset + len(piece.rstrip())
            steps.append(Step(*span, "call" if kind == "call" else "text"))
        offset += len(piece) + 1
    return "\n".join(pieces), tuple(steps)


def _blocks(
    message: Message, names: Mapping[str, str], numbers: Iterator[int], show_reasoning: bool
) -> list[_Block]:
    """Returns a block for each run of what was said, and for each other part."""
    agent = f"[agent {_one_line(message.agent)}] " if message.agent else ""
    own = "text" if message.role == "assistant" else ""
    said: list[str] = []
    blocks: list[_Block] = []
    is_result = False
    for part in message.parts:
        text = _inline(part, numbers)
        if text and part.kind != "text" and not said and is_result:  # the tool returned it
            blocks[-1] = blocks[-1]._replace(body=f"{blocks[-1].body}\n{text}".removeprefix("\n"))
        elif text is not None:
            said += filter(None, [text])
        elif part.kind != "reasoning" or (show_reasoning and part.text):
            blocks += [_Block(agent + message.role, "\n".join(said), own)] * bool(said)
            header, body, kind = _apart(part, message.role, names)
            blocks.append(_Block(agent + header, body, kind))
            said, is_result = [], part.kind == "tool_result"
    if said or not blocks:
        blocks.append(_Block(agent + message.role, "\n".join(said), own))
    return blocks


def _inline(part: Part, numbers: Iterator[int]) -> str | None:
    if part.kind == "picture":
        return f"[picture {next(numbers)}]"
    if is_recording(part):
        return f"[{part.name}, not shown]"
    return part.text if part.kind == "text" else None


def _apart(part: Part, role: str, names: Mapping[str, str]) -> _Block:
    own = "text" if role == "assistant" else ""
    match part.kind:
        case "tool_call":
            return _Block("tool call", f"{_one_line(part.name)}({part.text})", "call")
        case "tool_result":
            name = _one_line(part.name or names.get(part.id, ""))
            header = "tool error" if part.error else "tool result"
            return _Block(f"{header} ({name})" if name else header, part.text, "")
        case "tools":
            return _Block("tools on offer", part.text, "")
        case "reasoning":
            return _Block(f"{role} (reasoning)", part.text, own)
    return _Block(f"{role} (raw)", part.text, own)


def _one_line(name: str) -> str:
    return " ".join(name.split())
