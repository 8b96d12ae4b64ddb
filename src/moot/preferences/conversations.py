"""Splitting two conversations into the opening that they share and the response in each."""

from collections.abc import Sequence
from dataclasses import replace

from moot.datasets.chats import render
from moot.datasets.chats.messages import MessageReader, is_chat, message, with_thinking_apart
from moot.datasets.chats.parts import is_recording
from moot.datasets.rows import Row, parsed
from moot.errors import InputError
from moot.preferences.columns import PairColumns
from moot.records import Message, Part

# Anthropic's HH-RLHF writes a whole conversation as one text, with this before each reply.
_REPLY = "\n\nAssistant:"
_PICTURE = Part("unknown", "{}", "image")

Chat = list[Message]


def as_texts(row: Row, layout: PairColumns, reader: MessageReader) -> Row:
    """Returns the row with its prompt and responses as text. `reader` counts what is left out."""
    sides, prompt = [layout.column(role) for role in layout.required()], layout.column("prompt")
    try:
        opening, responses = _split(row, prompt, sides, reader)
        system = _chat(row, layout.column("system"), "system", reader)
    except LookupError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f'{row.where}: a chat should be a list of {{"role": ..., "content": ...}}.'
        ) from None
    if not opening:
        raise InputError(
            f"{row.where}: there is no prompt, and the two responses share no opening. Fill it "
            "in, or name its column with `columns` prompt=NAME."
        )
    opening = [each for each in system if each not in opening] + opening
    for part in (part for chat in (opening, *responses) for each in chat for part in each.parts):
        if part.kind == "reasoning" or is_recording(part):
            reader.unread[part.name or part.kind] += 1
    texts = {side: render(chat, 0).response for side, chat in zip(sides, responses, strict=True)}
    return Row(row.where, {**row.cells, **texts, prompt: render(opening, len(opening)).opening})


def _split(
    row: Row, prompt: str, sides: Sequence[str], reader: MessageReader
) -> tuple[Chat, list[Chat]]:
    opening = _chat(row, prompt, "user", reader)
    chats = [_chat(row, side, "assistant", reader) for side in sides]
    if not opening and not any(is_chat(parsed(row.cells.get(side))) for side in sides):
        turns = [row.text(side).split(_REPLY) for side in sides]
        if shared := _shared(*turns):
            rest = ([message("assistant", _REPLY.join(each[shared:]).strip())] for each in turns)
            return [message("user", _REPLY.join(turns[0][:shared]))], list(rest)
    if opening and any(chat[-1:] == opening[-1:] for chat in chats):
        opening = opening[:-1]  # a whole chat that repeats one response would show which won
    history = chats[0][: (shared := _shared(*chats))]
    is_repeated = _texts(opening) <= _texts(history)
    return history if is_repeated else opening + history, [chat[shared:] for chat in chats]


def _texts(chat: Chat) -> set[str]:
    return {part.text.strip() for each in chat for part in each.parts}


def _shared(first: Sequence[object], second: Sequence[object]) -> int:
    """Returns how many turns open both conversations. Each keeps its last turn for itself."""
    most = max(0, min(len(first), len(second)) - 1)
    return next((n for n in range(most) if first[n] != second[n]), most)


def _chat(row: Row, column: str, role: str, reader: MessageReader) -> Chat:
    """Returns the messages in a cell. Any other value is the text of one message by `role`."""
    cell = row.cells.get(column)
    is_message = isinstance(cell, dict) and cell.keys() & {"role", "from"}
    if is_chat(listed := [cell] if is_message else parsed(cell)):
        chat = reader.messages(listed)
    else:
        chat = [message(role, text)] if cell != [] and (text := row.indented(column)) else []
    chat = [with_thinking_apart(each) if each.role == "assistant" else each for each in chat]
    return [
        replace(each, parts=tuple(_PICTURE if p.kind == "picture" else p for p in each.parts))
        for each in chat
    ]
