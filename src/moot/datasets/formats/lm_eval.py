"""The samples that lm-evaluation-harness writes with `--log_samples`."""

from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from typing import Any

from moot.datasets.chats.messages import is_chat
from moot.datasets.chats.parts import Fields
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.rows import Row, column_key, parsed
from moot.errors import InputError

_RECORDED = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps"}
_ABOUT = {"filter", "metrics", "doc_hash", "prompt_hash", "target_hash"}


class LMEval(LogFormat):
    name = "a log of lm-evaluation-harness"

    def fits(self, record: Fields) -> bool:
        return record.keys() >= _RECORDED

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        """A task with several filters logs each answer once for each, with that filter's scores."""
        by_id: dict[str, list[Row]] = {}
        for record in records:
            by_id.setdefault(record.text("doc_id"), []).append(record)
        return [row for id, filtered in by_id.items() for row in _answers(id, filtered)]


def _answers(id: str, filtered: list[Row]) -> Iterator[Row]:
    record = filtered[0]
    if len({each.text("filter") for each in filtered}) < len(filtered):
        raise InputError(
            f"{filtered[-1].where}: doc_id {id} comes twice. Give each run its own file."
        )
    scores = {
        column_key(f"{name} {each.text('filter')}") if filtered[1:] else name: cell
        for each in filtered
        for name, cell in each.cells.items()
        if name not in _RECORDED | _ABOUT
    }
    numbers = [cell for cell in scores.values() if not isinstance(cell, list | dict)]
    arguments, replies = record.cells["arguments"], record.cells["resps"]
    listed = arguments.values() if isinstance(arguments, dict) else arguments
    requests = [list(each.values()) if isinstance(each, dict) else each for each in listed]
    shared = {"id": id, "doc": record.cells["doc"], "reference": record.cells["target"]}
    scored = scores | {"score": next(iter(numbers), None)}
    if not isinstance(replies[0][0], str) or len(requests[0]) < 2:
        yield Row(record.where, shared | scored | _likeliest(record, requests, replies))
    elif len(replies[0]) == 1:
        said = {"prompt": _prompt(requests[0][0]), "response": replies[0][0]}
        yield Row(record.where, shared | scored | said)
    else:  # the scores are of a vote among these
        for number, reply in enumerate(replies[0], 1):
            said = {"prompt": _prompt(requests[0][0]), "response": reply}
            yield Row(record.where, shared | said | {"id": f"{id}/{number}", "group": id})


def _prompt(sent: Any) -> Any:
    """Returns a prompt, which for a chat API was logged as JSON in a list of one."""
    sent = sent[0] if isinstance(sent, list) and len(sent) == 1 and type(sent[0]) is str else sent
    return chat if is_chat(chat := parsed(sent)) else sent


def _likeliest(record: Row, requests: list[Any], replies: list[Any]) -> dict[str, Any]:
    """Returns the option that the model found likeliest as its response, as `acc` takes it."""
    # Mutual information asks for each option again with no context.
    requests = [each for each in requests if each[0]] or requests
    if len(requests) < 2:
        raise InputError(
            f"{record.where}: this task measures the likelihood of a text, so it has no answer to "
            "grade. Give a task in which the model writes or chooses one."
        )
    opening = commonprefix([each[0] for each in requests])  # noqa: RUF071
    if any(each[0] != opening for each in requests):
        opening = opening[: opening.rfind(" ") + 1]
    options = [(each[0][len(opening) :] + each[1]).strip() for each in requests]
    best = max(range(len(options)), key=lambda index: float(replies[index][0][0]))
    prompt = "\n".join((opening.strip(), "", "Options:", *(f"- {each}" for each in options)))
    target = record.text("target")
    is_index = target.isdecimal() and int(target) < len(options)
    # Where the contexts differ, the target is the ending that they share, and names no option.
    reference = options[int(target)] if is_index else target if target in options else None
    return {"prompt": prompt, "response": options[best], "reference": reference}
