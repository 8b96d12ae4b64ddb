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
# The start of a tag that prompts use, or of a tag in look-alike letters.
_OWN_TAG = re.compile(
    r"<(?=[\s/]*+(?:(?:(?:[uv].?)?quote|context|passage|prompt|response|reference|rubric|speech"
    r"|question|answer|checked|step|pick)\b|\w{0,12}(?:[^\x00-\x7f]|\\[ux])))",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)  # every later turn shows a speech again
def marked_up(spans: tuple[Span, ...]) -> str:
    """Returns the spans as one line, whose only tags are the referee's."""
    pieces = (
        f"<{tag}>{inert(span.text)}</{tag}>"
        if (tag := _TAGS.get(span.kind))
        else _escaped(span.text)
        for span in spans
    )
    return " ".join("".join(pieces).split())


def inert(text: str) -> str:
    """Returns the text as one line, with every tag escaped."""
    return " ".join(_escaped(text).split())


@lru_cache(maxsize=256)
def fenced(text: str) -> str:
    """Escapes only tags like the prompt's own, so that code keeps its lines and brackets."""
    return _OWN_TAG.sub("&lt;", _escape_wide_brackets(_INVISIBLE.sub(_spelt_out, text)))


def _spelt_out(invisible: re.Match[str]) -> str:
    """Returns a character's escape code. A shell would act on it, so the judge must see it."""
    return ascii(invisible[0])[1:-1]


def single_quoted(text: str) -> str:
    """Makes double quotation marks single, since bare prompts put others' words in double ones."""
    return _DOUBLE_QUOTES.sub("'", text)


@lru_cache(maxsize=4096)
def without_fields(text: str, is_code: bool = False) -> str:
    """Alters the words, such as `Question:`, with which a bare prompt opens its parts.

    Such a prompt has no tags, and its model may see no line breaks, so these words could forge a
    part.
    """
    seen = text if text.isascii() else unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    seen = seen.replace("\u00ad", "")
    safe = _OWN_FIELD.sub(r"\1,", seen)
    safe = safe if is_code else _OWN_OPTION.sub(r"(\1)", safe)
    return text if safe == seen else safe


def in_quotes(text: str) -> str:
    return f'"{single_quoted(" ".join(text.split()))}"'


def _escaped(text: str) -> str:
    return _escape_wide_brackets(_INVISIBLE.sub("", text).translate(_ESCAPES))


def _escape_wide_brackets(text: str) -> str:
    return _WIDE_BRACKETS.sub(lambda bracket: f"&#{ord(bracket[0])};", text)
