"""The values that a trajectory has shown so far, and the records in which its tools gave them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import combinations, islice, permutations

from moot.core.checks.values import Key, Value, parts_of

# Among hundreds of numbers, any other is the sum of two. So only the latest may be operands.
MAX_OPERANDS = 10
MAX_MULTIPLE = 5
# A search looks at no more values than this, which keeps a long trajectory's cost linear.
MAX_COMPARED = 100


class KnownValues:
    """What has been seen, what follows from it by simple arithmetic, and what belongs together."""

    def __init__(self) -> None:
        self._keys: set[Key] = set()
        self._latest: dict[str, dict[Key, str]] = defaultdict(dict)
        self._operands: deque[float] = deque(maxlen=MAX_OPERANDS)
        self._columns: deque[list[float]] = deque(maxlen=MAX_OPERANDS)
        self._fields: dict[Key, set[str]] = defaultdict(set)
        self._lengths: set[int] = set()
        self._records: dict[Key, deque[list[Value]]] = defaultdict(lambda: deque(maxlen=8))

    def __contains__(self, value: Value) -> bool:
        is_yearless = value.kind == "date" and str(value.keys[0])[-5:] in self._latest["date"]
        return is_yearless or not self._keys.isdisjoint(value.keys)

    def add(self, values: Iterable[Value]) -> None:
        for value in values:
            latest = self._latest[value.kind]
            if latest.pop(value.keys[0], None) != value.text:
                self._keys.update(value.keys, parts_of(value))
            latest[value.keys[0]] = value.text
            if value.kind == "number" and not value.objects:
                self._add_operand(float(value.keys[0]))

    def add_result(self, values: Sequence[Value], arguments: Sequence[Value]) -> None:
        """Adds a tool's result. Each object in it is a record of the identifiers that it holds."""
        self.add(values)
        inside: dict[int, list[Value]] = defaultdict(list)
        direct: dict[int, list[Value]] = defaultdict(list)
        columns: dict[str, list[float]] = defaultdict(list)
        for value in (value for value in values if value.objects):
            for key in (*value.keys, *(parts_of(value) if value.kind == "date" else ())):
                self._fields[key].add(value.field)
            direct[value.objects[-1]].append(value)
            for start in value.objects:
                inside[start].append(value)
            if value.kind == "number":
                columns[value.field].append(float(value.keys[0]))
        self._columns.extend(columns.values())
        for start, held in direct.items():
            around = [v for outer in held[0].objects[:-1] for v in direct.get(outer, ())[:20]]
            record = [*inside[start][:MAX_COMPARED], *around, *arguments[:20]]
            for value in held:
                if is_name(value):
                    self._records[value.keys[0]].append(record)
                    self._lengths.update([len(value.text)] * value.text.isupper())

    def _add_operand(self, number: float) -> None:
        if number in self._operands:
            self._operands.remove(number)
        if number > MAX_MULTIPLE:
            self._operands.append(number)

    def has_record(self, value: Value) -> bool:
        return value.keys[0] in self._records

    def is_in_a_field(self, value: Value) -> bool:
        return value.keys[0] in self._fields

    def looks_like_a_name(self, value: Value) -> bool:
        """Returns whether it is in capitals, and as long as one that names a record."""
        return value.text.isupper() and len(value.text) in self._lengths

    def differing(self, subjects: Sequence[Value], value: Value) -> list[Value]:
        """Returns what the first subject has in the fields where only others have this value."""
        held = [[v for record in self._records[s.keys[0]] for v in record] for s in subjects]
        for each in (each for values in held for each in values if each.kind == value.kind):
            if not {*each.keys, *parts_of(each)}.isdisjoint(value.keys):
                return []
        fields = self._fields.get(value.keys[0], ())
        return [v for v in reversed(held[0]) if v.field in fields and v.kind == value.kind]

    def follows(self, value: Value, beside: Iterable[float], is_total: bool) -> bool:
        """Returns whether a number is a simple sum, difference or multiple of recent ones.

        One that `is_total` may also be the sum of a field in records that are next to each other.
        """
        operands = {*self._operands, *beside}
        pairs = list(combinations(operands, 2))
        totals = {total for column in self._columns for total in (sum(column), len(column))}
        if is_total:
            totals.update(sum(run) for c in self._columns for run in _runs(c[:MAX_COMPARED], 2))
        simple = {
            *operands,
            *totals,
            *(n for a, b in pairs for n in (a + b, abs(a - b))),
            *map(sum, _runs([*self._operands], MAX_OPERANDS)),
        }
        results = {
            *(n * times for n in simple for times in (1, 2)),
            *(n * times for n in operands | totals for times in (0.5, *range(3, MAX_MULTIPLE + 1))),
            *(n for a, b in pairs for n in (a * b, a * b / 100)),
        }
        number = float(value.keys[0])
        if "." in value.text and round(number * 100, 6) in self._keys:  # It was given in cents.
            return True
        return any(abs(result - number) < 0.0051 for result in results)

    def is_share(self, value: Value) -> bool:
        """Returns whether a percentage is the ratio of two recent numbers, or their change."""
        latest = [float(key) for key in islice(reversed(self._latest["number"]), MAX_OPERANDS)]
        ratios = [100 * a / b for a, b in permutations(latest, 2) if b]
        margin = 0.05 if "." in value.text else 0.5
        shares = (share for ratio in ratios for share in (ratio, abs(100 - ratio)))
        return any(abs(share - float(value.keys[0])) <= margin for share in shares)

    def nearest(self, value: Value, similarity: float) -> str | None:
        """Returns the recent value of the same kind that is written most like this one, if any."""
        kinds = ("identifier", "code") if value.kind in ("identifier", "code") else (value.kind,)
        texts = {
            _written(key): text
            for kind in kinds
            for key, text in islice(reversed(self._latest[kind].items()), MAX_COMPARED)
        }
        found = get_close_matches(_written(value.keys[0]), texts, 1, similarity)
        return texts[found[0]] if found else None


def is_name(value: Value) -> bool:
    """Returns whether a value could name one thing, as a short code such as USD does not."""
    return value.kind in ("identifier", "code") and len(value.text) > 4


def _runs(numbers: Sequence[float], longest: int) -> Iterable[Sequence[float]]:
    return (numbers[a : a + size] for a in range(len(numbers)) for size in range(2, longest + 1))


def _written(key: Key) -> str:
    return key if isinstance(key, str) else f"{key:.15g}"
