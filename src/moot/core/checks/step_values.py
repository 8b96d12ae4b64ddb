"""Tracing the values in each step of a trajectory to where they came from."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import batched

from moot.core.checks.known_values import KnownValues, is_name
from moot.core.checks.success_claims import claims_success, error_in
from moot.core.checks.values import Value, values_in
from moot.core.sentences import stems_in
from moot.core.work import StepCheck, Work

# Agents count things for themselves.
MAX_COUNT = 10
MAX_VALUE_CHARACTERS = 80
MAX_SUBJECTS = 4
# The share of their characters that two values have in common, if one is a slip for the other.
SLIP, ALIKE = 0.8, 0.6

_FAILED = 'The check for success failed: the tool had just said "{}"'
_UNSOURCED = "The check for a source failed: {} is not in anything that the agent was told."
_MISPLACED = "The check against the tool failed: the {} of {} was {}, not {}."
# In a trajectory, each turn has a header at the start of a line, and the rest is indented.
_HEADER = re.compile(r"^(\S.*):$", re.MULTILINE)
_CODE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n (=]*+[ (=][^`\n]*+`|^[ *#]*\d+[.)] ", re.DOTALL | re.MULTILINE
)
_LINE = re.compile(r"([ \t]*(?:[-*] )?).*\n?")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_FREE_TEXT = re.compile(r'"(?![-+*/().,\d\s]*"|[-\d:. ]*").*?(?:[\s*=(]|\\n)', re.DOTALL)
_NAMING = re.compile(r"(?:\b|_|(?<=[a-z])(?=I))(?i:ids?|number|code|ref(?:erence)?|confirmation)\b")
_QUANTITY = re.compile(r"(?i)amount|price|cost|total|balance|quantity|expression")
_MAKING = re.compile(r"(?i)write|creat|new|save|make|mkdir|move|copy|rename|out|dest|edit")
# An estimate, an example or common knowledge needs no source.
_SUPPOSING = re.compile(
    r"(?i)\b(?:e\.g|for (?:example|instance)|such as|about|around|roughly|approximately|usually)\b"
    r"|\b(?:HTTP|version|Python|port|lines?) $"
)
_PLANNING = re.compile(r"(?i)\b(?:will|could|should|would|can|might|let|going to|need to)\b|'ll\b")
_RELATIVE_TIME = re.compile(
    r"(?i)\b(?:to(?:day|morrow|night)|yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|days?|weeks?|weekend|months?|years?|quarter|hours?|minutes|noon|midnight|\d\d?(?:st|nd|rd|th))\b"
)


def values_by_step(work: Work) -> dict[int, list[StepCheck]]:
    """Returns a doubt about each value that has no source, at the step that first uses it."""
    checks: dict[int, list[StepCheck]] = {}
    if work.is_trajectory:
        starts = [step.start for step in work.steps]
        for place, fact in _Tracer(work).doubts():
            index = max(bisect_right(starts, place) - 1, 0)
            checks.setdefault(index, []).append(StepCheck(fact, "doubtful"))
    return checks


class _Tracer:
    """Reads a trajectory once, and checks each of the agent's parts against all before it."""

    def __init__(self, work: Work) -> None:
        self.work, self.known = work, KnownValues()
        self.known.add(values_in(work.given))
        # What the user last said, from which the agent may work out a date or a time.
        self.request = _HEADER.split(work.prompt)[-1][-1000:]
        self.asked = {key for value in values_in(self.request) for key in value.keys}
        self.arguments: list[Value] = []
        self.error: str | None = None

    def doubts(self) -> Iterator[tuple[int, str]]:
        """Yields each fact, with its place in the response."""
        response, end = self.work.response, 0
        for part in self.work.own:
            # The first line's indent shows what is listed under it.
            start = end + len(between := response[end : part.start].rstrip(" "))
            text, is_call, end = response[start : part.end], part.kind == "call", part.end
            self._hear(between)
            if self.error and not is_call and (claim := claims_success(text)) is not None:
                yield start + claim, _FAILED.format(self.error)
            yield from self._check(text, start, is_call)
            self.known.add(said := list(values_in(text, start)))
            self.arguments, self.error = (self.arguments + said)[-20:] if is_call else [], None

    def _hear(self, text: str) -> None:
        """Takes in what tools and users said between two of the agent's parts."""
        pieces = ["", *_HEADER.split(text)]
        for header, body in batched(pieces, 2, strict=True):
            if not body.strip() and "tool error" not in header:
                continue
            values = list(values_in(body))
            if "tool result" in header or "tool error" in header:
                self.known.add_result(values, self.arguments)
                self.error = error_in(body, "tool error" in header) or self.error
            else:
                self.known.add(values)
                self.asked.update(key for value in values for key in value.keys)
                self.request, self.error = body[-1000:], None
        if len(pieces) > 4:
            self.arguments = []

    def _check(self, text: str, offset: int, is_call: bool) -> Iterator[tuple[int, str]]:
        checked = _STRING.sub(_unless_free, text) if is_call else _CODE.sub(_blank, text)
        values = [v for v in values_in(checked, offset) if v.objects or not is_call]
        subjects = _subjects_in_call(values) if is_call else _subjects_in_text(text, offset, values)
        for number, (value, about) in enumerate(zip(values, subjects, strict=True)):
            place = value.start - offset
            before = text[:80] if is_call else text[max(place - 200, 0) : place].rpartition("\n")[2]
            nearby = values[max(number - 5, 0) : number + 6]
            if len(value.text) > MAX_VALUE_CHARACTERS:
                continue
            if value in self.known:
                if fact := self._misplaced(value, about, before, nearby):
                    yield value.start, fact
            elif self._needs_source(value, before, nearby, is_call):
                yield value.start, self._unsourced(value)
            self.known.add([value])

    def _needs_source(
        self, value: Value, before: str, nearby: Sequence[Value], is_call: bool
    ) -> bool:
        """Returns whether a new value is neither worked out nor the agent's to choose."""
        if not is_call and _SUPPOSING.search(before[-40:]):
            return False
        is_named = bool(_NAMING.search(value.field if is_call else before[-30:]))
        match value.kind:
            case "date" | "time":
                is_told = self.known.nearest(value, 0) is not None
                return is_told and not _RELATIVE_TIME.search(self.request)
            case "number":
                is_setting = is_call and not (is_named or _QUANTITY.search(value.field))
                is_small = float(value.keys[0]) <= MAX_COUNT and (is_call or "." not in value.text)
                is_count = is_small or value.text.endswith(("st", "nd", "rd", "th"))
                is_free = (
                    is_setting or is_count or (value.text[-1] == "%" and self.known.is_share(value))
                )
                return not (is_free or self._follows(value, before, nearby))
            case "path" if is_call:
                is_new = _MAKING.search(f"{before} {value.field}")
                return not is_new and self.known.nearest(value, 0.9) is not None
            case "path":
                return "/" in value.text and not _PLANNING.search(before)
        if not is_name(value):
            # An agent may know that a city's code is NYC, but does not add one to a tool's list.
            beside = (v for v in nearby if 0 < abs(v.start - value.start) < 10)
            alike = (v for v in beside if v.kind == "code" and len(v.text) == len(value.text))
            return (
                value.kind == "code" and not is_call and any(map(self.known.is_in_a_field, alike))
            )
        if is_call and not is_named and _MAKING.search(before):
            return False
        is_word = value.kind == "code" and not is_call
        is_identifier = not is_word and (is_named or self.known.looks_like_a_name(value))
        return is_identifier or self.known.nearest(value, SLIP) is not None

    def _follows(self, value: Value, before: str, nearby: Sequence[Value]) -> bool:
        others = (v for v in nearby if v.kind == "number" and v.keys != value.keys)
        beside = (float(v.keys[0]) for v in others if v in self.known)
        return self.known.follows(value, beside, "total" in f"{before} {value.field}".lower())

    def _misplaced(
        self, value: Value, subjects: Sequence[Value], before: str, nearby: Sequence[Value]
    ) -> str | None:
        """Returns a fact if a tool gave this value for another record, and not for the subject."""
        if not subjects or is_name(value) or not self.asked.isdisjoint(value.keys):
            return None
        if not all(map(self.known.has_record, subjects)):
            return None
        if not (others := self.known.differing(subjects, value)):
            return None
        label = stems_in(before[-30:])
        other = max(others, key=lambda v: len(label & stems_in(v.field.replace("_", " "))))
        is_labelled = label >= stems_in(other.field.replace("_", " ")) and "total" not in label
        if value.kind == "number" and not is_labelled and self._follows(value, before, nearby):
            return None
        field = other.field.replace("_", " ")
        return _MISPLACED.format(field, subjects[0].text, other.text, value.text)

    def _unsourced(self, value: Value) -> str:
        nearest = self.known.nearest(value, ALIKE)
        fact = _UNSOURCED.format(value.text)
        return f"{fact} The nearest value is {nearest}." if nearest else fact


def _subjects_in_call(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Yields the names beside each value in a nested object. The top level may set new values."""
    names: dict[tuple[int, ...], list[Value]] = {}
    for value in filter(is_name, values):
        names.setdefault(value.objects, []).append(value)
    for value in values:
        found = names.get(value.objects, ()) if len(value.objects) > 1 else ()
        yield found if len(found) <= MAX_SUBJECTS else ()


def _subjects_in_text(text: str, offset: int, values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Yields the names on each value's line, or else on the line under which that is listed."""
    waiting, heading, depth = deque(values), list[Value](), 0
    for line in _LINE.finditer(text):
        here = []
        while waiting and waiting[0].start < offset + line.end():
            here.append(waiting.popleft())
        if names := [value for value in here if is_name(value)]:
            heading, depth = names if len(names) <= MAX_SUBJECTS else [], len(line[1])
        elif len(line[1]) <= depth:
            heading = []
        yield from [heading] * len(here)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _unless_free(string: re.Match[str]) -> str:
    """Blanks an argument that is prose or code. A sum is neither."""
    return _blank(string) if _FREE_TEXT.match(string[0]) else string[0]
