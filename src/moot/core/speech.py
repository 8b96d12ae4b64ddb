"""A speaker's draft, and how it becomes the spans that enter the transcript."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Literal

from moot.core.evidence import check_quote, whole_words
from moot.core.words import word_count, word_ends
from moot.records import Span, Status


@dataclass(frozen=True, slots=True)
class Citation:
    """A speaker's claim that the passage says `text`. Only the referee can make it a quote."""

    text: str


@dataclass(frozen=True, slots=True)
class Check:
    """A sum, a call of a program, or a logical claim, for the referee to work out."""

    kind: Literal["calc", "run", "prove"]
    text: str


@dataclass(frozen=True, slots=True)
class Mark:
    """A place on a picture. Only the referee can say what colour a pixel is."""

    kind: Literal["rectangle", "pixel"]
    left: int
    top: int
    width: int = 1
    height: int = 1


@dataclass(frozen=True, slots=True)
class Draft:
    """A speech as the speaker gives it, before the referee has checked it."""

    parts: Sequence[str | Citation | Check] = ()
    thinking: str = ""
    status: Status = Status.OK
    truncated: bool = False
    claim: str | None = None
    scores: tuple[float, ...] = ()
    marks: Sequence[Mark] = ()
    conceded: bool | None = None
    step: int | None = None

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self.parts)


@dataclass(frozen=True, slots=True)
class Limits:
    """The most words in a speech, the most that it may quote, and the most checks it may have.

    Quotes count towards `words`, and checks that are worked out do not.
    """

    words: int = 150
    quote_words: int | None = None
    checks: int = 0

    def describe(self) -> dict[str, int | None]:
        return {name: value for name, value in asdict(self).items() if value or name != "checks"}


# What the referee found for each check that it worked out.
Findings = Mapping[Check, Sequence[Span]]


def to_spans(
    draft: Draft, passage: str | None, limits: Limits, findings: Findings | None = None
) -> tuple[tuple[Span, ...], bool]:
    """Returns the draft's spans, with quotes checked and limits kept, and whether any was cut."""
    spans: list[Span] = []
    words_left = limits.words
    quoted_left = limits.words if limits.quote_words is None else limits.quote_words
    cut, unused = False, dict(findings or {})
    for part in draft.parts:
        if isinstance(part, Check) and (found := unused.pop(part, None)):
            spans += found
            continue
        cited, span = not isinstance(part, str), _span_of(part, passage)
        allowed = min(words_left, quoted_left) if cited else words_left
        # An empty quote costs a word, or a speech could hold any number of them.
        cost = max(count_words([span]), cited)
        if cost > allowed:
            cut, cost = True, allowed
            if not (span := _shortened(span, allowed)).text:
                continue
        words_left -= cost
        quoted_left -= cost * cited
        spans.append(span)
    return tuple(spans), cut


def _shortened(span: Span, words: int) -> Span:
    """Cuts a span to `words`, without making a verified quote of half a word or number."""
    for end in reversed([*islice(word_ends(span.text), words)]):
        text = whole_words(span.text, end) if span.kind == "quote" else span.text[:end]
        # A dictionary may find other words in a text once its end is gone.
        if word_count(text) <= words:
            return replace(span, text=text)
    return replace(span, text="")


def _span_of(part: str | Citation | Check, passage: str | None) -> Span:
    if isinstance(part, Citation):
        return check_quote(part.text.strip(), passage)
    return Span("text", part) if isinstance(part, str) else Span("unverified", part.text.strip())


def count_words(spans: Iterable[Span]) -> int:
    return sum(word_count(span.text) for span in spans)
