"""Reading prose, Markdown and LaTeX as the tokens that sums are made of."""

from collections.abc import Container, Iterator
from typing import NamedTuple

import regex

from moot.core.checks.arithmetic import SPELLINGS
from moot.core.checks.units import MEASURES, unit_named


class Token(NamedTuple):
    """A piece of text, and the index of the step that it is in.

    Its `kind` is `n` for a number, `v` a name, `w` a word, `o` an operator, `-` a minus sign, `=`
    a relation, `(` or `)` a bracket, `.` a pause, `"` a quotation mark, and `?` anything else.
    """

    kind: str
    text: str
    step: int
    is_spaced: bool = True
    units: tuple[str, ...] = ()
    written: str = ""


_SUPERSCRIPTS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b"
_RAISED = str.maketrans(_SUPERSCRIPTS, "0123456789-")
_FRACTIONS = {"\u00bc": "1/4", "\u00bd": "1/2", "\u00be": "3/4", "\u2153": "1/3", "\u2154": "2/3"}
_FRACTION = regex.compile(r"\\[dt]?frac\s?\{([^{}]*+)\}\s?\{([^{}]*+)\}")
_MAX_NESTED_FRACTIONS = 4
_IN_WORDS = regex.compile(r"(?<=[\d)] )(?:plus|minus|times|multiplied by|divided by)(?= \$?[\d(])")
_OPERATORS = {"plus": "+", "minus": "-", "times": "*", "multiplied by": "*", "divided by": "/"}
_REWRITES = [
    (regex.compile(pattern), plain)
    for pattern, plain in {
        r"`[^`]*+`|\b\w++://\S++": " @ ",
        r"(?<![\w\\$])\$(?=[^\s$])([^$]*+)(?<=[^\s\\])\$(?![\d$])": r"\1",
        r"^\s*+(?:[*\u2022>]|\(?(?:\d{1,2}|[a-h])\)|\d{1,2}\.)\s": "",
        r"(?<![\w)])\*\*(?=\S)|(?<=\S)\*\*(?![\w(-])": "",
        r"(?<=\d)(?:\{,\}|,?\\[,!]|[\u2009\u202f])(?=\d{3}(?!\d))": ",",
        r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)\b|\\(?=[$%{}])|&(?= ?(?:=|\\approx))": "",
        r"\\[,;:! ]|[\u00a0\u2009\u202f\t]|\\[()\[\]]|\$\$|\\(?:begin|end)\{[a-z*]++\}": " ",
        r"\\\\": "\n",
        r"\\q?quad\b|\\(?:Rightarrow|implies)\b": " ; ",
        r"\\(?:text|mathrm|textbf|mathbf)\{([^{}]*+)\}": r" \1 ",
        r"^[\s$]*+\\boxed\{": "Answer: {",
        r"\\boxed\b": "",
        r"_\{(\w++)\}": r"_\1",
        r"\^\{(-?\d++)\}": r"^(\1)",
        r"\\approx\b|[\u2248\u2243\u2245]|~=": "\u2248",
        **SPELLINGS,
        r"[\u22c5\u2217\u2715]": "*",
        r"\uff1d": "=",
        r"\*\*": "^",
        r"\$-(?=\d)": "-$",
        r"^(?:####|A:)(?= -?\$?[\d.,]++$)": "Answer:",
        r"\bmph\b": "miles/hour",
        r" {2,}": " ",
        r"\b(?:equals|is equal to)\b": "=",
        r"(?<=[-+*/x] -?\$?[\d.,]{1,20}\)?) is (?=-?\$?[\d.,]{1,20}(?:$|(?<=[.,]) ))": " = ",
        r"(?:=|\bis) ?(?:about|approximately|approx\.?|roughly|around|nearly|almost|~)": "\u2248",
        r"(?<=%|\d/\d{1,3}) of (?=\$?\d[\d.,]*+ ?(?:[a-z]++ )?[=\u2248])": " * ",
        r"(?<=% ?)of (\$?\d[\d.,]*+) is (?=\$?[\d.,]{1,20}$)": r"* \1 = ",
    }.items()
]
# Words that end a number's unit, as in "7 eggs in all".
_NOT_UNITS = (
    "an and are as at because before but by each every for from has have he if in into is it of "
    "off on or over per she since so than that the then therefore they this thus to was we were "
    "when where which while with after plus minus times divided multiplied more less fewer out"
)
_NOUN = r"(?!\L<not_units>\b)(?:\p{Latin}{2,20}+|[mgshlL])(?![\w'\u2019(])"
_MEASURE = r"\L<measures>s?(?![\w(])"
_TOKEN = regex.compile(
    rf"""
      (?P<space> [^\S\n]++ )
    | (?P<other> \d++(?:[.:]\d++){{2,}}+ | \d++:\d++ | \d{{4}}[-/]\d\d?[-/]\d\d?\b
        | \d\d?[-/]\d\d?[-/](?:19|20)\d\d\b | 0[\dxb]\w*+
        | [-+*/<>!=:]= | =[>=] | -> | \\[a-zA-Z]++ )
    | (?P<money> [$\u00a3\u20ac\u00a5\u20b9]\ ? )?
      (?P<number> \d{{1,9}}\ \d\d?/\d\d?(?![\d/]|\.\d)
        | \d++(?:,\d{{3}}(?!\d))*+(?:\.\d++)? | (?<![\w.)])\.\d++ )
      (?: \ ?(?P<unit>%) | (?P<unit>{_MEASURE}) | \ (?P<unit>{_NOUN})
        | (?(money)|(?(unit)|(?=/{_MEASURE}))) (?P<unit>(?:\ ?/\ ?|\ per\ ){_NOUN}) ){{0,4}}+
    | (?P<word> [\p{{Latin}}\p{{Greek}}\p{{Cyrillic}}_]
        (?: (?<=\d\ ?x|\)x)(?=\d) | [\p{{Latin}}\p{{Greek}}\p{{Cyrillic}}\d_'\u2019]*+ ) )
    | (?P<pause> \n | [.,;:!?](?=[\s"'$\u201d]|$) (?<!\.\.|[\d)]!) | [\u3002\uff1b\uff1a]
        | \uff0c(?!\d{{3}}) | (?<=\p{{L}}): )
    | (?P<sign> . )
    """,
    regex.VERBOSE,
    not_units=_NOT_UNITS.split(),
    measures=[name for name in MEASURES if len(name) > 1],
)
_NAME = regex.compile(r"\p{L}\d?|\w+_\w+")
_ARTICLE = regex.compile(r"[aAI] (?!x )[\w$]")
_TIMES = regex.compile(r"(?<=[\w)%] )[xX] -?[$(.]*\d|(?<=[\d)] ?)[xX][$.]?\d")
_KINDS = {
    **dict.fromkeys("+*/^", "o"),
    **dict.fromkeys("=\u2248", "="),
    **dict.fromkeys("([{", "("),
    **dict.fromkeys(")]}", ")"),
    **dict.fromkeys("\"\u201c\u201d'", '"'),
    "-": "-",
}


def plain(text: str) -> str:
    """Returns the text with one spelling for each sign, and no markup."""
    text = regex.sub(f"[{_SUPERSCRIPTS}]+", lambda m: f"^({m[0].translate(_RAISED)})", text)
    for sign, fraction in _FRACTIONS.items():
        text = text.replace(sign, f" {fraction}")
    if "frac" in text:
        text = regex.sub(r"(?<=\d) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2", text)
        text = regex.sub(r"\\[dt]?frac\{([\d.]+)\}\{([\d.]+)\}", r"(\1/\2)", text)
        text = regex.sub(r"\^\{([^{}]*+)\}", r"^(\1)", text)
        for _ in range(_MAX_NESTED_FRACTIONS):
            text = _FRACTION.sub(r"((\1)/(\2))", text)
    # Two operators in words have no agreed order.
    if len(_IN_WORDS.findall(text)) == 1:
        text = _IN_WORDS.sub(lambda found: _OPERATORS[found[0]], text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def tokens_in(text: str, step: int, names: Container[str]) -> Iterator[Token]:
    """Yields the tokens of `plain` text. A word is a name if it looks like one or is in `names`."""
    is_spaced = True
    for found in _TOKEN.finditer(text):
        piece, units = found[0], tuple[str, ...]()
        if found["space"] or piece == "$":
            is_spaced |= piece != "$"
            continue
        if found["number"]:
            kind, piece = "n", found["number"]
            units = ("$",) * bool(found["money"]) + tuple(map(_unit, found.captures("unit")))
        elif found["word"] and _TIMES.match(text, found.start()):
            kind, piece = "o", "*"
        elif found["word"]:
            is_name = _NAME.fullmatch(piece) and not _ARTICLE.match(text, found.start())
            kind = "v" if is_name or piece in names else "w"
        else:
            kind = "." if found["pause"] else _KINDS.get(piece, "?")
        yield Token(kind, piece, step, is_spaced, units, found[0])
        is_spaced = piece == "\n"


def _unit(written: str) -> str:
    noun = written.replace(" per ", "/").replace(" ", "")
    return "/" * noun.startswith("/") + unit_named(noun.lstrip("/"))
