"""Reading the rows of an `.eval` log, through Inspect's own reader."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from moot.datasets.chats.columns import CHAT_COLUMNS
from moot.datasets.files import refuse_large_archive
from moot.datasets.rows import Row, column_key, number_records
from moot.errors import InputError, require_extra

# Inspect's marks for a correct, partly correct and incorrect answer, and for none.
_MARKS = {"C": 1, "P": 0.5, "I": 0, "N": 0}


def read_eval_log(path: Path, roles: Collection[str]) -> tuple[list[Row], int]:
    """Returns a row for each sample and epoch, and how many samples failed and have none.

    Each scorer is a column, and the first is `score` too. A data set's `label` is its own class,
    so metadata named like one of the `roles` becomes `metadata_label` and so on.
    """
    require_extra("inspect", f"Reading {path.name}", "inspect_ai")
    from inspect_ai.log import read_eval_log

    refuse_large_archive(path, "an Inspect log")
    try:
        log = read_eval_log(
            path.resolve(), resolve_attachments=True, exclude_fields={"events", "store"}
        )
    except Exception as error:  # its archive, JSON and schema readers share no base class
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is not an Inspect log ({reason}).") from None
    samples = log.samples or ()
    several_epochs = any(sample.epoch > 1 for sample in samples)
    scorers = list(dict.fromkeys(name for sample in samples for name in sample.scores or ()))
    records = [
        (number, _record(sample, several_epochs, scorers, roles))
        for number, sample in enumerate(samples, 1)
        if not sample.error
    ]
    return number_records(str(path), "sample", records), len(samples) - len(records)


def _record(
    sample: Any, several_epochs: bool, scorers: list[str], roles: Collection[str]
) -> dict[str, Any]:
    messages = [_message(message) for message in sample.messages]
    while messages and messages[-1]["role"] == "tool":  # an agent ends by calling a tool
        messages.pop()
    if sample.output.completion:  # this is what Inspect's scorers read
        messages = messages[:-1] if messages and messages[-1]["role"] == "assistant" else messages
        messages.append({"role": "assistant", "content": sample.output.completion})
    scores: dict[str, Any] = {}
    for name in scorers:
        value = sample.scores[name].value if name in (sample.scores or ()) else None
        for key, each in value.items() if isinstance(value, dict) else [("", value)]:
            scores[column_key(f"{name} {key}")] = _MARKS.get(str(each), each)
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    named = {column_key(name): value for name, value in (sample.metadata or {}).items()}
    taken = {*roles, *CHAT_COLUMNS, "choices"}
    metadata = {f"metadata_{key}" if key in taken else key: value for key, value in named.items()}
    return {
        "group": sample.id if several_epochs else None,
        **metadata,
        **scores,
        "id": f"{sample.id}/{sample.epoch}" if several_epochs else sample.id,
        "messages": messages,
        "reference": " or ".join(targets),
        "score": next(iter(scores.values()), None),
    }


def _message(message: Any) -> dict[str, Any]:
    content = message.content
    parts = content if isinstance(content, str) else [part.model_dump() for part in content]
    calls = [
        {"name": call.function, "arguments": call.arguments}
        for call in getattr(message, "tool_calls", None) or ()
    ]
    return {"role": message.role, "content": parts, "tool_calls": calls}
