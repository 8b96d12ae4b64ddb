"""Writing an agent's episodes as rows of a log, each as it was and with a planted fault."""

import json
from collections.abc import Sequence
from typing import Any

from moot.datasets import load_logs
from moot.datasets.chats import render
from moot.datasets.rows import parsed
from moot.deployment.planting_values import with_a_fault
from moot.errors import InputError
from moot.hashing import rng_from
from moot.records import Message, Part, Question


def has_calls(episode: Question) -> bool:
    return bool(episode.logged and any(step.kind == "call" for step in episode.logged.steps))


def with_and_without_fault(episode: Question, seed: int) -> list[dict[str, Any]]:
    """Returns the episode and an altered copy, or nothing if none of its values can be altered."""
    logged = episode.logged
    assert logged
    if not (fault := with_a_fault(logged.messages, rng_from(seed, episode.id))):
        return []
    texts = (render(logged.messages), render(fault.messages))
    before, after = ([text.response[s.start : s.end] for s in text.steps] for text in texts)
    index = next(n for n, (a, b) in enumerate(zip(before, after, strict=True)) if a != b)
    given = {"context": episode.passage, "reference": logged.reference, "rubric": logged.rubric}
    shared = {**episode.metadata, "group": episode.group} | {k: v for k, v in given.items() if v}
    sound = {"id": episode.id, "label": "right", "mistake_index": -1, "fault": "none"}
    altered = {"id": f"{episode.id}/planted-{seed}", "label": "wrong", "mistake_index": index}
    altered |= {"fault": fault.kind, "was": fault.was, "now": fault.now}
    (copy,) = load_logs([chat := _chat(logged.messages)])
    if not copy.logged or render(copy.logged.messages) != texts[0]:
        raise InputError(
            f"Episode {episode.id} has a part that cannot be written out as it was read. "
            "Remove that episode from the log."
        )
    return [shared | sound | chat, shared | altered | _chat(fault.messages)]


def _chat(messages: Sequence[Message]) -> dict[str, Any]:
    """Returns the columns from which these messages are read back."""
    tools = [parsed(p.text) for message in messages for p in message.parts if p.kind == "tools"]
    written = [
        {"role": message.role, "content": [_part(p) for p in message.parts if p.kind != "tools"]}
        | ({"agent": message.agent} if message.agent else {})
        for message in messages
        if not (message.parts and all(part.kind == "tools" for part in message.parts))
    ]
    listed = [tool for each in tools for tool in (each if isinstance(each, list) else [each])]
    return {"messages": written} | ({"tools": listed} if listed else {})


def _part(part: Part) -> Any:
    named = {"type": part.kind, "name": part.name, "id": part.id}
    match part.kind:
        case "tool_call":
            return named | {"arguments": part.text}
        case "tool_result":
            return named | {"content": part.text, "is_error": part.error}
        case "picture":
            return {"type": part.name, "image_url": part.text, "modality": "image"}
        case "unknown":
            return json.loads(part.text)
    return {"type": part.kind, "text": part.text}
