"""What a dry run expects of a hosted model from its name. A real run asks the server."""

import re

from moot.models.settings import ModelSettings

# The hidden tokens that a call is taken to spend, at each effort.
REASONING_TOKENS = {"minimal": 200, "low": 500, "medium": 2000, "high": 4000, "max": 8000}
REASONING_TOKENS["xhigh"] = REASONING_TOKENS["max"]

_ALWAYS_REASONS = re.compile(
    r"\bo\d\b|gpt-5(?![.\d])|gpt-[\d.]+-(pro\b|astra)|gpt-6\.\d-sol|gpt-oss"
)
_REASONS_BY_DEFAULT = {
    "medium": re.compile(rf"{_ALWAYS_REASONS.pattern}|gpt-(5\.[5-9]|[6-9])|gemini-(2\.5|[3-9])"),
    "high": re.compile(r"claude-[a-z]+-[5-9]|reasoner|thinking|deepseek-r1", re.IGNORECASE),
}


def reasoning_tokens(settings: ModelSettings) -> int:
    if settings.thinks is False:
        return 0
    usual = (effort for effort, names in _REASONS_BY_DEFAULT.items() if names.search(settings.name))
    effort = settings.reasoning_effort or next(usual, "medium" if settings.thinks else None)
    return REASONING_TOKENS.get(effort, REASONING_TOKENS["medium"]) if effort else 0


def gives_probabilities(settings: ModelSettings) -> bool:
    """Returns whether to expect log-probabilities, which no hosted model gives as it reasons."""
    return not (
        settings.thinks or _ALWAYS_REASONS.search(settings.name) or "claude" in settings.name
    )
