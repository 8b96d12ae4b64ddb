"""Reading back what moot's own Inspect logs keep beside Inspect's fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from moot.datasets.chats.messages import MessageReader
from moot.datasets.rows import parsed
from moot.records import Message, Part

KEY = "moot"


def kept_in(metadata: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Returns what moot kept in a sample's or a message's metadata."""
    kept = (metadata or {}).get(KEY)
    return kept if isinstance(kept, Mapping) else {}


def restored(messages: Sequence[Any], reader: MessageReader) -> Iterator[Message]:
    """Yields Inspect's messages as they were before they were exported."""
    for each in messages:
        (read,) = reader.messages([each.model_dump(exclude_none=True, exclude={"metadata"})])
        kept = kept_in(each.metadata)
        spellings = iter(kept.get("arguments", ()))
        parts = tuple(_part(part, spellings) for part in read.parts)
        yield Message(kept.get("role", read.role), parts, kept.get("agent", ""))


def _part(read: Part, spellings: Iterator[str]) -> Part:
    if read.kind == "tool_call":
        # A spelling is taken only for the same arguments, since the log may have been edited.
        text = next(spellings, read.text)
        return replace(read, text=text) if parsed(read.text) in (parsed(text), {"": text}) else read
    match parsed(read.text) if read.kind == "unknown" else None:
        case {"data": {"moot": {"kind": "tools" | "unknown" as kind, "name": name, "text": text}}}:
            return Part(kind, str(text), str(name))
    return read
