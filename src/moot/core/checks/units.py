"""The units that a number in a sum may carry, and how they convert."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple


class Measure(NamedTuple):
    name: str
    dimension: str
    size: Fraction


# Each entry is a unit's spellings and then its size. A plural in "s" needs no entry.
_TABLE = {
    "count": "% percent 1/100, pair couple 2, dozen 12, hundred 100, thousand 1e3, million 1e6,"
    " billion 1e9, trillion 1e12, one 1",
    "money": "$ dollar usd euro eur buck 1, cent penny pennies pence 1/100, nickel 1/20, dime 1/10,"
    " quarter 1/4",
    "time": "millisecond ms 1/1000, second sec s 1, minute min 60, hour hr h 3600, day 86400",
    "calendar": "week wk 7, month 365/12, year yr 365, decade 3650",
    "length": "millimeter millimetre mm 1/1000, centimeter centimetre cm 1/100, meter metre m 1,"
    " kilometer kilometre km 1000, inch inches 0.0254, foot feet ft 0.3048, yard yd 0.9144,"
    " mile mi 1609.344",
    "mass": "milligram mg 1/1000, gram g 1, kilogram kilo kg 1000, ounce oz 28.349523125,"
    " pound lb 453.59237",
    "volume": "milliliter millilitre ml 1, liter litre l 1000",
    "kitchen": "teaspoon tsp 1/48, tablespoon tbsp 1/16, cup 1, pint 2, quart 4, gallon gal 16",
    "data": "byte 1, kb 1e3, mb 1e6, gb 1e9, tb 1e12",
}
MEASURES = {
    spelling: Measure(spellings[0], dimension, Fraction(size))
    for dimension, entries in _TABLE.items()
    for *spellings, size in map(str.split, entries.split(","))
    for spelling in spellings
}
# Units that convert in more than one way, as a working day has 8 hours and a kilobyte 1,024 bytes.
VARIABLE = frozenset({"day", "week", "month", "year", "decade", "ounce", "kb", "mb", "gb", "tb"})
_OTHER_FACTORS = {"time": (7,), "calendar": (4, 7, 30, 52), "data": (1024,), "mass": (2000,)}


def unit_named(word: str) -> str:
    """Returns one name for all the spellings of a unit. Any other noun loses its plural."""
    word = word.lower()
    measure = MEASURES.get(word) or MEASURES.get(word.removesuffix("s"))
    return measure.name if measure else word.removesuffix("s").removesuffix("e")


def size_of(unit: str) -> Fraction:
    """Returns a unit's size, which is 1 for any other noun. A rate is written as "/hour"."""
    measure = MEASURES.get(unit.lstrip("/"))
    size = measure.size if measure else Fraction(1)
    return 1 / size if unit.startswith("/") else size


def measures_in(units: Iterable[str]) -> set[Measure]:
    return {MEASURES[name] for unit in units if (name := unit.lstrip("/")) in MEASURES}


def factors_for(units: Iterable[str]) -> set[Fraction]:
    """Returns each factor by which a writer may have converted to or from one of these units."""
    factors: set[Fraction] = set()
    for own in measures_in(units):
        factors |= {m.size / own.size for m in MEASURES.values() if m.dimension == own.dimension}
        factors |= set(map(Fraction, _OTHER_FACTORS.get(own.dimension, ())))
    return (factors | {1 / factor for factor in factors}) - {Fraction(1)}
