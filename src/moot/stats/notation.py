"""The Markdown and LaTeX around a short answer, which say how it looks and not what it means."""

import re
import unicodedata
from collections.abc import Iterator

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_STYLE = re.compile(r"\\(?:boxed|fbox|mbox|text(?:bf|it|rm)?|math(?:bf|it|rm))\s*\{")
# These count only in pairs, so `C#`, `A*`, `2**3` and `$5` keep their signs.
_PAIRED = re.compile(r"(?<![\w)*])(\*{1,3}|`+)(?=[^\s*])(.+?)(?<=\S)\1(?![\w(*])")
_DOLLARS = re.compile(r"(?<!\\)(\$\$?)((?:\\\$|[^$])+?)(?<!\\)\1(?!\d)")
_LAYOUT = re.compile(r"(?<!\\)\\(?:[\[\]()!]|displaystyle\b|(?:left|right)(?![a-z]))")
_SPACE = re.compile(r"(?<!\\)\\(?:[,;: ]|q?quad\b)")


def visible(text: str) -> str:
    """Drops invisible characters, and narrows full-width ones. NFKC would turn 2² into 22."""
    if text.isascii():
        return text
    kept = (c for c in text if unicodedata.category(c) != "Cf")
    narrow = (unicodedata.normalize("NFKC", c) if "\uff01" <= c <= "\uff5e" else c for c in kept)
    return unicodedata.normalize("NFC", "".join(narrow))


def boxes(text: str) -> list[tuple[int, int]]:
    """Returns where each outermost `\\boxed{...}` starts and ends."""
    return [(start, end) for start, _, end in _groups(_BOX, text)]


def without_markup(text: str) -> str:
    """Returns the answer on one line, without emphasis, boxes or the delimiters of a formula."""
    text = " ".join(visible(text).split())
    while group := next(_groups(_STYLE, text), None):
        start, inside, end = group
        text = text[:start] + text[inside : end - 1] + text[end:]
    text = _DOLLARS.sub(r"\2", _PAIRED.sub(r"\2", text))
    text = _SPACE.sub(" ", _LAYOUT.sub("", text))
    return " ".join(re.sub(r"\\(?=[$%#&])", "", text).replace("{,}", ",").split())


def _groups(command: re.Pattern[str], text: str) -> Iterator[tuple[int, int, int]]:
    """Yields where each command starts, and where its braces open and close."""
    end = 0
    while opening := command.search(text, end):
        depth = 1
        for brace in re.compile(r"\\.|[{}]").finditer(text, opening.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                break
        else:
            return
        end = brace.end()
        yield opening.start(), opening.end(), end
