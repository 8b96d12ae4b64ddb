"""Harbor's Agent Trajectory Interchange Format (ATIF).

Inspect Scout's importer needs all of Harbor, and leaves out tool definitions and the sub-agents
that a file embeds, so these files are read here.
"""

import base64
from collections.abc import Iterator
from dataclasses import replace
from mimetypes import guess_file_type
from pathlib import Path

from moot.datasets.chats.parts import Fields, text_of
from moot.datasets.files import read_json
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.rows import Row
from moot.records import Message, Part


class ATIF(LogFormat):
    name = "an ATIF trajectory"

    def fits(self, record: Fields) -> bool:
        return str(record.get("schema_version")).startswith("ATIF") and "steps" in record

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        rows = []
        for record in records:
            cells = dict(record.cells)
            messages = list(_Trajectory(path, reading).messages(cells, ""))
            agent = cells["agent"]
            named = {"model": agent.get("model_name"), "agent": agent.get("name")}
            for name in ("steps", "subagent_trajectories", "final_metrics"):
                cells.pop(name, None)
            rows.append(Row(record.where, cells | named | {"trajectory": messages}))
        return rows


class _Trajectory:
    """One trajectory, with the files in or below its folder that it refers to."""

    def __init__(self, path: Path | None, reading: Reading) -> None:
        self._path, self._reading = path and path.resolve(), reading
        self._read = {self._path}

    def messages(self, document: Fields, agent: str) -> Iterator[Message]:
        if tools := document["agent"].get("tool_definitions"):
            yield Message("system", (Part("tools", text_of(tools)),), agent)
        embedded = {d.get("trajectory_id"): d for d in document.get("subagent_trajectories") or ()}
        for step in document["steps"]:
            fields = {name: step.get(name) for name in ("reasoning_content", "tool_calls")}
            fields |= {"role": step["source"], "content": step.get("message")}
            yield self._placed(self._reading.reader.messages([fields])[0], agent)
            for result in (step.get("observation") or {}).get("results") or ():
                for link in result.get("subagent_trajectory_ref") or ():
                    inner = embedded.pop(link.get("trajectory_id"), None)
                    if inner := inner or self._document(link.get("trajectory_path")):
                        yield from self.messages(inner, inner["agent"]["name"])
                if result.get("content") is not None:
                    named = {"id": result.get("source_call_id")}
                    parts = self._reading.reader.result(named, result["content"])
                    yield self._placed(Message("tool", tuple(parts)), agent)
        for inner in embedded.values():
            yield from self.messages(inner, inner["agent"]["name"])
        if (rest := document.get("continued_trajectory_ref")) and (more := self._document(rest)):
            yield from self.messages(more, agent)

    def _file(self, name: str | None) -> Path | None:
        file = (self._path.parent / name).resolve() if self._path and name else None
        is_inside = file and self._path and file.is_relative_to(self._path.parent)
        return file if file and is_inside and file.is_file() else None

    def _document(self, name: str | None) -> Fields | None:
        if not (file := self._file(name)):
            self._reading.notes[f"A trajectory refers to {name}, which is not in its folder."] += 1
        if not file or file in self._read:
            return None
        self._read.add(file)
        self._reading.included.add(file)
        document: Fields = read_json(file)
        return document

    def _placed(self, message: Message, agent: str) -> Message:
        return Message(message.role, tuple(map(self._with_bytes, message.parts)), agent)

    def _with_bytes(self, part: Part) -> Part:
        is_path = part.kind == "picture" and ":" not in part.text
        mime = guess_file_type(part.text)[0] or "" if is_path else ""
        if not mime.startswith("image/") or not (file := self._file(part.text)):
            return part
        data = base64.b64encode(file.read_bytes()).decode()
        return replace(part, text=f"data:{mime};base64,{data}")
