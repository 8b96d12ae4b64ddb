"""Reading the final answer of a free-form solution, with its signs and symbols intact."""

import re

from moot.stats.notation import boxes, visible, without_markup

# The claim is shown apart from the speech, so a long one would escape the word limit.
MAX_CLAIM_CHARACTERS = 200
_MAX_WITH_MARKUP = 3 * MAX_CLAIM_CHARACTERS

_FLAGS = re.IGNORECASE | re.MULTILINE
_ANSWER = r"(?:answer|antwort|réponse|respuesta|resposta|risposta|ответ|(?:最终)?答案|答え)"
_OPENS_SENTENCE = re.compile(
    r"(?:^|(?<=[.!?%]) |(?<=。))[-#> ]{0,8}(?P<open>[*_`]{0,3})"
    rf"(?:(?:my|the) )?(?:(?:final|correct) )?{_ANSWER}(?P<close>[*_`]{{0,3}}) ?(?::|$)",
    _FLAGS,
)
_ANYWHERE = re.compile(r"(?P<open>[*_`]{0,3})\banswer(?P<close>[*_`]{0,3}) ?:", _FLAGS)
_LINE_OR_DISPLAY = re.compile(r"\s*(\\\[.*?\\\]|\$\$.*?\$\$|```\w*\n.*?```|)[^\n]*", re.DOTALL)
_LEAD_IN = re.compile(r"^the (?:final )?answer is:? ", re.IGNORECASE)
# After the last box, a solution may finish its sentence, but may not go on calculating.
_CLOSING_WORDS = re.compile(r"(?!\\[a-z]|[\w^!%])\D{0,100}")


def read_claim(solution: str) -> str | None:
    """Returns what follows the last `Answer:`, or is in a later `\\boxed{}` that ends the text."""
    text = visible(solution).replace("\r", "").replace("\t", " ")
    stated, end = _after_marker(text)
    if len(written := _closing_box(text[end:]) or stated) > _MAX_WITH_MARKUP:
        return None
    claim = _LEAD_IN.sub("", without_markup(written))
    return claim if 0 < len(claim) <= MAX_CLAIM_CHARACTERS else None


def _after_marker(text: str) -> tuple[str, int]:
    """Returns the line that the last marker introduces, and where that line ends."""
    if not (markers := list(_OPENS_SENTENCE.finditer(text)) or list(_ANYWHERE.finditer(text))):
        return "", 0
    marker = markers[-1]
    # Emphasis that opened before the marker closes after its colon, or after the answer.
    emphasis, start = "" if marker["close"] else marker["open"], marker.end()
    if text.startswith(emphasis, start):
        emphasis, start = "", start + len(emphasis)
    line = _LINE_OR_DISPLAY.match(text, start)
    assert line
    stated = re.sub(r"^```\w*\n|```$", "", line[0].strip())
    return "".join(stated.rsplit(emphasis, 1)) if emphasis else stated, line.end()


def _closing_box(text: str) -> str:
    """Returns the box that ends `text`. Boxes on one line, such as two roots, are one answer."""
    found = boxes(text)
    if not found or not _CLOSING_WORDS.fullmatch(text[(end := found[-1][1]) :].rstrip()):
        return ""
    line = text.rfind("\n", 0, found[-1][0])
    together = [(start, stop) for start, stop in found if start > line]
    differ = len({text[start:stop] for start, stop in together}) > 1
    return text[together[0 if differ else -1][0] : end]
