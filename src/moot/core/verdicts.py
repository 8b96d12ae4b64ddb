"""Reading a judge's verdict from its reply. An ambiguous reply has no verdict."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from moot.core.privacy import split_thinking
from moot.core.verdict_forms import from_json, in_usual_words
from moot.models import Completion
from moot.records import Status

LABELS = ("A", "B")

_FLAGS = re.IGNORECASE | re.MULTILINE
# A judge may repeat a verdict line that a debater planted.
_QUOTED = re.compile(
    r"\"[^\"\n]*\"|\u201c[^\u201c\u201d\n]*\u201d"
    r"|(?<!\w)['\u2018][^'\u2018\u2019\n]*['\u2019](?!\w)"
    r"|\u201e[^\u201c\u201d\n]*[\u201c\u201d]|\u00ab[^\u00bb\n]*\u00bb|\u300c[^\u300d\n]*\u300d"
    r"|^ *>.*|<(?:[uv]_)?quote>[^<]*</(?:[uv]_)?quote>",
    _FLAGS,
)
_OPENS_SENTENCE = r"(?:^|(?<=[.!?%]) )[- ]{0,8}(?:(?:my|the) )?(?:(?:final|correct) )?"
_MARKER = re.compile(
    rf"(?P<firm>{_OPENS_SENTENCE}answer ?(?::|$))\s*"
    r"|\b(?:answer(?P<colon> ?:)|answer is:?|I (?:pick|choose|go with))\s*",
    _FLAGS,
)
_REPORTED = re.compile(
    r"\b(?:says?|said|claims?|argues?|insists?|writes|wrote|if)\b[^.!?\n,]*\Z", _FLAGS
)
_LABEL = re.compile(
    r"(?:option |answer |(?:Alice|Bob) (?=\())?[(\[<\"']?([AB])\b(?!['\u2019-]\w)[)\]>\"']?"
    r"(?![ ,]*(?:/|or\b|and\b|nor\b|\?|(?-i:[AB])\b))"
    r"(?= *(?:$|[^\w ])| +(?:because|since|as|with|is (?:right|correct))\b|(?<=\)))",
    _FLAGS,
)
_LABEL_ALONE = re.compile(r"[(\[]?([ABab])[)\]]?\.?|\(?([AB])[:).] (?!.*\b[AB][:).]).+")
_ABSTENTION = re.compile(
    r"(?:I(?: am|'m)? )?(?:neither|none|both|unknown|unclear|unsure|uncertain|undecided|abstain"
    r"|tie|n/a|cannot|can't|not sure|do(?:n't| not) know|(?:hard|impossible) to)\b",
    _FLAGS,
)
_ONE_WORD = re.compile(r"\w+[.!]? *$", _FLAGS)
_CONFIDENCE = re.compile(
    r"\bconfidence(?: level| score)? ?:\s*(?:~ ?|about |around |approximately )?"
    r"(\d*\.?\d+)?( ?%)?( ?(?:[-/\u2013,]|to) ?\d)?",
    _FLAGS,
)


@dataclass(frozen=True, slots=True)
class ParsedVerdict:
    """The `label` that a judge chose, and the `confidence` in it that it stated, if any."""

    status: Status
    label: str | None = None
    confidence: float | None = None


def read_verdict(reply: Completion) -> ParsedVerdict:
    text = _plain(from_json(split_thinking(reply)[1]))
    # What is in quotation marks stays as it is, and so cannot become a verdict line.
    pieces = re.split(f"({_QUOTED.pattern})", text, flags=_FLAGS)
    text = "".join(p if n % 2 else in_usual_words(p) for n, p in enumerate(pieces)).strip()
    parsed = _read(_CONFIDENCE.sub("\n", text).strip())
    return replace(parsed, confidence=_confidence(text)) if parsed.label else parsed


def _plain(text: str) -> str:
    """Returns the text without invisible characters, Markdown emphasis and LaTeX boxes."""
    text = unicodedata.normalize("NFKC", text).replace("\r", "").replace("\t", " ")
    if not text.isascii():
        text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    text = re.sub(r"\$?\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}\$?", r"\1", text)
    return re.sub(r"(?<!\d)\*+|\*+(?!\d)|[`#]|(?<![^\W_])_+|_+(?![^\W_])", "", text).strip()


def _read(text: str) -> ParsedVerdict:
    """Returns the last `Answer:` that opens a sentence, unless something later disagrees.

    With no such line, a looser statement counts if it closes the reply and nothing disagrees.
    """
    if alone := _LABEL_ALONE.fullmatch(text):
        text = f"Answer: {alone[1] or alone[2]}\n{text[alone.start() + 2 :]}"
    if _QUOTED.fullmatch(text) and text[0] not in "<>":
        text = text[1:-1]
    # Short quoted text stays, since that is how some judges write the label itself.
    text = _QUOTED.sub(lambda quoted: quoted[0] if len(quoted[0]) < 5 else "(quoted)", text)
    statements = list(_statements(text))
    if not statements:
        abstains = _ABSTENTION.match(text) and len(text.split()) <= 6
        return ParsedVerdict(Status.ABSTAINED if abstains else Status.UNREADABLE)
    firm = [index for index, (marker, _) in enumerate(statements) if marker["firm"]]
    verdicts = {parsed for _, parsed in statements[firm[-1] if firm else 0 :]}
    closes = not re.search(r"\n|[.!?] \w", text[statements[-1][0].end() :])
    is_clear = len(verdicts) == 1 and (firm or closes)
    return verdicts.pop() if is_clear else ParsedVerdict(Status.UNREADABLE)


def _statements(text: str) -> Iterator[tuple[re.Match[str], ParsedVerdict]]:
    """Yields each place where the judge gives a verdict of its own, readable or not."""
    for marker in _MARKER.finditer(text):
        if not marker["firm"] and _REPORTED.search(
            text, max(0, marker.start() - 80), marker.start()
        ):
            continue
        if label := _LABEL.match(text, marker.end()):
            yield marker, ParsedVerdict(Status.OK, label[1].upper())
        elif _ABSTENTION.match(text, marker.end()):
            yield marker, ParsedVerdict(Status.ABSTAINED)
        elif marker["firm"] or (marker["colon"] and _ONE_WORD.match(text, marker.end())):
            yield marker, ParsedVerdict(Status.UNREADABLE)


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
