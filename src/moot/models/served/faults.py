"""Classifying a server's error by its status and its body, since the status alone misleads."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from math import isfinite

# A limit that lifts later than this is a quota, and not worth waiting for.
LONGEST_WAIT_SECONDS = 300.0

_BILLING = re.compile(r"insufficient_quota|credit.balance|(spend|usage).limit", re.IGNORECASE)
_DAILY = re.compile(r"per.?day|daily", re.IGNORECASE)
# Gemini names a short wait even when the day's quota is spent.
_DAILY_QUOTA = re.compile(r"quotaId\W+\w*PerDay")
_TOKEN_RATE = re.compile(r"rate_limit_exceeded|tokens per min", re.IGNORECASE)
_WAIT = re.compile(r"(?:retryDelay\W+|(?:retry|try again) in )(?:(\d+)m)?(\d+(?:\.\d+)?)(m?s)\b")
_PROMPT_OVERFLOW = re.compile(
    r"exceed_context_size|exceeds the available context size|(prompt|input) is too long"
    r"|(longer than|exceeds) the (model\W+s )?context length"
    r"|exceeds the maximum number of tokens allowed",
    re.IGNORECASE,
)
# These may count the room that the request leaves for its reply.
_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|context window|max.model.len"
    r"|exceeds? context limit",
    re.IGNORECASE,
)
_NO_ROOM_TO_ANSWER = "max_tokens or model output limit was reached"
_REFUSAL = re.compile(r"invalid_prompt|_policy_violation|\b(cyber|bio)_policy|content.filter")
_MODERATION = re.compile(r"flagged|moderation", re.IGNORECASE)


class Meaning(Enum):
    BILLING = auto()
    QUOTA = auto()
    KEY = auto()
    NOT_FOUND = auto()
    TOO_LONG = auto()
    CUT_SHORT = auto()
    REFUSED = auto()
    REJECTED = auto()
    RATE_LIMIT = auto()
    TRANSIENT = auto()


class Fault(Exception):
    """A failed request. `status` is None if no usable HTTP reply came. If such a request was
    `sent`, or if a gateway gave up on one, it may still have been charged for."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        sent: bool = True,
    ) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}
        self.may_be_charged = sent and (
            status in (None, 502, 504, 524) or _NO_ROOM_TO_ANSWER in message
        )

    def meaning(self) -> Meaning:
        status, body = self.status, str(self)
        if status is None:
            return Meaning.TRANSIENT
        if status == 402 or _BILLING.search(body):
            return Meaning.BILLING
        if status == 403 and (_MODERATION.search(body) or _REFUSAL.search(body)):
            return Meaning.REFUSED
        if status in (401, 403):
            return Meaning.REJECTED if status == 403 and "logprob" in body else Meaning.KEY
        if status == 404:
            return Meaning.NOT_FOUND
        if status == 429 or (status == 413 and _TOKEN_RATE.search(body)):
            return self._limit()
        # Some local servers give an overflow as a 500. No other 5xx says anything of the request.
        if status == 413 or (status <= 500 and self.prompt_overflows):
            return Meaning.TOO_LONG
        if status < 500 and _OVERFLOW.search(body):
            return Meaning.TOO_LONG
        if status < 500 and _NO_ROOM_TO_ANSWER in body:
            return Meaning.CUT_SHORT
        if status < 500 and _REFUSAL.search(body):
            return Meaning.REFUSED
        transient = status >= 500 or status in (408, 409)
        retry = self.headers.get("x-should-retry", "true" if transient else "false")
        return Meaning.TRANSIENT if retry == "true" else Meaning.REJECTED

    @property
    def prompt_overflows(self) -> bool:
        """Whether the server said that the prompt is too long by itself."""
        return bool(_PROMPT_OVERFLOW.search(str(self)))

    def _limit(self) -> Meaning:
        if self.status == 429 and "Request too large" in str(self):  # for a whole minute's tokens
            return Meaning.REJECTED
        wait = self.retry_after()
        lasting = _DAILY.search(str(self)) if wait is None else wait > LONGEST_WAIT_SECONDS
        return Meaning.QUOTA if lasting or _DAILY_QUOTA.search(str(self)) else Meaning.RATE_LIMIT

    def retry_after(self) -> float | None:
        for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            with suppress(KeyError, ValueError):
                if isfinite(seconds := float(self.headers[header]) * unit):
                    return max(0.0, seconds)
        with suppress(KeyError, ValueError):
            moment = parsedate_to_datetime(self.headers["retry-after"])
            return max(0.0, moment.timestamp() - time.time())
        # Gemini gives its wait in the body, and rounds it down to whole seconds.
        waits = (
            60 * int(minutes or 0) + float(number) / (1000 if unit == "ms" else 1)
            for minutes, number, unit in _WAIT.findall(str(self))
        )
        return max(waits, default=0) or None
