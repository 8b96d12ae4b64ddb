"""The columns of a log."""

from collections.abc import Collection
from dataclasses import dataclass

from moot.datasets.chats.columns import CHAT_COLUMNS
from moot.datasets.columns import Columns
from moot.datasets.step_columns import STEP_ROLES

ROLES = ("prompt", "response", "label", "reference", "rubric", "context", "score", "id", "group")


@dataclass(frozen=True)
class LogColumns(Columns):
    roles = ROLES
    mapped_roles = ("messages", "system", "tools", *STEP_ROLES, "image")
    holds = "logs"

    def missing(self, keys: Collection[str]) -> list[str]:
        chats = [self.column("messages")] if "messages" in self.columns else CHAT_COLUMNS
        given = {"prompt", "response"} if any(self.has(name, keys) for name in chats) else set()
        given |= {"response"} if self.has(self.column("steps"), keys) else set()
        return [role for role in super().missing(keys) if role not in given - self.columns.keys()]
