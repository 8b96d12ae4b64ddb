"""Whether two short answers are the same: as mathematics, or else as text."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from moot.stats.formulas import as_latex, same_formula
from moot.stats.notation import without_markup

# A longer answer is compared as text alone, exactly as it was written.
MAX_CHARACTERS = 1000

_TYPOGRAPHY = str.maketrans("\u2212\u2018\u2019\u201c\u201d", "-''\"\"")
_WORD = re.compile(r"(?<![\\\w])[^\W\d_]+")
_ARTICLE = re.compile(r"(?:[Tt]he|[Aa]n|a) (?=[^\W\d_]{3})")
_NUMBER = re.compile(
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3})?"
)
_CURRENCY = re.compile(r"(?<![^-])[$€£¥₹] ?| ?[$€£¥₹]$")
_SCALE = re.compile(r" ?(?:%|°|\^\{?\\circ\}?)$")


@lru_cache(maxsize=2**16)
def same_answer(first: str, second: str) -> bool | None:
    """Returns True if they are equal, and False if they are mathematics of different values.
    Otherwise it returns None, since different words can name the same thing."""
    if max(len(first), len(second)) > MAX_CHARACTERS:
        return first == second or None
    first, second = _bare(first), _bare(second)
    if _spellings(first) & _spellings(second):
        return True
    if len({sign.strip() for text in (first, second) for sign in _CURRENCY.findall(text)}) > 1:
        return None
    first, second = _CURRENCY.sub("", first), _CURRENCY.sub("", second)
    scales = [_scale(first), _scale(second)]
    first, second = _SCALE.sub("", first), _SCALE.sub("", second)
    if scales[0] == scales[1]:
        return _same_value(first, second)
    if set(scales) != {"%", ""}:
        return None
    # Only the question can say whether 50% is meant by 50 or by 0.5.
    percent, plain = (first, second) if scales[0] else (second, first)
    if not _NUMBER.fullmatch(percent) or "e" in percent:
        return None
    fraction = f"{Decimal(re.sub('[, ]', '', percent)).scaleb(-2):f}"
    return False if _same_value(percent, plain) is _same_value(fraction, plain) is False else None


def _bare(text: str) -> str:
    """Removes markup, a closing full stop and enclosing quotation marks."""
    text = re.sub(r"(?<!\.) ?[.。]$", "", without_markup(text).translate(_TYPOGRAPHY))
    quoted = re.fullmatch(r"([\"'])([^\"]+?)\.?\1", text)
    return quoted[2] if quoted else text


def _spellings(text: str) -> set[str]:
    """Returns the text with and without any article, and with its words in lower case.

    What may be a symbol keeps its case, as `Co`, `CO`, `mW` and `MW` do.
    """
    prose = text.lower() == "no" or (re.search(r"\w{3}", text) and not re.search(r"[\d\\=^]", text))

    def folded(match: re.Match[str]) -> str:
        word = match[0]
        ordinary = word.istitle() or (word.isupper() and len(word) == 3)
        return word.lower() if len(word) > 3 or (prose and ordinary) else word

    article = _ARTICLE.match(text)
    return {_WORD.sub(folded, each) for each in (text, text[article.end() if article else 0 :])}


def _scale(text: str) -> str:
    found = _SCALE.search(text)
    return "" if not found else "%" if "%" in found[0] else "°"


def _number(text: str) -> Fraction | None:
    return Fraction(Decimal(re.sub("[, ]", "", text))) if _NUMBER.fullmatch(text) else None


def _same_value(first: str, second: str) -> bool | None:
    """Returns whether the values are equal, or None if one may be the other rounded."""
    texts = [re.sub(r"\d", lambda d: str(unicodedata.digit(d[0])), t) for t in (first, second)]
    numbers = list(map(_number, texts))
    decimals = [re.fullmatch(r"(?:[a-z] ?= ?)?[-+\d, ]*\.(\d+)", text) for text in texts]
    places = min((len(decimal[1]) for decimal in decimals if decimal), default=None)
    rounding = Fraction(0) if places is None else Fraction(1, 2 * 10**places)
    if numbers[0] is not None and numbers[1] is not None:
        gap = abs(numbers[0] - numbers[1])
        return None if 0 < gap <= rounding else not gap
    formulas = [
        as_latex(text) if number is None else str(number)
        for text, number in zip(texts, numbers, strict=True)
    ]
    if formulas[0] is None or formulas[1] is None:
        return None
    return same_formula(formulas[0], formulas[1], float(rounding))
