"""The session files of Claude Code and Codex, through Inspect Scout's importers.

These two importers read local files alone.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from moot.datasets.chats.messages import MessageReader, message
from moot.datasets.chats.parts import Fields
from moot.datasets.formats.base import LogFormat, Reading
from moot.datasets.formats.inspect_events import read_messages, trajectory
from moot.datasets.rows import Row
from moot.errors import InputError, require_extra
from moot.records import Message, Part
from moot.tasks import run_blocking

# These are typed at Claude Code itself, and no model acts on them.
_COMMANDS = ("<command-", "<local-command-")


class _Session(LogFormat):
    importer: ClassVar[str]

    def logged_message(self, line: Fields) -> Fields | None:
        """Returns the message that one line of the file holds, if it holds one."""
        raise NotImplementedError

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        if path is None:
            raise InputError(f"Give the path of {self.name}, and not its lines.")
        rows = []
        for number, each in enumerate(self._transcripts(path, reading), 1):
            messages = trajectory(each.messages, each.events, reading.reader)
            messages = messages or read_messages(each.messages, reading.reader)
            messages += [message("system", f"The run failed: {each.error}")] * bool(each.error)
            if (session := (each.transcript_id, *messages)) in reading.sessions:
                continue
            reading.sessions.add(session)
            cells = {"id": each.transcript_id, "model": each.model, "trajectory": messages}
            rows.append(Row(f"{path}, conversation {number}", cells))
        if rows:
            self._add_missed(records, rows, reading)
        return rows

    def _transcripts(self, path: Path, reading: Reading) -> list[Any]:
        require_extra("scout", f"Reading {path.name}", "inspect_scout")
        from inspect_scout import sources

        async def imported() -> list[Any]:
            return [each async for each in getattr(sources, self.importer)(path.resolve())]

        try:
            with _warnings_as_notes(reading):
                return run_blocking(imported())
        except Exception as error:  # its parsers share no base class
            reason = " ".join(str(error).split())[:200]
            raise InputError(f"{path} is not {self.name} ({reason}).") from None

    def _add_missed(self, records: list[Row], rows: list[Row], reading: Reading) -> None:
        """Appends what the importer passed over, such as a user's turn that got no reply."""
        held = [p for row in rows for m in row.cells["trajectory"] for p in m.parts]
        known, texts = {(part.kind, part.id) for part in held}, {part.text for part in held}
        whole = "\n".join(texts)

        def is_missed(part: Part) -> bool:
            if part.id:
                return (part.kind, part.id) not in known
            is_held = part.text in texts or part.text.strip() in whole
            return not is_held and part.kind != "reasoning" and not part.text.startswith(_COMMANDS)

        items = filter(None, (self.logged_message(record.cells) for record in records))
        for logged in MessageReader().messages(items):
            if parts := tuple(filter(is_missed, logged.parts)):
                rows[-1].cells["trajectory"].append(Message(logged.role, parts))
                reading.notes["What Inspect Scout passed over is shown after the last turn."] += 1


class ClaudeCode(_Session):
    name, importer = "a Claude Code session", "claude_code"
    _FIRST_LINES = ("summary", "file-history-snapshot", "queue-operation")

    def fits(self, record: Fields) -> bool:
        return "type" in record and ("sessionid" in record or record["type"] in self._FIRST_LINES)

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        results = (record.cells.get("tooluseresult") for record in records)
        for agent in (each.get("agentId") for each in results if isinstance(each, dict)):
            folders = (path.parent, path.with_suffix("") / "subagents") if path and agent else ()
            reading.included |= {(each / f"agent-{agent}.jsonl").resolve() for each in folders}
        return super().rows(records, path, reading)

    def logged_message(self, line: Fields) -> Fields | None:
        said = line.get("message") if line.get("type") in ("user", "assistant") else None
        is_shown = isinstance(said, dict) and not line.get("ismeta")
        return {"role": line["type"], "content": said["content"]} if said and is_shown else None


class Codex(_Session):
    name, importer = "a Codex session", "codex"

    def fits(self, record: Fields) -> bool:
        return record.get("type") == "session_meta" and "payload" in record

    def logged_message(self, line: Fields) -> Fields | None:
        item = line.get("payload") if line.get("type") == "response_item" else None
        return item if isinstance(item, dict) and "call_id" in item else None


@contextmanager
def _warnings_as_notes(reading: Reading) -> Iterator[None]:
    """Scout logs a warning where it skips something, and a run must record that."""

    class Noting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            said = " ".join(record.getMessage().split())[:200]
            reading.notes[f"Inspect Scout warned: {said}"] += 1

    handler = Noting(logging.WARNING)
    loggers = [logging.getLogger(name) for name in ("inspect_scout", "inspect_swe")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
