"""The marks around a reasoning model's private text.

A local model's marks are read from its own chat template, and most servers take the reasoning out
themselves. The known marks are for a server with no reasoning parser, and for a user's own model.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Marks:
    """Reasoning runs from `opener` to `closer`. In a format with `channels`, the closer opens the
    answer's own channel, and nothing outside that channel is public."""

    opener: str
    closer: str
    channels: bool = False


KNOWN_MARKS = (
    Marks("<think>", "</think>"),
    Marks("[THINK]", "[/THINK]"),
    Marks("<seed:think>", "</seed:think>"),
    Marks("<|channel>thought", "<channel|>"),
    Marks("<|START_THINKING|>", "<|END_THINKING|>"),
    Marks("<|channel|>analysis<|message|>", "<|channel|>final<|message|>", channels=True),
    Marks("<|content_thinking|>", "<|content_text|>", channels=True),
    Marks("to=self<|message|>", "to=user<|message|>", channels=True),
)
OPENER = re.compile("|".join(re.escape(marks.opener) for marks in KNOWN_MARKS))
CLOSER = re.compile("|".join(re.escape(marks.closer) for marks in KNOWN_MARKS))
