"""Reading the parts of a message, under the names that each provider gives them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from moot.datasets.rows import as_json
from moot.records import Part

Fields = Mapping[str, Any]

_TEXTS = ("text", "input_text", "output_text", "refusal", "summary_text", "reasoning_text")
_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoningContent")
_PICTURES = ("image", "image_url", "input_image", "output_image", "computer_screenshot")
_MEDIA = ("blob", "uri", "file", "inlineData", "inline_data", "fileData", "file_data")
_CALL = re.compile(
    r"function|custom|program|mcp_approval_request|(.*[_-])?(call|use)|\w+(Call|Use)"
)
_RESULT = re.compile(
    r".*(tool[_-]result|_output|(call|approval|function)_response)|\w+Re(sult|sponse)"
)
_RECORDING = re.compile(r"(input_|output_)?(audio|video|file|document|image)(_url)?")

_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_NAMES = ("name", "toolName", "function_name", "function")
_ARGUMENTS = ("arguments", "input", "args")
_OUTPUTS = ("content", "output", "outputs", "response", "result", "results")
ERRORS = ("error", "is_error", "isError")
# These say how a part was sent or stored, and nothing that was said or done.
BOOKKEEPING = frozenset(
    (*_IDS, "type", "status", "index", "cache_control", "logprobs", "internal", "signature")
) | {"thoughtSignature", "thought_signature", "view", "tool_type", "caller", "execution_id"}


def first(fields: Fields, names: Collection[str]) -> Any:
    """Returns the first of these fields that is filled in, or None."""
    return next((fields[name] for name in names if is_filled(fields.get(name))), None)


def is_filled(value: Any) -> bool:
    return value not in (None, "", [], {})


def text_of(value: Any) -> str:
    if value is None:
        return ""
    return as_json(value) if isinstance(value, list | Mapping) else str(value)


def is_recording(part: Part) -> bool:
    """Returns whether the part is sound, film or a file, whose bytes are no text."""
    return part.kind == "unknown" and bool(_RECORDING.fullmatch(part.name))


class PartReader:
    """Reads parts, and counts in `unread` the names of any fields that reach no model."""

    def __init__(self) -> None:
        self.unread: Counter[str] = Counter()

    def leave(self, fields: Fields, *used: str) -> None:
        left = fields.keys() - BOOKKEEPING - set(used)
        self.unread.update(str(name) for name in left if is_filled(fields[name]))

    def parts(self, content: Any) -> list[Part]:
        """Returns the parts in a message's content, which is a text, a part or a list of them."""
        items = content if isinstance(content, list) else [content]
        return [part for item in items if is_filled(item) for part in self._part(item)]

    def _part(self, item: Any) -> Iterator[Part]:
        if not isinstance(item, Mapping):
            yield Part("text", text_of(item))
            return
        kind, fields = _typed(item)
        if kind in _REASONING or fields.get("thought") is True:
            yield Part("reasoning", _reasoning(fields))
        elif kind in _TEXTS and (said := self._said(fields)) is not None:
            yield Part("text", said)
        elif picture := _picture(kind, fields):
            yield picture
        elif kind in ("mcp_list_tools", "additional_tools") and not fields.get("error"):
            yield Part("tools", text_of(fields.get("tools")))
        elif _RESULT.fullmatch(kind):
            self.leave(fields, *_NAMES, *_OUTPUTS, *ERRORS)
            rest = {name: value for name, value in fields.items() if name not in BOOKKEEPING}
            has_output = fields.keys() & {*_OUTPUTS, *ERRORS}
            yield from self.result(fields, first(fields, _OUTPUTS) if has_output else rest)
        elif _CALL.fullmatch(kind):
            yield from self.call(fields, kind)
        else:
            yield Part("unknown", as_json(item), _media_type(kind, fields))

    def _said(self, fields: Fields) -> str | None:
        """Returns None if the text is under a name that is not known."""
        names = ("text", "refusal", "content")
        said = next((fields[name] for name in names if fields.get(name)), None)
        if said is None and any(map(is_filled, map(fields.get, fields.keys() - BOOKKEEPING))):
            return "" if "text" in fields else None
        self.leave(fields, *names)
        return text_of(said)

    def call(self, call: Fields, kind: str = "tool") -> Iterator[Part]:
        """Yields a tool call, and its result too where the provider ran the tool itself."""
        inner = first(call, ("function", "custom"))
        fields = {**call, **inner} if isinstance(inner, Mapping) else call
        name = next((fields[n] for n in _NAMES if isinstance(fields.get(n), str)), None)
        name, id = name or kind.removesuffix("_call"), text_of(first(fields, _IDS))
        known = (*_NAMES, *_OUTPUTS, "custom", "error", "parse_error")
        rest = {k: v for k, v in fields.items() if k not in BOOKKEEPING and k not in known}
        if given := next((key for key in _ARGUMENTS if key in fields), None):
            self.leave(rest, given)
        arguments = fields[given] if given else {k: v for k, v in rest.items() if is_filled(v)}
        yield Part("tool_call", text_of(arguments), name, id)
        output = first(fields, _OUTPUTS)
        if kind == "image_generation_call" and isinstance(output, str):
            yield Part("picture", _data_url(output, "image/png"), "image")
        elif output is not None or _has_failed(fields):
            yield from self.result({**fields, "name": name}, output)

    def result(self, fields: Fields, output: Any) -> Iterator[Part]:
        """Yields what a tool returned, with its error, and then any pictures in it."""
        error = fields.get("error")
        error = error.get("message") or error if isinstance(error, Mapping) else error
        texts, media = [], []
        for item in output if _has_parts(output) else [output]:
            kind, inner = _typed(item) if isinstance(item, Mapping) else ("", {})
            if picture := _picture(kind, inner):
                media.append(picture)
            elif kind in _TEXTS and isinstance(inner.get("text"), str) and _is_bare(inner):
                texts.append(inner["text"])
            elif _RECORDING.fullmatch(kind) and _is_encoded(inner):
                media.append(Part("unknown", as_json(item), kind))
            else:
                texts.append(text_of(item))
        if not isinstance(error, bool) and text_of(error) not in texts:
            texts.append(text_of(error))
        name, id = text_of(first(fields, _NAMES)), text_of(first(fields, _IDS))
        yield Part("tool_result", "\n".join(filter(None, texts)), name, id, _has_failed(fields))
        yield from media


def _typed(item: Fields) -> tuple[str, Fields]:
    """Returns a part's type and fields. Gemini and Bedrock give the type as the only key."""
    if kind := item.get("type"):
        return str(kind), item
    filled = [name for name in item if name not in BOOKKEEPING and is_filled(item[name])]
    if len(filled) == 1 and filled != ["text"] and isinstance(item[filled[0]], Mapping):
        return str(filled[0]), item[filled[0]]
    return "text", item


def _is_bare(fields: Fields) -> bool:
    return not any(is_filled(fields[name]) for name in fields.keys() - BOOKKEEPING - {"text"})


def _has_parts(output: Any) -> bool:
    """Returns whether a tool's output is a list of parts, and not a list of its own data."""
    kinds = (_typed(i) for i in output if isinstance(i, Mapping)) if type(output) is list else ()
    return any(
        (kind in _TEXTS and "text" in fields and _is_bare(fields))
        or _picture(kind, fields)
        or (_RECORDING.fullmatch(kind) and _is_encoded(fields))
        for kind, fields in kinds
    )


def _is_encoded(fields: Fields) -> bool:
    return bool(re.search(r"[\w+/]{200}", as_json(fields)))


def _has_failed(fields: Fields) -> bool:
    return any(map(fields.get, ERRORS)) or fields.get("status") in ("error", "failed")


def _reasoning(fields: Fields) -> str:
    """Returns the readable reasoning, which is empty where the provider encrypted it."""
    names = ("thinking", "reasoning", "text", "reasoningText", "content", "summary")
    thought = first(fields, ("summary",) if fields.get("redacted") else names)
    pieces = thought if isinstance(thought, list) else [thought]
    return "\n".join(text_of(p.get("text") if isinstance(p, Mapping) else p) for p in pieces)


def _mime(fields: Fields) -> str:
    return text_of(first(fields, ("media_type", "mime_type", "mimeType", "mediaType")))


def _media_type(kind: str, fields: Fields) -> str:
    """Returns the name of an unknown part, under which bytes are told from readable text."""
    source = fields.get("source")
    if kind == "document" and isinstance(source, Mapping):
        return "text document" if source.get("type") in ("text", "content") else kind
    if kind in _MEDIA:
        return "file"
    return "" if kind == "text" else kind


def _picture(kind: str, fields: Fields) -> Part | None:
    is_image = fields.get("modality") == "image" or _mime(fields).startswith("image/")
    if kind not in _PICTURES and not (kind in _MEDIA and is_image):
        return None
    source = first(fields, ("image_url", "image", "source")) or fields
    if isinstance(source, Mapping):
        data = first(source, ("data", "base64", "content", "bytes"))
        address = first(source, ("url", "uri", "fileUri", "file_uri", "path"))
        mime = _mime(source) or f"image/{fields.get('format') or 'png'}"
        source = _data_url(data, mime) if isinstance(data, str) else address
    return Part("picture", source, kind) if isinstance(source, str) else None


def _data_url(data: str, mime: str) -> str:
    return data if data.startswith("data:") else f"data:{mime};base64,{data}"
