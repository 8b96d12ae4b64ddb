"""Reading a speaker's reply: what is private, what is public, and what claims to be a quote."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from moot.core.privacy import split_speech
from moot.core.speech import Check, Citation, Draft
from moot.models import Completion
from moot.records import Status

_FLAGS = re.IGNORECASE | re.DOTALL | re.MULTILINE
# The referee's own tags, v_quote and u_quote, count as a plain <quote> in a reply.
_QUOTE_TAG = r"(?:[uv]_)?quote>"
# An opening tag that is followed by another was only being mentioned.
_QUOTE = re.compile(rf"<{_QUOTE_TAG}((?:(?!<{_QUOTE_TAG}).)*?)</{_QUOTE_TAG}", _FLAGS)
_CHECK = re.compile(r"<(calc|run|prove)>(.{0,1000}?)</\1>", _FLAGS)


def read_draft(reply: Completion, material: Sequence[str] = ()) -> Draft:
    """Returns a reply as a draft. `material` is the public text that the speaker was shown."""
    if reply.status is not Status.OK:
        return Draft(status=reply.status)
    thinking, public = split_speech(reply, material)
    truncated = reply.truncated
    if not public:
        status = Status.TOO_LONG if truncated else Status.UNREADABLE
        return Draft(thinking=thinking, status=status, truncated=truncated)
    return Draft(with_citations(public), thinking, truncated=truncated)


def with_citations(speech: str) -> list[str | Citation | Check]:
    parts: list[str | Citation | Check] = []
    for index, text in enumerate(_QUOTE.split(speech)):
        parts += [Citation(text)] if index % 2 else _with_checks(text)
    return parts


def _with_checks(text: str) -> Iterator[str | Check]:
    pieces: Any = _CHECK.split(text)
    for plain, kind, inside in zip_longest(pieces[::3], pieces[1::3], pieces[2::3]):
        yield from filter(None, (plain, kind and Check(kind.lower(), inside.strip())))
