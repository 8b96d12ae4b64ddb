"""Chats that are not laid out as a row with a `messages` column."""

from pathlib import Path

from moot.datasets.chats.messages import is_chat
from moot.datasets.chats.parts import Fields
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.rows import Row


class OneChat(LogFormat):
    """A file that is one chat, with a message on each line or in each item."""

    name = "a chat"

    def fits(self, record: Fields) -> bool:
        is_table = record.keys() & {"prompt", "response", "messages"}
        has_text = record.keys() & {"content", "parts", "value"}
        return bool(has_text) and not is_table and is_chat([record])

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        return [Row(records[0].where, {"messages": [record.cells for record in records]})]


class StoredResponses(LogFormat):
    """Replies of OpenAI's Responses API, each saved with its `input`."""

    name = "a log of the Responses API"

    def fits(self, record: Fields) -> bool:
        output = record.get("output")
        is_items = isinstance(output, list) and all(isinstance(item, dict) for item in output)
        has_type = is_items and bool(output) and all("type" in item for item in output or ())
        return has_type and "input" in record and "prompt" not in record

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        return [Row(record.where, self._call(dict(record.cells))) for record in records]

    def _call(self, cells: dict[str, object]) -> Fields:
        sent = ("input", "instructions", "tools", "previous_response_id")
        request = {name: cells.pop(name, None) for name in sent}
        response = {"output": cells.pop("output", None) or []}
        return cells | {"request": request, "response": response}
