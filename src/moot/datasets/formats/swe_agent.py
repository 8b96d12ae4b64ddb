"""The `.traj` files of SWE-agent (Yang et al. 2024), and those of mini-SWE-agent."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from moot.datasets.chats.messages import MessageReader, message
from moot.datasets.chats.parts import Fields, text_of
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.rows import Row, as_json
from moot.records import Message, Part

_READ = ("trajectory", "history", "messages", "info", "replay_config", "attempts")


class SWEAgent(LogFormat):
    name = "a SWE-agent trajectory"

    def fits(self, record: Fields) -> bool:
        is_mini = str(record.get("trajectory_format")).startswith("mini-swe-agent")
        return is_mini or record.keys() >= {"trajectory", "history", "info"}

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        rows = []
        for record in records:
            cells, info = record.cells, record.cells.get("info") or {}
            if "history" in cells:
                attempts = cells.get("attempts") or [cells]
                messages = [m for each in attempts for m in _attempt(each, reading.reader)]
            else:
                messages = reading.reader.messages(cells["messages"])
            patch = text_of(info.get("submission")).strip()
            if not any(patch in part.text for each in messages for part in each.parts):
                messages.append(message("system", f"This was submitted:\n{patch}"))
            own = {name: cell for name, cell in cells.items() if name not in _READ}
            name = path.name.partition(".traj")[0] if path and not records[1:] else None
            own = {"id": cells.get("instance_id", name), **own, "trajectory": messages}
            rows.append(Row(record.where, own | {"exit_status": info.get("exit_status")}))
        return rows


def _attempt(attempt: Fields, reader: MessageReader) -> Iterator[Message]:
    """Takes the steps from `trajectory`, since `history` lacks the last result and any error."""
    opening = takewhile(lambda m: m["role"] != "assistant" or m.get("is_demo"), attempt["history"])
    for each in opening:
        role = f"example {each['role']}" if each.get("is_demo") else each["role"]
        yield Message(role, tuple(reader.parts(each["content"])))
    for step in attempt["trajectory"]:
        said = step.get("thought") or (not step["action"] and step.get("response")) or ""
        parts = [Part("text", said.strip())]
        if step["action"]:
            parts.append(Part("tool_call", as_json({"command": step["action"].strip()}), "shell"))
        yield Message("assistant", tuple(parts))
        yield Message("tool", (Part("tool_result", text_of(step.get("observation"))),))
