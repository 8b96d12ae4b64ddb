"""Reading one span of a trace, under the conventions of each tracing tool."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from moot.datasets.chats.parts import Fields, first, is_filled, text_of
from moot.datasets.rows import parsed

_TRACES = ("trace_id", "traceid", "context.trace_id")
_SPANS = ("span_id", "spanid", "context.span_id", "id")
_PARENTS = ("parent_span_id", "parentspanid", "parent_id", "parent_run_id", "parentobservationid")
_STARTS = (
    "starttimeunixnano",
    "timeunixnano",
    "start_time",
    "starttime",
    "start_timestamp",
    "started_at",
)
_MODEL_KINDS = ("llm", "generation", "chat", "text_completion", "generate_content")
_TOOL_KINDS = ("tool", "execute_tool", "retriever")
_AGENT_KINDS = ("agent", "invoke_agent")
NO_REASON = "no reason was recorded"


class Span(NamedTuple):
    """A span whose `kind` is model, tool, agent or other.

    For a model, `given` and `returned` are messages, or an API's request and reply. For a tool they
    are its arguments and its result.
    """

    trace: str
    id: str
    parent: str
    start: str
    kind: str
    name: str
    given: Any
    returned: Any
    error: str
    call_id: str
    model: str


def is_span(record: Fields) -> bool:
    if record.keys() & {"resourcespans", "resourcelogs"} or "gen_ai.input.messages" in record:
        return True
    has_kind = record.keys() & {"attributes", "run_type", "op_name", "context.span_id"}
    is_observation = record.keys() >= {"traceid", "type", "starttime"}
    is_table = record.keys() & {"prompt", "messages"}
    return not is_table and (is_observation or bool(has_kind and _trace(record)))


def spans_in(record: Fields) -> Iterator[Span]:
    """Yields the record as a span, or else the spans and log records of an OTLP export."""
    if not (resources := first(record, ("resourcespans", "resourcelogs"))):
        yield _span(record)
        for child in record.get("child_runs") or ():
            yield from spans_in(child)
        return
    for resource in resources:
        for scope in first(resource, ("scopeSpans", "scopeLogs")) or ():
            for span in first(scope, ("spans", "logRecords")) or ():
                yield _span({name.lower(): value for name, value in span.items()})


def _trace(record: Fields) -> str:
    return text_of(first(record, _TRACES) or _at(record, "context.trace_id"))


def _span(record: Fields) -> Span:
    found = _attributes(record)

    def at(*paths: str) -> Any:
        values = (parsed(_at(found, path)) for path in paths)
        return next(filter(is_filled, values), None)

    kinds = at("gen_ai.operation.name", "openinference.span.kind", "llm.request.type", "weave.kind")
    kind = text_of(kinds or first(record, ("run_type", "span_kind", "type"))).casefold()
    name = text_of(first(record, ("name", "span_name", "display_name", "op_name")))
    given = parsed(first(record, ("inputs", "input"))) or at("input.value")
    returned = parsed(first(record, ("outputs", "output"))) or at("output.value")
    asked = at("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
    said = at("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
    is_weave_chat = "op_name" in record and _at(returned, "choices") is not None
    if kind in _TOOL_KINDS:
        kind, name = "tool", text_of(at("gen_ai.tool.name", "tool.name")) or name
        given = at("gen_ai.tool.call.arguments", "tool_arguments") or given
        returned = at("gen_ai.tool.call.result", "tool_response") or returned
    elif kind in _MODEL_KINDS or is_weave_chat or asked or said:
        tools = at("gen_ai.tool.definitions", "llm.tools", "llm.request.functions")
        tools = tools or _at(record, "extra.invocation_params.tools")
        if asked:
            system = at("gen_ai.system_instructions")
            given = {"messages": _plain(asked), "system": system, "tools": _plain(tools)}
        elif isinstance(given, Mapping) and tools:
            given = {"tools": tools, **given}
        returned = _plain(said) if said else returned
        name = text_of(at("gen_ai.agent.name")) or name
        kind = "agent" if kind in _AGENT_KINDS else "model"
    else:
        name = text_of(at("gen_ai.agent.name", "agent.name")) or name
        kind = "agent" if kind in _AGENT_KINDS else "other"
    return Span(
        _trace(record),
        text_of(first(record, _SPANS) or _at(record, "context.span_id")),
        text_of(first(record, _PARENTS)),
        text_of(first(record, _STARTS)),
        kind,
        name,
        given,
        returned,
        _error(record) or text_of(at("error.type")),
        text_of(at("gen_ai.tool.call.id", "tool.call.id", "tool.id")),
        text_of(at("gen_ai.request.model", "llm.model_name") or _at(given, "model")),
    )


def _error(record: Fields) -> str:
    status = record.get("status")
    code = first(status, ("code", "status_code")) if isinstance(status, Mapping) else None
    code = code or first(record, ("status_code", "otel_status_code", "level"))
    if str(code).upper() not in ("2", "ERROR", "STATUS_CODE_ERROR"):
        return text_of(first(record, ("error", "exception")))
    reason = first(status, ("message", "description")) if isinstance(status, Mapping) else None
    named = first(record, ("status_message", "statusmessage", "otel_status_message"))
    return text_of(reason or named) or NO_REASON


def _attributes(record: Fields) -> Fields:
    """Returns the attributes of a span and its events, with dotted names made into a tree."""
    flat = {name.removeprefix("attributes."): v for name, v in record.items() if "." in name}
    events = parsed(record.get("events"))
    for owner in (*(events if isinstance(events, list) else ()), record):
        listed = parsed(owner.get("attributes")) or {}
        flat |= _otlp({"kvlistValue": {"values": listed}}) if isinstance(listed, list) else listed
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        *outer, last = name.split(".")
        node = tree
        for key in outer:
            inner = node.get(key)
            node[key] = node = dict(inner) if isinstance(inner, Mapping) else {}
        node[last] = value
    return tree


def _otlp(value: Fields) -> Any:
    """Returns the plain value in one of OTLP's wrappers, such as {"stringValue": "a"}."""
    kind = next(iter(value), "")
    inner: Any = value.get(kind)
    if kind == "kvlistValue":
        return {each["key"]: _otlp(each.get("value") or {}) for each in inner.get("values") or ()}
    return [_otlp(each) for each in inner.get("values") or ()] if kind == "arrayValue" else inner


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _plain(value: Any) -> Any:
    """Makes lists of numbered keys, and takes off the wrappers that OpenInference adds."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not isinstance(value, Mapping) or "parts" in value:
        return value
    if value and all(key.isdecimal() for key in value):
        return [_plain(value[key]) for key in sorted(value, key=int)]
    wrappers = ("message", "message_content", "tool_call", "tool", "json_schema", "image")
    if any("." in key for key in value):
        return _plain(_attributes({"attributes": value}))
    if len(value) == 1 and (key := next(iter(value))) in wrappers:
        return _plain(parsed(value[key]))
    kept = ("arguments", "parameters", "input")
    return {key: each if key in kept else _plain(each) for key, each in value.items()}
