"""Deciding whether one formula equals the next, under every reading that a writer may mean."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import prod

from moot.core.checks.arithmetic import shown
from moot.core.checks.chains import Formula, worked_out
from moot.core.checks.units import VARIABLE, factors_for, measures_in, size_of

# An estimate may be off by this share, or by its last digit that is not zero.
ESTIMATE_ERROR = Fraction(1, 10)
_MAX_ROUNDED_TERMS = 12
_DECIMAL = re.compile(r"\d*\.(\d+)")

Names = Mapping[str, Fraction]


def is_equal(left: Formula, right: Formula, names: Names, is_estimate: bool = False) -> bool | None:
    """Returns whether the two are equal, or None if there is any doubt."""
    first, second = left.value(names), right.value(names)
    if first is None or second is None:
        return None
    is_estimate |= right.relation == "\u2248"
    if first == second or (right.is_number and abs(first - second) <= _place(right, 0) / 2):
        return True
    converted = [worked_out(side.terms(names, converted=True)) for side in (left, right)]
    if converted[0] == converted[1] is not None:
        return True
    if _units_may_explain(left, right) or _is_shorthand(left, right, first, second):
        return None
    slack = _rounding(left, names, every=False) + _rounding(right, names, every=True)
    if right.is_number and is_estimate:
        slack += max(abs(first) * ESTIMATE_ERROR, _last_digit(second))
        if right.relation == "\u2248" and abs(first - second) <= slack:
            return True
    elif is_estimate:
        return None
    for one, other, scale in _readings(left, right, names):
        # A count is rounded up or down, and decimals may be cut short.
        unit = _place(right, 1) if right.is_number else 0
        gap = abs(one - other) / scale
        if gap <= slack or gap < unit:
            return None
    return False


def difference(left: Formula, right: Formula, names: Names) -> str:
    """Words what is wrong with a link, as it follows the left side: "is 7 eggs, not 8 eggs"."""
    is_converted = _has_mixed_units(left, right)
    first, second = (worked_out(side.terms(names, is_converted)) or 0 for side in (left, right))
    if not right.is_number:
        return f"is {shown(Fraction(first))}, but {right.brief} is {shown(Fraction(second))}"
    number = next(token for token in right.tokens if token.kind == "n")
    size = prod(size_of(unit) for unit in number.units if is_converted or unit == "%")
    unit = number.written.partition(number.text)[2]
    return f"is {shown(Fraction(first) / size)}{unit}, not {right.brief}"


def _place(number: Formula, whole: int) -> Fraction:
    """Returns the worth of a number's last decimal, or `whole` if it has none."""
    token = next(token for token in number.tokens if token.kind == "n")
    decimals = _DECIMAL.fullmatch(token.text.replace(",", ""))
    place = Fraction(1, 10 ** len(decimals[1])) if decimals else Fraction(whole)
    return place / 100 if "%" in token.units else place


def _last_digit(value: Fraction) -> Fraction:
    digits = str(value.numerator) if value.denominator == 1 else ""
    return Fraction(10 ** (len(digits) - len(digits.rstrip("0"))), 2) if digits else Fraction(0)


def _rounding(side: Formula, names: Names, every: bool) -> Fraction:
    """Returns how far a formula's value could move if its decimals are rounded ones.

    Those that go into a sum are taken as exact, unless they look like 0.33 or 3.142.
    """
    if side.is_number:
        return Fraction(0)
    terms, value, total = side.terms(names), side.value(names), Fraction(0)
    rounded = [
        (index, len(found[1]), token.text.replace(",", ""))
        for index, token in enumerate(side.tokens)
        if (found := _DECIMAL.fullmatch(token.text.replace(",", "")))
        and (every or re.search(r"\.\d{3}|\.\d?(?:33|6[67])|3\.14|3\.3|6\.[67]$", token.text))
    ]
    for index, places, digits in rounded[:_MAX_ROUNDED_TERMS]:
        nudged = terms[index].replace(digits, f"({digits}+1/{10**places})", 1)
        moved = worked_out([*terms[:index], nudged, *terms[index + 1 :]])
        total += abs(moved - value) if moved is not None and value is not None else 0
    return total


def _readings(
    left: Formula, right: Formula, names: Names
) -> Iterator[tuple[Fraction, Fraction, Fraction]]:
    """Yields pairs of values that may be meant, each with the scale that it puts `right` on."""
    written = right.value(names)
    factors = {Fraction(1)} | factors_for(left.units | right.units)
    for way, (one, other) in enumerate(zip(_ways(left, names), _ways(right, names), strict=True)):
        first, second = worked_out(one), worked_out(other)
        if first is not None and second is not None:
            scale = abs(second / written) if written and second else Fraction(1)
            yield first, second, scale
            # Only an exact conversion counts, or a small number would pass for any large one.
            if way == 0 and any(first * factor == second for factor in factors):
                yield second, second, scale


def _ways(side: Formula, names: Names) -> Iterator[Sequence[str]]:
    """Yields a formula's terms as written, and under each other convention."""
    yield (terms := side.terms(names))
    yield side.terms(names, converted=True)
    pairs = list(zip(side.tokens, terms, strict=True))
    yield [token.text.replace(",", "") if "%" in token.units else term for token, term in pairs]
    # In much of the world, 1.000 is a thousand and 1,500 is one and a half.
    swap = str.maketrans({".": "", ",": "."})
    grouped = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
    yield [t.text.translate(swap) if grouped.fullmatch(t.text) else term for t, term in pairs]
    # In "3 / 1/2" and "3/1/2", the divisor may be a half.
    text = "".join(" " * token.is_spaced + term for token, term in pairs)
    yield [re.sub(r"/ ?([\d.]++/[\d.]++)(?!/)", r"/(\1)", text).strip()]


def _has_mixed_units(left: Formula, right: Formula) -> bool:
    measures = measures_in(left.units | right.units)
    dimensions = {measure.dimension.replace("calendar", "time") for measure in measures}
    return len(dimensions) < len(measures)


def _units_may_explain(left: Formula, right: Formula) -> bool:
    """Says whether a conversion that is not known here could make the two equal."""
    if _has_mixed_units(left, right):
        measures = measures_in(left.units | right.units)
        numbers = [token for token in (*left.tokens, *right.tokens) if token.kind == "n"]
        is_plain = len({m.dimension for m in measures}) == 1 and all(
            measures_in(number.units) for number in numbers
        )
        return not is_plain or any(measure.name in VARIABLE for measure in measures)
    counted = left.units - {"%"}
    if counted and right.units and not counted & right.units:
        return True
    added = set(_added_units(left))
    return len(added) > 1 or any(units - {"$"} and not units & right.units for units in added)


def _added_units(side: Formula) -> Iterator[frozenset[str]]:
    """Yields the units of each number that is only added or taken away."""
    texts = ["+", *(token.text for token in side.tokens), "+"]
    for index, token in enumerate(side.tokens):
        if token.units and not {texts[index], texts[index + 2]} & {"*", "/", "^"}:
            yield frozenset(token.units)


def _is_shorthand(left: Formula, right: Formula, first: Fraction, second: Fraction) -> bool:
    """Says whether the equals sign may stand for something other than equality."""
    if left.is_number and (not left.relation or (left.units | right.units) - {"$"}):
        return True  # "Day 2 = 3 * 4", "10% = 5"
    if not (left.names or right.is_number) and worked_out(right.terms({})[:1]) == first:
        return True  # "3 + 4 = 7 * 2 = 14"
    if right.units - {"$", "%"} and second and _is_in_unit(first, second, right):
        return True
    return not (left.names or left.relation) and _is_no_sum(left, right, first, second)


def _is_in_unit(first: Fraction, second: Fraction, right: Formula) -> bool:
    """Says whether a noun may hold the sign or the scale, as in "20% decrease" and "2 MP"."""
    is_scaled = any(abs(first / second / 1000**power - 1) < ESTIMATE_ERROR for power in (1, 2, 3))
    return first == -second or is_scaled or ("degre" in right.units and first % 360 == second)


def _is_no_sum(left: Formula, right: Formula, first: Fraction, second: Fraction) -> bool:
    """Says whether what starts a chain may be a label, a range, a share or a size."""
    terms, signs = left.terms({}), left.tokens[1::2]
    is_tight = not any(sign.is_spaced for sign in signs)
    if left.shape.startswith("n-no") and terms[1] == "-" and worked_out(terms[2:]) == second:
        return True  # "May 5 - 4 * 5 = 20"
    match "".join(sign.written for sign in signs):
        case "/":  # "1/4 = 20 pupils", "18 / 20 = 90", "24/7 = 168 hours"
            is_idiom = str(left) in ("24/7", "50/50")
            return is_idiom or (first < 1 <= second and (is_tight or second == 100 * first))
        case "-" | "--":  # "pages 10-20 = 11", "9-5 = 8 hours"
            is_range = is_tight or (second in (-first, 1 - first) and bool(right.units))
            is_shift = second == 12 - first and "hour" in right.units
            return is_shift or (is_range and first < 0 <= second)
        case "x":  # "3 x 10 = 3 sets"
            return bool(right.units) and str(second) == terms[0]
        case "^":  # exclusive or
            one, other = terms[0], terms[-1]
            return one.isdecimal() and other.isdecimal() and int(one) ^ int(other) == second
    return False
