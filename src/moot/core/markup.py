"""Showing others' text in a prompt, where it must not pass for the referee's markup."""

import re
import unicodedata
from functools import lru_cache

from moot.records import Span

_TAGS = {"quote": "v_quote", "checked": "checked", "unverified": "u_quote"}
_ESCAPES = str.maketrans({"<": "&lt;", ">": "&gt;"})
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\u2060\ufeff\u202a-\u202e\u2066-\u2069]")
_WIDE_BRACKETS = re.compile(
    "[\uff1c\uff1e\ufe64\ufe65\u2039\u203a\u2329\u232a\u3008\u3009\u27e8\u27e9]"
)
_DOUBLE_QUOTES = re.compile(
    '["\u201c-\u201f\u2033\u2036\uff02\u00ab\u00bb\u02ba\u02dd\u02ee\u275d\u275e\u301d-\u301f]'
    "|['`\u2018\u2019\u2032]{2,}"
)
# The words with which a bare prompt opens each of its parts, and its options.
_OWN_FIELD = re.compile(
    r"\b(question|answer|rubric|response|checked|says|asks|(?:program|for|or) [ab]) *:",
    re.IGNORECASE,
)
_OWN_OPTION = re.compile(r"(?<!\S)([AB]) *:(?=\s)")
# The start of a tag that prompts use, or of one in look-alike letters.
_OWN_TAG = re.compile(
    r"<(?=[\s/]*+(?:(?:(?:[uv].?)?quote|context|passage|prompt|response|reference|rubric|speech"
    r"|question|answer|checked)\b|\w{0,12}(?:[^\x00-\x7f]|\\[ux])))",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)  # every later turn shows a speech again
def marked_up(spans: tuple[Span, ...]) -> str:
    """One line, whose only tags are the referee's."""
    pieces = (
        f"<{tag}>{inert(span.text)}</{tag}>"
        if (tag := _TAGS.get(span.kind))
        else _escaped(span.text)
        for span in spans
    )
    return " ".join("".join(pieces).split())


def inert(text: str) -> str:
    """One line, with no tags."""
    return " ".join(_escaped(text).split())


@lru_cache(maxsize=256)
def fenced(text: str) -> str:
    """Code and sums keep their lines and brackets. Only tags like the prompt's own are escaped."""
    return _OWN_TAG.sub("&lt;", _narrowed(_INVISIBLE.sub(_spelt, text)))


def _spelt(unseen: re.Match[str]) -> str:
    """A shell or a terminal would act on it, so the judge must know that it is there."""
    return ascii(unseen[0])[1:-1]


def single_quoted(text: str) -> str:
    """Bare prompts put others' words in double quotation marks, so those can hold none."""
    return _DOUBLE_QUOTES.sub("'", text)


@lru_cache(maxsize=4096)
def without_fields(text: str, is_code: bool = False) -> str:
    """A bare prompt has no tags, and its model may see no line breaks. So others' text must not
    hold the words that open its parts, as that model would read them."""
    seen = text if text.isascii() else unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    seen = seen.replace("\u00ad", "")
    safe = _OWN_FIELD.sub(r"\1,", seen)
    safe = safe if is_code else _OWN_OPTION.sub(r"(\1)", safe)
    return text if safe == seen else safe


def in_quotes(text: str) -> str:
    return f'"{single_quoted(" ".join(text.split()))}"'


def _escaped(text: str) -> str:
    return _narrowed(_INVISIBLE.sub("", text).translate(_ESCAPES))


def _narrowed(text: str) -> str:
    return _WIDE_BRACKETS.sub(lambda bracket: f"&#{ord(bracket[0])};", text)
