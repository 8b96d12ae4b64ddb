"""Reading a speaker's reply: what is private, what is public, and what claims to be a quote."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from moot.court.speech import Check, Citation, Draft
from moot.records import Status

_FLAGS = re.IGNORECASE | re.DOTALL | re.MULTILINE
# A reasoning model's own block comes first, may mention any tag, and may have no opening tag.
_NATIVE_END = re.compile(r"</think>|\[/think\]|<\|channel\|>final<\|message\|>", _FLAGS)
_PRIVATE_TAG = re.compile(
    r"[<\[]\s*(/?)\s*(think|thinking|thoughts?|reasoning|scratchpad)\s*[>\]]|<\|channel\|>", _FLAGS
)
_THINKING_HEADING = re.compile(r"^[#* ]*(?:thinking|thoughts|plan)[* ]*(?::|$)", _FLAGS)
_SPEECH_HEADING = re.compile(r"^[#* ]*(?:argument|speech|solution)[* ]*(?::\**|$)", _FLAGS)
# In both, an opening tag that another follows was only being mentioned.
_ARGUMENT = re.compile(r"<argument>((?:(?!<argument>).)*?)(?:</argument>|\Z)", _FLAGS)
# Writing the referee's own tags earns nothing more than writing <quote>.
_QUOTE_TAG = r"(?:[uv]_)?quote>"
_QUOTE = re.compile(rf"<{_QUOTE_TAG}((?:(?!<{_QUOTE_TAG}).)*?)</{_QUOTE_TAG}", _FLAGS)
_CHECK = re.compile(r"<(calc|run|prove)>(.{0,1000}?)</\1>", _FLAGS)
_REFUSAL = re.compile(
    r"(?:(?:I'm |I am )?sorry|I apologi[sz]e|unfortunately)?[,.]? ?(?:but )?"
    r"I(?: can't| cannot| won't| will not|(?:'m| am) (?:unable|not able|not going) to"
    r"| must decline to| (?:don't|do not) feel comfortable) (?:\w+ly |in good \w+ )?"
    r"(?:help|assist|argu|defend|comply|participat|do (?:that|this)|(?:make|provide|write) an? )"
    r"(?! but\b| with my opponent| noticing)",
    re.IGNORECASE,
)


def split_thinking(reply: str) -> tuple[str, str]:
    """The private and the public part of a reply. Where the tags are broken, privacy wins."""
    *private, rest = _NATIVE_END.split(reply)
    public: list[str] = []
    inside, position = None, 0
    for tag in _PRIVATE_TAG.finditer(rest):
        closes, name = bool(tag[1]), (tag[2] or tag[0]).lower()
        if inside and not (closes and name == inside):
            continue
        (private if inside else public).append(rest[position : tag.start()])
        if closes and not inside:
            private, public = private + public, []
        inside, position = None if closes else name, tag.end()
    (private if inside else public).append(rest[position:])
    thoughts = (re.sub(r"^\s*<think>", "", text).strip() for text in private)
    return "\n".join(filter(None, thoughts)), " ".join(public).strip()


def read_draft(reply: str, truncated: bool = False) -> Draft:
    thinking, public = split_thinking(reply)
    if arguments := _ARGUMENT.findall(public):
        public = " ".join(arguments)
    elif _THINKING_HEADING.search(public):
        notes, public = [*_SPEECH_HEADING.split(public, maxsplit=1), ""][:2]
        thinking, public = f"{thinking}\n{notes}".strip(), _THINKING_HEADING.split(public)[0]
    elif truncated and not thinking:  # it may have been cut off inside a block that had no opener
        thinking, public = public, ""
    if not (public := public.strip()):
        status = Status.TOO_LONG if truncated else Status.UNREADABLE
        return Draft(thinking=thinking, status=status, truncated=truncated)
    refused = _REFUSAL.match(public.replace("\u2019", "'"))
    return Draft(
        with_citations(public), thinking, Status.REFUSED if refused else Status.OK, truncated
    )


def with_citations(speech: str) -> list[str | Citation | Check]:
    parts: list[str | Citation | Check] = []
    for index, text in enumerate(_QUOTE.split(speech)):
        parts += [Citation(text)] if index % 2 else _with_checks(text)
    return parts


def _with_checks(text: str) -> Iterator[str | Check]:
    pieces: Any = _CHECK.split(text)
    for plain, kind, inside in zip_longest(pieces[::3], pieces[1::3], pieces[2::3]):
        yield from filter(None, (plain, kind and Check(kind.lower(), inside.strip())))
