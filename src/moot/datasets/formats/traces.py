"""Exported traces: OpenTelemetry's, and those of Logfire, Phoenix, LangSmith, Langfuse and Weave.

Inspect Scout's importers for these services need a live account, so files are read here.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from moot.datasets.chats.columns import is_envelope, replied, requested
from moot.datasets.chats.messages import MessageReader, is_chat, message
from moot.datasets.chats.parts import Fields, first, is_filled, text_of
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.formats.spans import NO_REASON, Span, is_span, spans_in
from moot.datasets.formats.threads import ModelCall, ToolRun, joined
from moot.datasets.rows import Row, parsed
from moot.records import Message, Part

_INPUTS = ("messages", "contents", "input")


class Traces(LogFormat):
    name = "an export of traces"

    def fits(self, record: Fields) -> bool:
        return is_span(record)

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        traces: dict[str, list[tuple[Row, Span]]] = {}
        for record in records:
            for span in spans_in(record.cells):
                traces.setdefault(span.trace or record.where, []).append((record, span))
        rows = []
        for listed in traces.values():
            spans = sorted((span for _, span in listed), key=lambda span: _time(span.start))
            if not (messages := joined(list(_calls(spans, reading)))):
                reading.notes["Traces with no message and no tool call were left out."] += 1
                continue
            model = next((span.model for span in spans if span.model), None)
            record = listed[0][0]
            own = {k: r.cells[k] for r, _ in listed for k in reading.wanted if r.text(k)}
            turns = sum(span.kind == "model" for span in spans)
            chat = {"trajectory" if turns > 1 else "messages": messages}
            rows.append(Row(record.where, own | {"id": spans[0].trace, "model": model} | chat))
        return rows


def _time(start: str) -> tuple[int, str]:
    """Returns a key that sorts counts of nanoseconds, and times in ISO 8601."""
    return (int(start), "") if start.isdecimal() else (0, start.removesuffix("Z"))


def _calls(spans: list[Span], reading: Reading) -> Iterator[ModelCall | ToolRun]:
    by_id = {span.id: span for span in spans if span.id}
    around = [list(_ancestors(span, by_id)) for span in spans]
    # A span that holds calls to models only sums them up.
    outer = {a.id for s, each in zip(spans, around, strict=True) if s.kind == "model" for a in each}
    main: list[str] = []
    skipped: Counter[str] = Counter()
    for span, ancestors in zip(spans, around, strict=True):
        owner = next((a.name for a in ancestors if a.kind in ("agent", "tool")), "")
        has_content = is_filled(span.given) or is_filled(span.returned)
        if span.kind == "tool":
            yield _tool_run(span, owner if main and owner != main[0] else "", reading.reader)
        elif span.id in outer:
            continue
        elif span.kind == "model" or (span.kind == "agent" and has_content):
            main = main or [owner]
            if not has_content:
                reading.notes["Calls to a model were traced without their messages."] += 1
            yield _model_call(span, owner if owner != main[0] else "", reading.reader)
        elif has_content:
            skipped[f"the span {span.name}"] += 1
    reading.reader.unread += skipped
    root = spans[0]
    if root.id in outer and root.error:
        yield ModelCall((), [message("system", f"The run failed: {root.error}")])


def _ancestors(span: Span, by_id: Mapping[str, Span]) -> Iterator[Span]:
    seen = {span.id}
    while span.parent in by_id and span.parent not in seen:
        seen.add(span.parent)
        yield (span := by_id[span.parent])


def _tool_run(span: Span, agent: str, reader: MessageReader) -> ToolRun:
    returned, call_id, status = span.returned, span.call_id, None
    if isinstance(returned, Mapping) and returned.keys() == {"output"}:  # LangSmith's wrapper
        returned = returned["output"]
    if isinstance(returned, Mapping) and returned.get("type") == "tool":
        returned = returned.get("data", returned)
    if isinstance(returned, Mapping) and "tool_call_id" in returned:  # a whole message
        call_id, status = returned["tool_call_id"], returned.get("status")
        returned = returned.get("content")
    error = True if span.error == NO_REASON else span.error
    result = reader.result({"id": call_id, "error": error, "status": status}, returned)
    return ToolRun(Part("tool_call", text_of(span.given), span.name, call_id), list(result), agent)


def _model_call(span: Span, agent: str, reader: MessageReader) -> ModelCall:
    given = span.given
    if isinstance(given, Mapping) and isinstance(listed := given.get("messages"), list):
        is_batch = bool(listed) and isinstance(listed[0], list)  # as LangChain logs one chat
        given = {**given, "messages": [m for each in listed for m in each] if is_batch else listed}
    is_request = isinstance(given, Mapping) and is_chat(first(given, _INPUTS))
    asked = requested(given, reader) if is_request or is_chat(given) else _raw("user", given)
    tools = [parsed(part.text) for each in asked for part in each.parts if part.kind == "tools"]
    asked = [Message(m.role, tuple(p for p in m.parts if p.kind != "tools")) for m in asked]
    said = _said(span.returned, reader)
    said += [message("system", f"The call failed: {span.error}")] * bool(span.error)
    each_tool = [tool for each in tools for tool in (each if isinstance(each, list) else [each])]
    return ModelCall(asked, said, each_tool, agent)


def _said(returned: Any, reader: MessageReader) -> list[Message]:
    if isinstance(returned, Mapping) and (generations := returned.get("generations")):
        best = generations[0][0] if isinstance(generations[0], list) else generations[0]
        returned = [best["message"]] if best.get("message") else best.get("text")
    if is_chat(returned):
        return reader.messages(returned)
    return (is_envelope(returned) and replied(returned, reader)) or _raw("assistant", returned)


def _raw(role: str, value: Any) -> list[Message]:
    if not is_filled(value):
        return []
    return [Message(role, (Part("text" if isinstance(value, str) else "unknown", text_of(value)),))]
