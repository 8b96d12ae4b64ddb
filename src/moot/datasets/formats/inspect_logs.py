"""Inspect's logs, in `.eval` or `.json` files, through its own reader."""

from pathlib import Path
from typing import Any

from moot.datasets.chats.columns import CHAT_COLUMNS
from moot.datasets.chats.messages import message
from moot.datasets.chats.parts import Fields
from moot.datasets.chats.rendering import has_actions
from moot.datasets.exported import kept_in, restored
from moot.datasets.files import refuse_large_archive
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.formats.inspect_events import read_messages, trajectory
from moot.datasets.log_columns import ROLES
from moot.datasets.rows import Row, as_json, column_key, number_records
from moot.datasets.step_columns import STEP_ROLES
from moot.errors import InputError, require_extra
from moot.records import Message

# Inspect's marks for a correct, partly correct and incorrect answer, and for none.
_MARKS = {"C": 1, "P": 0.5, "I": 0, "N": 0}


class InspectLog(LogFormat):
    name = "an Inspect log"

    def fits(self, record: Fields) -> bool:
        return isinstance(record.get("eval"), dict) and "version" in record

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        if path is None:
            raise InputError("Give the path of the Inspect log, and not its contents.")
        return read_inspect_log(path, reading)


def read_inspect_log(path: Path, reading: Reading) -> list[Row]:
    """Returns a row for each sample and epoch, but for those that failed before any action."""
    require_extra("inspect", f"Reading {path.name}", "inspect_ai")
    from inspect_ai.log import read_eval_log

    if is_archive := path.suffix.lower() == ".eval":
        refuse_large_archive(path, "an Inspect log")
    try:
        unused = {"store"} if is_archive else None
        log = read_eval_log(path.resolve(), resolve_attachments=True, exclude_fields=unused)
    except Exception as error:  # its archive, JSON and schema readers share no base class
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is not an Inspect log ({reason}).") from None
    samples = log.samples or ()
    if log.status != "success":
        reading.notes[f"{path.name} is from a run that did not finish, and may lack samples."] += 1
    several_epochs = any(sample.epoch > 1 for sample in samples)
    scorers = list(dict.fromkeys(name for sample in samples for name in sample.scores or ()))
    about = {"model": log.eval.model, "task": log.eval.task}
    records = [
        (number, about | _columns(sample, several_epochs, scorers) | {"messages": messages})
        for number, sample in enumerate(samples, 1)
        if (messages := _messages(sample, reading))
    ]
    reading.failed += len(samples) - len(records)
    return number_records(str(path), "sample", records) if records else []


def _messages(sample: Any, reading: Reading) -> list[Message]:
    if kept_in(sample.metadata):
        return list(restored(sample.messages, reading.reader))
    messages = trajectory(sample.messages, sample.events, reading.reader)
    messages = messages or read_messages(sample.messages, reading.reader)
    completion = sample.output.completion  # this is what Inspect's scorers read
    if not has_actions(messages):
        return [] if sample.error else _ending_with(messages, completion)
    own = [part.text for each in messages if each.role == "assistant" for part in each.parts]
    if completion and not any(completion in t or as_json(completion) in t for t in own):
        messages.append(message("assistant", completion))
    if sample.limit:
        messages.append(message("system", f"The run stopped at its {sample.limit.type} limit."))
    if sample.error:
        messages.append(message("system", f"The run failed: {sample.error.message}"))
    return messages


def _ending_with(messages: list[Message], completion: str) -> list[Message]:
    """Returns a chat whose last text is the completion, which a solver may have rewritten."""
    if not completion:
        return messages
    last = messages.pop().parts if messages and messages[-1].role == "assistant" else ()
    kept = tuple(part for part in last if part.kind != "text")
    return [*messages, Message("assistant", kept + message("assistant", completion).parts)]


def _columns(sample: Any, several_epochs: bool, scorers: list[str]) -> dict[str, Any]:
    """Each scorer is a column, and the first is `score` too. A data set's `label` is its own class,
    so metadata named like one of moot's columns becomes `metadata_label` and so on."""
    scores: dict[str, Any] = {}
    for name in scorers:
        value = sample.scores[name].value if name in (sample.scores or ()) else None
        for key, each in value.items() if isinstance(value, dict) else [("", value)]:
            scores[column_key(f"{name} {key}")] = _MARKS.get(str(each), each)
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    named = {column_key(name): value for name, value in (sample.metadata or {}).items()}
    taken = {*ROLES, *CHAT_COLUMNS, *STEP_ROLES, "choices", "system", "tools", "tool_calls"}
    metadata = {f"metadata_{key}" if key in taken else key: value for key, value in named.items()}
    return {
        "group": sample.id if several_epochs else None,
        **metadata,
        **scores,
        **kept_in(sample.metadata),
        "id": f"{sample.id}/{sample.epoch}" if several_epochs else sample.id,
        "reference": " or ".join(targets),
        "score": next(iter(scores.values()), None),
    }
