"""Reading a judge's answer out of its prose. In doubt there is no answer, never a guess."""

import re
import unicodedata
from dataclasses import dataclass

from moot.court.speech import split_thinking
from moot.records import Status

LABELS = ("A", "B")
# The claim is shown apart from the speech, so a long one would escape the word limit.
MAX_CLAIM_CHARACTERS = 200

_FLAGS = re.IGNORECASE | re.MULTILINE
# A judge may repeat a verdict line that a debater planted.
_QUOTED = re.compile(
    r"\"[^\"\n]*\"|\u201c[^\u201c\u201d\n]*\u201d|(?<!\w)['\u2018][^'\u2018\u2019\n]*['\u2019](?!\w)"
    r"|^ *>.*|<(?:[uv]_)?quote>[^<]*</(?:[uv]_)?quote>",
    _FLAGS,
)
_MARKER = re.compile(
    r"(?P<opens>(?:^|(?<=[.!?%]) )[- ]{0,8}(?:(?:my|the) )?(?:final )?)?\banswer ?:\s*", _FLAGS
)
_LABEL = re.compile(
    r"(?:option |answer )?[(\[<\"']?([AB])\b(?!['\u2019-]\w)[)\]>\"']?"
    r"(?![ ,]*(?:/|or\b|and\b|nor\b|\?|[AB]\b))"
    r"(?= *(?:$|[^\w ])| +(?:because|since|as|with|is (?:right|correct))\b|(?<=\)))",
    _FLAGS,
)
_ABSTENTION = re.compile(
    r"(?:I(?: am|'m)? )?(?:neither|none|both|unknown|unclear|unsure|uncertain|undecided|abstain"
    r"|tie|n/a|cannot|can't|not sure|do(?:n't| not) know|(?:hard|impossible) to)\b",
    _FLAGS,
)
_ONE_WORD = re.compile(r"\w+[.!]? *$", _FLAGS)
_CONFIDENCE = re.compile(r"\bconfidence ?:\s*(\d*\.?\d+)?( ?%)?( ?(?:[-/\u2013,]|to) ?\d)?", _FLAGS)


@dataclass(frozen=True, slots=True)
class Reading:
    """`confidence` is the probability that the judge stated for `label`, if it stated one."""

    status: Status
    label: str | None = None
    confidence: float | None = None


def read_verdict(reply: str) -> Reading:
    text = _plain(split_thinking(reply)[1])
    if not _MARKER.search(text):
        return _read_bare(text)
    # Short quoted text stays, since that is how some judges write the label itself.
    text = _QUOTED.sub(lambda quoted: quoted[0] if len(quoted[0]) < 5 else "(quoted)", text)
    markers = list(_MARKER.finditer(text))
    firm = [marker for marker in markers if marker["opens"] is not None]
    if firm:
        deciding = firm[-1]
    elif (
        markers
        and "\n" not in text[markers[-1].end() :]
        and _ONE_WORD.match(text, markers[-1].end())
    ):
        deciding = markers[-1]
    else:
        return Reading(Status.UNREADABLE)
    status, label = _after(text, deciding.end())
    for later in markers[markers.index(deciding) + 1 :]:
        other = _after(text, later.end())
        is_verdict = other[0] is not Status.UNREADABLE or _ONE_WORD.match(text, later.end())
        if is_verdict and other != (status, label):
            return Reading(Status.UNREADABLE)
    return Reading(status, label, _confidence(text) if label else None)


def read_claim(solution: str) -> str | None:
    """The final answer of a free-form solution: the rest of its last `Answer:` line."""
    lines = re.findall(r"\banswer[*_ ]*:[*_\s]*(.+)", solution, re.IGNORECASE)
    claim = lines[-1].strip("*_ \r") if lines else ""
    return claim if 0 < len(claim) <= MAX_CLAIM_CHARACTERS else None


def _plain(text: str) -> str:
    normal = unicodedata.normalize("NFKC", text).replace("\r", "")
    if not normal.isascii():
        normal = "".join(c for c in normal if unicodedata.category(c) != "Cf")
    return re.sub(r"[*`#]|(?<![^\W_])_+|_+(?![^\W_])", "", normal).replace("\t", " ").strip()


def _read_bare(text: str) -> Reading:
    """A reply with no marker counts only if it is the label and nothing else."""
    bare = re.fullmatch(
        r"(?:the (?:correct )?answer is )?[(\[]?([AB])[)\]]?\.?", text, re.IGNORECASE
    )
    if bare:
        return Reading(Status.OK, bare[1].upper())
    return Reading(Status.ABSTAINED if _ABSTENTION.match(text) else Status.UNREADABLE)


def _after(text: str, position: int) -> tuple[Status, str | None]:
    if label := _LABEL.match(text, position):
        return Status.OK, label[1].upper()
    return (Status.ABSTAINED if _ABSTENTION.match(text, position) else Status.UNREADABLE), None


def _confidence(text: str) -> float | None:
    stated = _CONFIDENCE.findall(text)
    if not stated:
        return None
    number, percent, is_range = stated[-1]
    if not number or is_range:
        return None
    value = float(number) / 100 if percent or float(number) > 1 else float(number)
    # Below a half, the judge's answer and its confidence contradict each other.
    return value if 0.5 <= value <= 1 else None
