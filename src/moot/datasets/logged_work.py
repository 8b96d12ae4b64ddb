"""Reading the work in each row of a log, and saying what no model will be shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from moot.datasets.chats.columns import Chat, chat_in
from moot.datasets.chats.messages import MessageReader, with_thinking_apart
from moot.datasets.chats.parts import is_recording
from moot.datasets.chats.rendering import first_turn, has_actions, render
from moot.datasets.columns import Columns
from moot.datasets.images import text_alone, unshown
from moot.datasets.rows import Row
from moot.datasets.step_columns import STEP_ROLES, with_steps
from moot.errors import InputError
from moot.records import Logged, Message, Part


class LoggedRow(NamedTuple):
    """A row whose prompt is plain text, and the work that it puts on trial."""

    row: Row
    logged: Logged


def read_work(
    rows: Sequence[Row],
    layout: Columns,
    reader: MessageReader,
    show_reasoning: bool,
    whole_chats: bool,
) -> tuple[list[LoggedRow], tuple[str, ...]]:
    """Returns the work in each row, and the notes on how it was read."""
    chats = [chat_in(row, layout, reader) for row in rows]
    acts = whole_chats or any(has_actions(chat.messages) for chat in chats if chat)
    works, imaged = [], 0
    for row, chat in zip(rows, chats, strict=True):
        if chat:
            row, logged = _from_chat(chat, layout, acts or chat.is_episode, show_reasoning)
        else:
            logged = Logged(row.indented(layout.column("response")))
        parts = [part for message in logged.messages for part in message.parts]
        if (recordings := list(filter(is_recording, parts))) and not layout.ignores_images:
            raise InputError(
                f"{row.where}: the chat holds an image, a recording or a file that no model can "
                f"be shown ({recordings[0].name}). If the rest is enough, pass `columns` image=''."
            )
        # A chat with pictures or actions may speak of an image without lacking one.
        is_complete = logged.steps or any(part.kind == "picture" for part in parts)
        asked = [] if is_complete else [layout.column("prompt")]
        (row,), lost = text_alone([row], layout, layout.names(), asked)
        imaged += bool(lost or recordings)
        logged = with_steps(row, logged, layout)
        used = {layout.column(role) for role in STEP_ROLES if logged.steps}
        cells = {name: cell for name, cell in row.cells.items() if name not in used}
        works.append(LoggedRow(Row(row.where, cells), logged))
    notes = _notes([work.logged for work in works], reader.unread, show_reasoning)
    return works, (*unshown(imaged, len(rows), "answers"), *notes)


def _from_chat(chat: Chat, layout: Columns, is_whole: bool, show_reasoning: bool) -> LoggedRow:
    messages = chat.messages
    # One question and its answer read alike in any log.
    is_single = first_turn(messages) >= len(chat.asked) and not has_actions(messages)
    is_whole = is_whole and not is_single and not chat.failed
    if is_whole:
        messages = tuple(with_thinking_apart(m) if m.role == "assistant" else m for m in messages)
    if layout.ignores_images:
        messages = tuple(map(_without_pictures, messages))
    text = render(messages, None if is_whole else len(chat.asked), show_reasoning=show_reasoning)
    row = Row(chat.row.where, {**chat.row.cells, layout.column("prompt"): text.opening})
    response = Row(row.where, {"": text.response}).indented("")  # this checks its size too
    if is_whole or (text.steps and response == text.response):
        return LoggedRow(row, Logged(text.response, messages=messages, steps=text.steps))
    return LoggedRow(row, Logged(response, messages=messages))


def _without_pictures(message: Message) -> Message:
    def left_out(part: Part) -> Part:
        unshown = Part("unknown", "{}", part.name)
        return unshown if is_recording(unshown) else replace(unshown, name="image")

    parts = tuple(left_out(part) if part.kind == "picture" else part for part in message.parts)
    return replace(message, parts=parts)


def _notes(works: Sequence[Logged], unread: Counter[str], show_reasoning: bool) -> Iterator[str]:
    parts = [[part for message in work.messages for part in message.parts] for work in works]
    every = [part for each in parts for part in each]
    thinking = sum(any(part.kind == "reasoning" for part in each) for each in parts)
    if thinking and not show_reasoning:
        yield (
            f"The reasoning in {thinking} of {len(works)} answers is hidden from every model "
            "(--show-reasoning shows it)."
        )
    elif sealed := sum(part.kind == "reasoning" and not part.text for part in every):
        yield f"{sealed} piece(s) of reasoning are encrypted or empty in the log."
    if pictures := sum(part.kind == "picture" for part in every):
        yield f"The chats hold {pictures} picture(s), each marked [picture N] in the text."
    unknown = (part for part in every if part.kind == "unknown" and not is_recording(part))
    if raw := Counter(part.name or "no type" for part in unknown):
        yield f"{raw.total()} part(s) that moot does not know are shown raw: {listed(raw)}."
    if partly := sum(
        not w.steps and sum(m.role == "assistant" for m in w.messages) > 1 for w in works
    ):
        yield (
            f"In {partly} chat(s) with several replies and no tool call, only the last reply is on "
            "trial (--whole-chats tries them all)."
        )
    if unread:
        yield f"These fields of the chats reach no model: {listed(unread)}."


def listed(counts: Counter[str]) -> str:
    """Returns the commonest names with their counts, for a note."""
    named = [f"{' '.join(name.split())[:40]} ({n})" for name, n in counts.most_common(8)]
    return ", ".join(named) + (f" and {len(counts) - 8} more" if len(counts) > 8 else "")
