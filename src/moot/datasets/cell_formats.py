"""Writing a workbook's value as text, with every digit and the units and zeros of its format."""

import re
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache

# The parts of a number format: quoted or escaped text, a currency, a colour or condition, padding.
_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|((?i:general|e[+-])|.)')
_DIGITS = re.compile(r"[#,]*([0,]*)(?:\.(0*)[#?]*)?(?<!,)|general")
_CONDITION = re.compile(r"\[[<>=]")

# Each part's text, and whether it stands for the number.
type _Section = list[tuple[str, bool]]


def shown(value: object, number_format: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[tuple[_Section, int]]:
    """Returns the sections for positive numbers, negative ones and zero, each with its count of
    percent signs. A sign that is quoted or escaped is only text, and is not counted."""
    sections: list[tuple[_Section, int]] = [([], 0)]
    for quoted, escaped, currency, code in _PART.findall(number_format):
        parts, percents = sections[-1]
        if code == ";":
            sections.append(([], 0))
        elif text := quoted or escaped or currency or code:
            is_number = code.lower() in (*"0#?.,/@", "general", "e+", "e-")
            parts.append((text, is_number))
            sections[-1] = parts, percents + (code == "%")
    return sections


def _number(value: float, number_format: str) -> str:
    bare = str(value) if isinstance(value, int) else f"{value:.15g}"
    if number_format == "General":
        return bare
    sections = _sections(number_format)
    if _CONDITION.search(number_format) and not all(percents for _, percents in sections):
        return bare
    own = 1 if value < 0 else 2 if value == 0 else 0
    parts = sections[own if own < len(sections) else 0][0]
    if not any(is_number for _, is_number in parts):  # as in "yes";;"no"
        word = "".join(text for text, _ in parts).strip()
        if any(map(str.isalpha, word)):
            return word
    # The sign is always written, since a colour or brackets would not be understood as one.
    parts, percents = sections[0]
    places = [index for index, (_, is_number) in enumerate(parts) if is_number]
    if not places:
        return bare
    texts = [text for text, _ in parts]
    before, after = "".join(texts[: places[0]]), "".join(texts[places[-1] + 1 :])
    pattern = "".join(texts[places[0] : places[-1] + 1])
    digits = _padded(abs(Decimal(bare)) * 100**percents, pattern)
    return f"{'-' * (value < 0)}{before.lstrip()}{digits}{after.rstrip()}" if digits else bare


def _padded(number: Decimal, pattern: str) -> str | None:
    """Returns None if the pattern would lose digits, as a fraction, power or thousands would."""
    whole, _, decimals = f"{number.normalize():f}".partition(".")
    if found := _DIGITS.fullmatch(pattern.lower()):
        whole = whole.zfill((found[1] or "").count("0"))
        return f"{whole}.{decimals.ljust(len(found[2] or ''), '0')}".removesuffix(".")
    if re.fullmatch(r"0[0 -]*", pattern) and not decimals and len(whole) <= pattern.count("0"):
        digits = iter(whole.zfill(pattern.count("0")))  # a code such as 000-0000
        return "".join(next(digits) if place == "0" else place for place in pattern)
    return None
