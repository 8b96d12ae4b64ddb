"""Telling the steps of a conversation that claim nothing from those that are worth checking."""

import re

_COURTESY = re.compile(
    r"(?i)\W*(?:thank you|thanks|you(?:'re| are) welcome|no problem|of course|certainly|sure"
    r"|great|hello|hi|okay|safe travels|take care|goodbye|have an? \w+ \w+)(?:, \w+)?\W*"
)
_NO_CLAIM = re.compile(
    r"(?i)\W*(?:thank|please|let me|if (?:you|there)|feel free|i(?:'ll| will)\b)|.*[?:]\**$"
)


def is_courtesy(step: str) -> bool:
    """Returns whether the whole step is a set phrase, such as "Thank you!"."""
    return bool(_COURTESY.fullmatch(step))


def claims_little(step: str) -> bool:
    """Returns whether the step has no figure, and only asks, offers or heads a list."""
    return bool(_NO_CLAIM.match(step)) and not any(map(str.isdigit, step))
