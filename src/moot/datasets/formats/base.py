"""What the reader of logs asks of a format."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from moot.datasets.chats.messages import MessageReader
from moot.datasets.chats.parts import Fields
from moot.datasets.rows import Row


@dataclass
class Reading:
    """What is learnt while the files of one log are read.

    Attributes:
        wanted: The columns with labels, scores and the like, which a format must not drop.
        reader: Reads messages, and counts the fields that it leaves out.
        failed: How many samples failed before they did anything, and so have no row.
        notes: What the user should know, with how often it happened.
        included: The files that were read as a part of another, such as a sub-agent's.
        sessions: The conversations so far, of which one may span several files.
    """

    wanted: Collection[str] = ()
    reader: MessageReader = field(default_factory=MessageReader)
    failed: int = 0
    notes: Counter[str] = field(default_factory=Counter)
    included: set[Path] = field(default_factory=set)
    sessions: set[Hashable] = field(default_factory=set)


class LogFormat:
    """How one tool's logs are recognised and read. `name` says what they are, for messages."""

    name: ClassVar[str]

    def fits(self, record: Fields) -> bool:
        """Returns whether this record, whose keys are in lower case, is one of the format's."""
        raise NotImplementedError

    def rows(self, records: list[Row], path: Path | None, reading: Reading) -> list[Row]:
        """Returns a row for each answer in the records of one file."""
        raise NotImplementedError
